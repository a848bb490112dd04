// Signs in, then keeps the page in step with the address and the event stream.

import { get } from "./api.js";
import { follow } from "./feed.js";
import { listenForKeys } from "./keyboard.js";
import { currentRoute } from "./router.js";
import { Screen } from "./screen.js";
import { hasToken, keepRole, keepToken, signOut, takeTokenFromLink } from "./session.js";
import { viewOf } from "./views/index.js";

const byId = (id) => document.getElementById(id);

function askForToken() {
  byId("app").hidden = true;
  byId("sign-in").hidden = false;
  byId("token").focus();
  byId("sign-in").onsubmit = (event) => {
    event.preventDefault();
    keepToken(byId("token").value);
    location.reload();
  };
}

function showRefusal(error) {
  byId("refusal").textContent = `Could not sign in: ${error.message}.`;
  askForToken();
}

function showConnection(isLive) {
  byId("connection").textContent = isLive ? "Live" : "Reconnecting";
  byId("connection").dataset.tone = isLive ? "good" : "warn";
}

function markSection(section) {
  for (const link of document.querySelectorAll("aside nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
}

async function keepLive(screen) {
  const onConnection = (isLive) => {
    showConnection(isLive);
    screen.refresh();
  };
  for await (const { event } of follow({ onConnection })) screen.hear(event);
}

function start(session) {
  const screen = new Screen(document.querySelector("main"), byId("trouble"));
  const navigate = () => {
    const route = currentRoute();
    markSection(route.section);
    screen.open(route, viewOf(route));
  };
  keepRole(session);
  byId("app").hidden = false;
  byId("role").textContent = `Signed in as ${session.role}`;
  byId("sign-out").onclick = signOut;
  byId("skip").onclick = () => screen.focus();
  byId("show-keys").onclick = () => byId("keys").showModal();
  listenForKeys(byId("keys"));
  addEventListener("hashchange", navigate);
  addEventListener("acted", () => screen.refresh());
  navigate();
  keepLive(screen).catch(showRefusal);
}

addEventListener("hashchange", () => takeTokenFromLink() && location.reload());
takeTokenFromLink();
if (hasToken()) {
  get("session").then(start, showRefusal);
} else {
  askForToken();
}
