// A long list, shown a portion at a time, with a button that says how much is left.

import { h } from "./dom.js";
import { number } from "./format.js";
import { morphChildren } from "./morph.js";

const LATER_PORTION = 500;

/** `render` makes the elements for the items that are shown so far. */
export function inPortions(items, first, render) {
  if (items.length <= first) return render(items);
  const list = h("div", { "data-widget": true, "data-key": "portions" });
  function show(count) {
    const rest = items.length - count;
    const some = rest > LATER_PORTION ? `${LATER_PORTION} of ` : "";
    const label = `Show ${some}the other ${number(rest)}`;
    const onclick = () => show(count + LATER_PORTION);
    const more = rest > 0 && h("button", { class: "portion", "data-key": "more", onclick }, label);
    morphChildren(list, [...h("div", render(items.slice(0, count)), more).childNodes]);
  }
  show(first);
  return list;
}
