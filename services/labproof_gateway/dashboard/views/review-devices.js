// A review's devices by name. A click on one shows it in the drawing.

import { h } from "../dom.js";
import { inPortions } from "../portions.js";

const FIRST_NAMES = 60;
const NATURAL = new Intl.Collator("en", { numeric: true });

function showInDrawing(name) {
  const pick = new CustomEvent("pick", { detail: name });
  document.querySelector(".change-drawn")?.dispatchEvent(pick);
}

export const deviceName = (name, text = name) =>
  h("button", { class: "device", title: name, onclick: () => showInDrawing(name) }, text);

export function deviceNames(names) {
  const list = (some) => h("span", { class: "devices" }, some.map((name) => deviceName(name)));
  return inPortions(names.toSorted(NATURAL.compare), FIRST_NAMES, list);
}
