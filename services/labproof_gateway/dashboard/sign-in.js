// From the tokens at hand, or else the form, to a session.

import { Refusal, sessionOf } from "./api.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { notice } from "./parts.js";
import {
  beginSession,
  candidates,
  forgetToken,
  offerToken,
  rememberPage,
  whySessionEnded,
} from "./session.js";
import { sleep } from "./waiting.js";

const RETRY_MS = 1000;

const byId = (id) => document.getElementById(id);

/** Gives the session, and `refusal` if a link's token was refused and the earlier one kept. */
export async function signIn() {
  while (true) {
    let refusal;
    for (const token of candidates()) {
      try {
        const session = await patientSessionOf(token);
        beginSession(token, session);
        return { session, refusal };
      } catch (error) {
        refusal = error.message;
        forgetToken(token, refusal);
      }
    }
    const ended = whySessionEnded();
    offerToken(
      await askForToken(
        refusal ? `Could not sign in: ${refusal}.` : ended ? `You were signed out: ${ended}.` : "",
      ),
    );
  }
}

// Only the gateway's own 401 says that a token is bad. Any other failure is waited out.
async function patientSessionOf(token) {
  if (!/^[!-~]+$/.test(token)) throw new Refusal("a token is one word of printable ASCII", 401);
  const outage = h("div", { id: "outage", role: "alert" });
  document.body.prepend(outage);
  try {
    while (true) {
      try {
        return await sessionOf(token);
      } catch (error) {
        if (error.status === 401) throw error;
        const text = `${sentence(error.message)} Trying again.`;
        if (outage.textContent !== text) outage.replaceChildren(notice(text));
      }
      await sleep(RETRY_MS);
    }
  } finally {
    outage.remove();
  }
}

async function askForToken(reason) {
  const form = byId("sign-in");
  byId("refusal").textContent = reason;
  form.hidden = false;
  byId("token").focus();
  rememberPage();
  addEventListener("hashchange", rememberPage);
  await new Promise((done) => (form.onsubmit = (event) => done(event.preventDefault())));
  removeEventListener("hashchange", rememberPage);
  const token = byId("token").value;
  form.reset();
  form.hidden = true;
  return token;
}
