// The pieces that views are made of.

import { save } from "./blobs.js";
import { h } from "./dom.js";
import { ago, number } from "./format.js";
import { address } from "./router.js";

const TONES = {
  good: "PASS passed up on covered create",
  bad: "FAIL failed broken down off error uncovered delete",
  warn: "PARTIAL INCONCLUSIVE warned warning stalled interrupted waiting queued stopping update gap",
  busy: "running judging reviewing scoping applying testing restoring fuzzing",
};

export const toneOf = (word) => Object.keys(TONES).find((t) => TONES[t].split(" ").includes(word));

export const badge = (word, tone = toneOf(word)) =>
  h("span", { class: "badge", "data-tone": tone }, word);

export const muted = (...parts) => h("span", { class: "muted" }, parts);

export const code = (text) => text && h("code", text);

/** A second, quieter line in a cell. */
export const aside = (...parts) => parts.some(Boolean) && h("small", parts);

/** Shows `this` as code. It is for our own sentences, never for a device's. */
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? code(part) : part));

export const notice = (text, tone = "warn") => h("p", { class: "notice", "data-tone": tone }, text);

export const empty = (text) => h("p", { class: "empty" }, prose(text));

export function bullets(lines, leftOut) {
  const more = leftOut > 0 ? [`and ${number(leftOut)} more, which are left out`] : [];
  const item = (line) => h("li", line);
  return h("ul", { class: "bullets" }, [...lines, ...more].map(item));
}

export const link = (path, text, query) => h("a", { href: address(path, query) }, text);

/** The link that a click anywhere on its row follows, and that j and k stop at. */
export const rowLink = (path, text, query) =>
  h("a", { class: "row", href: address(path, query) }, text);

export function when(time) {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return time;
  return h("time", { title: date.toLocaleString() }, ago(date));
}

export function heading(title, { status, above, tools } = {}) {
  return h(
    "header",
    above && h("p", { class: "above" }, above),
    h(
      "div",
      h("h1", { tabindex: -1 }, title),
      status && badge(status),
      h("div", { class: "tools" }, tools),
    ),
  );
}

export function card(title, ...parts) {
  return h("section", { class: "card", "data-key": title }, title && h("h2", title), parts);
}

/** Names and values in a row. Those with no value are left out. */
export function facts(values, look = "facts") {
  const known = Object.entries(values).filter(([, value]) => value || value === 0);
  return h(
    "dl",
    { class: look },
    known.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export const tiles = (values) => facts(values, "tiles");

/**
 * `columns` maps each heading to what makes its cell of a row. Where there is no room for columns,
 * the `wide` cells get a line each, and the others follow their headings. The column "" is of buttons.
 */
export function table(rows, columns, { key, none = "None.", wide = [] } = {}) {
  if (!rows.length) return empty(none);
  const look = (name) => {
    if (!name) return { class: "wide buttons" };
    return wide.includes(name) ? { class: "wide" } : { "data-heading": name };
  };
  const cells = (row) =>
    Object.entries(columns).map(([name, cell]) => h("td", look(name), cell(row)));
  return h(
    "div",
    { class: "table" },
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          Object.keys(columns).map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        rows.map((row) => h("tr", { "data-key": key?.(row) }, cells(row))),
      ),
    ),
  );
}

export function panel(key, isOpen, summary, ...parts) {
  const state = { "data-key": key, "data-starts-open": isOpen, open: isOpen };
  return h("details", state, h("summary", summary), h("div", parts));
}

export function download(label, digest, name) {
  const onclick = () =>
    save(digest, name).catch((error) => alert(`No download: ${error.message}.`));
  return digest && h("button", { class: "download", title: `Download ${name}`, onclick }, label);
}

export const pager = (...links) =>
  links.some(Boolean) && h("nav", { class: "pager", "aria-label": "Pages" }, links);

/** Links to the first page and the next, which `query[name]` selects. */
export function cursorPager(path, query, name, next, [toFirst, toNext] = ["Newest", "Older"]) {
  const page = (text, value) =>
    h("a", { "data-key": text, href: address(path, { ...query, [name]: value }) }, text);
  return pager(query[name] && page(toFirst), next && page(toNext, next));
}

/** A form whose fields are the query of the address. */
export function filters(path, ...fields) {
  const apply = (event) => {
    event.preventDefault();
    location.hash = address(path, Object.fromEntries(new FormData(event.currentTarget)));
  };
  const onchange = (event) => event.target.matches("select") && apply(event);
  return h("form", { role: "search", onsubmit: apply, onchange }, fields, h("button", "Filter"));
}

export function field(label, name, value, attributes) {
  return h(
    "label",
    label,
    h("input", { name, value, spellcheck: "false", autocomplete: "off" }, attributes),
  );
}

export function choice(label, name, value, options) {
  const option = (each) => h("option", { value: each, selected: each === value }, each);
  const any = Object.assign(h("option", "Any"), { value: "" });
  return h("label", label, h("select", { name }, any, options.map(option)));
}
