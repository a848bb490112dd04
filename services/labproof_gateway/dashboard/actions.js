// Buttons that change something. The services decide who may; this only hides what would be refused.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { prose } from "./parts.js";
import { isOperator } from "./session.js";

/**
 * An operator's button, which asks before it acts.
 *   question: the dialog's title
 *   details:  what to read first, or an async function that fetches it
 *   fields:   inputs, whose values `perform` gets by name
 *   perform:  does it; if it throws, the dialog stays open and says why
 */
export function action(label, { tone, ...request }) {
  const onclick = () => confirm(label, tone, request);
  return isOperator() && h("button", { "data-key": label, "data-tone": tone, onclick }, label);
}

export function textField(label, name, attributes) {
  return h("label", label, h("textarea", { name, rows: 3 }, attributes));
}

// The dialog is outside the view, so that drawing the view again leaves what is being typed.
async function confirm(label, tone, { question, details, fields, perform }) {
  const reading = h("div", { class: "reading" });
  const refusal = h("p", { role: "alert" });
  const proceed = h("button", { class: "proceed", "data-tone": tone, disabled: true }, label);
  const back = h("button", { type: "button", onclick: () => dialog.close() }, "Back");
  const attempt = async (work) => {
    proceed.disabled = true;
    try {
      await work();
      return true;
    } catch (error) {
      refusal.replaceChildren(h("span", prose(sentence(error.message))));
      return false;
    }
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target));
    if (await attempt(() => perform(values))) dialog.close();
    proceed.disabled = false;
    dispatchEvent(new Event("acted"));
  };
  const dialog = h(
    "dialog",
    { class: "card question", "aria-label": question, onclose: () => dialog.remove() },
    h("form", { onsubmit }, h("h2", question), reading, fields, refusal, h("footer", back, proceed)),
  );
  document.body.append(dialog);
  dialog.showModal();
  // Nobody can agree to what could not be shown.
  const read = async () => (typeof details === "function" ? details() : details);
  proceed.disabled = !(await attempt(async () => reading.append(h("div", await read()))));
}
