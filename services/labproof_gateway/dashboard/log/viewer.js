// A log to read: any size, in colour, with search, a way to its end, and a download.

import { save, saveText, wholeText } from "../blobs.js";
import { h } from "../dom.js";
import { counted, number, visible } from "../format.js";
import { LogPane } from "./pane.js";

const FETCHED_UNASKED_BYTES = 1_000_000;
const SHORT = /^(?:.{0,200}\r?\n){0,12}.{0,200}$/;

/**
 * The page keeps the viewer, with its place and its search, until `key` changes.
 *   name:   of the file that a download makes
 *   text:   the log or, with `whole`, a preview of it
 *   whole:  the `sha256` and `bytes` of the stored file
 *   marks:  lines to point out, each an `excerpt` with a `tone` and a `title`; it opens at the first
 *   literal: colour codes in the whole are spelled out too, for a file that is to be approved
 *   live:   more comes through `write`, and the end stays in view until the reader scrolls away
 */
export function logViewer(key, options) {
  return Object.assign(h("log-viewer", { "data-widget": true, "data-key": key }), { options });
}

class LogViewer extends HTMLElement {
  #pane;
  #written = [];
  #search = { wanted: "", starts: [], index: 0 };
  #input;
  #count;
  #preview;
  #fetching;

  // Most viewers are made only to be dropped for the one that the page has, so nothing is done sooner.
  connectedCallback() {
    if (this.#pane) return;
    const { text = "", whole, live } = this.options;
    this.#pane = new LogPane();
    this.#preview = h("p", { class: "preview", hidden: !whole });
    const tools = this.#tools();
    tools.hidden = !live && !whole && SHORT.test(text);
    tools.onclick = tools.onkeydown = () => this.scrollIntoView({ block: "nearest" });
    this.append(tools, this.#pane.element, this.#preview);
    this.#pane.add(text + this.#written.join(""), !live);
    if (whole) this.#offerWhole();
    const watcher = new IntersectionObserver((entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      watcher.disconnect();
      this.#arrive();
    });
    watcher.observe(this);
  }

  write(more) {
    this.#written.push(more);
    if (!this.#pane) return;
    const [follows, searched] = [this.#pane.isAtEnd, this.#pane.text.plain.length];
    this.#pane.add(more, false);
    if (this.#search.wanted) this.#searchOn(searched);
    if (follows) this.#pane.showEnd();
  }

  /** Goes to the line of a verdict's excerpt, and tells whether the log has it. */
  async reveal(excerpt) {
    await this.#fetchWhole();
    const position = this.#pane.text.locate(excerpt);
    if (position >= 0) this.#pane.show(position);
    return position >= 0;
  }

  async #arrive() {
    const { whole, marks = [], live } = this.options;
    if (live) this.#pane.showEnd();
    if (marks.length || whole?.bytes <= FETCHED_UNASKED_BYTES) await this.#fetchWhole();
    const located = marks.map((mark) => ({
      ...mark,
      position: this.#pane.text.locate(mark.excerpt),
    }));
    const found = located.filter(({ position }) => position >= 0);
    if (!found.length) return;
    this.#pane.mark(found);
    this.#pane.show(found[0].position);
  }

  #tools() {
    const button = (label, onclick, attributes) =>
      h("button", { type: "button", onclick }, attributes, label);
    const onWhole = (act) => () => this.#fetchWhole().then(act);
    this.#count = h("span", { class: "muted", "aria-live": "polite" });
    this.#input = h("input", {
      type: "search",
      placeholder: "Search",
      "aria-label": `Search ${this.options.name}`,
      oninput: onWhole(() => this.#find()),
      onkeydown: (event) => event.key === "Enter" && this.#step(event.shiftKey ? -1 : 1),
    });
    return h(
      "div",
      { class: "log-tools" },
      this.#input,
      button("Previous", () => this.#step(-1)),
      button("Next", () => this.#step(1)),
      this.#count,
      button("Start", () => this.#pane.show(0)),
      button(
        "End",
        onWhole(() => this.#pane.showEnd()),
      ),
      button("Download", () => this.#download(), { class: "download" }),
    );
  }

  #find() {
    const wanted = this.#input.value;
    if (wanted === this.#search.wanted) return;
    this.#search = { wanted, starts: this.#pane.text.find(wanted), index: 0 };
    this.#step(0);
  }

  /** Searches what came after `searched`, and what may have been cut there. */
  #searchOn(searched) {
    const { wanted, starts } = this.#search;
    const afterLast = starts.length ? starts.at(-1) + wanted.length : 0;
    const from = Math.max(afterLast, searched - wanted.length);
    this.#search.starts = starts.concat(this.#pane.text.find(wanted, from));
    this.#highlight();
  }

  #step(by) {
    const { starts, index } = this.#search;
    if (starts.length) this.#search.index = (index + by + starts.length) % starts.length;
    this.#highlight();
    if (starts.length) this.#pane.show(starts[this.#search.index]);
  }

  #highlight() {
    const { wanted, starts, index } = this.#search;
    const place = starts.length ? `${number(index + 1)} of ${number(starts.length)}` : "No match";
    const scope = this.#preview.hidden ? "" : " in the preview";
    this.#count.textContent = wanted && place + scope;
    this.#pane.highlight({ starts, length: wanted.length, current: starts[index] });
  }

  #offerWhole(trouble = "") {
    const size = counted(this.options.whole.bytes, "byte");
    const words = this.options.text
      ? `This is a preview, the start of ${size}.`
      : `It has ${size}.`;
    const all = h("button", { type: "button", onclick: () => this.#fetchWhole() }, "Show all");
    this.#preview.replaceChildren(h("span", words, trouble), all);
  }

  async #fetchWhole() {
    if (this.#preview.hidden) return;
    try {
      await (this.#fetching ??= this.#replacePreview());
    } catch (error) {
      this.#fetching = null;
      this.#offerWhole(` The rest could not be fetched: ${error.message}.`);
    }
  }

  async #replacePreview() {
    const text = await wholeText(this.options.whole.sha256);
    const [preview, { scrollTop }] = [this.#pane, this.#pane.element];
    this.#pane = new LogPane();
    this.#pane.add(this.options.literal ? visible(text) : text, true);
    preview.element.replaceWith(this.#pane.element);
    this.#pane.element.scrollTop = scrollTop;
    this.#preview.hidden = true;
    this.#search = { wanted: "", starts: [], index: 0 };
    this.#find();
  }

  async #download() {
    const { name, text = "", whole } = this.options;
    if (whole)
      await save(whole.sha256, name).catch(({ message }) => alert(`No download: ${message}.`));
    else saveText([text, ...this.#written], name);
  }
}

customElements.define("log-viewer", LogViewer);
