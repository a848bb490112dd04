// A review's changes, field by field.

import { h } from "../dom.js";
import { number } from "../format.js";
import * as ui from "../parts.js";
import { inPortions } from "../portions.js";

const FIRST_ROWS = 50;
const FIRST_FIELDS = 12;
const LONG_VALUE = 160;
const CONTEXT = 40;

export function changeTable(changes) {
  const columns = {
    Action: (change) => ui.badge(change.action),
    Element: (change) => [
      change.address,
      change.new_address && ` → ${change.new_address}`,
      ui.aside(change.kind),
    ],
    Fields: ({ fields, references = [] }) => [
      inPortions(fields, FIRST_FIELDS, (some) => some.map(fieldChange)),
      references.length > 0 && ui.aside(`Followed by ${references.join(", ")}`),
    ],
  };
  const none = "Both sides describe the same network.";
  const table = (rows) => ui.table(rows, columns, { none, wide: ["Element", "Fields"] });
  return h("div", { class: "changes" }, inPortions(changes, FIRST_ROWS, table));
}

function fieldChange({ path, before, after, remark }) {
  const line = (sigil, ...parts) => h("code", { class: "field" }, `${sigil} ${path}: `, parts);
  if (remark) return line("~", remark);
  if (before === undefined) return line("+", h("ins", after));
  if (after === undefined) return line("-", h("del", before));
  return line("~", h("del", value(before, after)), " → ", h("ins", value(after, before)));
}

/** In a long value, the part that differs is marked and what both sides share is folded. */
function value(own, other) {
  if (Math.max(own.length, other.length) <= LONG_VALUE) return own;
  const [letters, others] = [[...own], [...other]];
  const start = sharedStart(letters, others);
  const backwards = (side) => side.slice(start).reverse();
  const end = letters.length - sharedStart(backwards(letters), backwards(others));
  const [from, to] = [Math.max(0, start - CONTEXT), end + CONTEXT];
  const part = (...bounds) => letters.slice(...bounds).join("");
  const differing = h("mark", part(start, end));
  return [folded(part(0, from)), part(from, start), differing, part(end, to), folded(part(to))];
}

function sharedStart(a, b) {
  const index = a.findIndex((letter, at) => letter !== b[at]);
  return index < 0 ? a.length : index;
}

function folded(text) {
  if (text.length <= CONTEXT) return text;
  const onclick = () => fold.replaceChildren(h("span", text));
  const button = h("button", { onclick }, `${number(text.length)} characters alike`);
  const fold = h("span", { "data-widget": true, "data-key": "fold" }, button);
  return fold;
}
