// Signs in, then keeps the page in step with the address and the event stream.

import { h } from "./dom.js";
import { follow } from "./feed.js";
import { listenForKeys } from "./keyboard.js";
import { notice } from "./parts.js";
import { currentRoute } from "./router.js";
import { Screen } from "./screen.js";
import { followOtherTabs, signOut, takeTokenFromLink } from "./session.js";
import { signIn } from "./sign-in.js";
import { viewOf } from "./views/index.js";

const byId = (id) => document.getElementById(id);

function showConnection(isLive) {
  byId("connection").textContent = isLive ? "Live" : "Reconnecting";
  byId("connection").dataset.tone = isLive ? "good" : "warn";
}

function showLostFeed(error) {
  Object.assign(byId("connection"), { textContent: "Not live", title: error.message });
  byId("connection").dataset.tone = "bad";
}

function showStaleLink(refusal) {
  const text = `That link did not sign you in: ${refusal}. You are still signed in as before.`;
  const remark = h("div", { id: "stale-link", role: "alert" }, notice(text));
  byId("page").prepend(remark);
  addEventListener("hashchange", () => remark.remove(), { once: true });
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

function start({ session: { name, role }, refusal }) {
  const screen = new Screen(document.querySelector("main"), byId("trouble"));
  const navigate = () => {
    const route = currentRoute();
    markSection(route.section === "history" ? "runs" : route.section);
    screen.open(route, viewOf(route));
  };
  if (refusal) showStaleLink(refusal);
  byId("app").hidden = false;
  byId("role").textContent = `Signed in as ${name ? `${name} (${role})` : role}`;
  byId("sign-out").onclick = () => signOut();
  byId("skip").onclick = () => screen.focus();
  byId("show-keys").onclick = () => byId("keys").showModal();
  listenForKeys(byId("keys"));
  addEventListener("hashchange", navigate);
  addEventListener("acted", () => screen.refresh());
  navigate();
  keepLive(screen).catch(showLostFeed);
}

addEventListener("hashchange", () => takeTokenFromLink() && location.reload());
takeTokenFromLink();
followOtherTabs();
signIn().then(start);
