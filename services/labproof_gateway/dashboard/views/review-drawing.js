// The change, drawn: a viewer in which a device can be found and picked, to see what concerns it.

import { h, svg } from "../dom.js";
import { number } from "../format.js";
import * as ui from "../parts.js";
import { Viewer } from "../viewer.js";
import { changeTable } from "./review-changes.js";
import { findingTable, partiesOf } from "./review-findings.js";

// The drawing opens on the cause, and only then on who suffers from it.
const LOOKS = ["removed", "changed", "added", "cutoff"];

const namesIn = (finding) => Object.values(partiesOf(finding)).flat();

export class ChangeDrawing {
  #details;
  #viewer;
  #regions;
  #panel = h("section", { class: "picked", hidden: true });
  #count = h("span", { class: "muted", "aria-live": "polite" });
  #picked;

  constructor(details, source, title) {
    const { digest, regions, left_out } = details.drawing;
    this.#details = details;
    this.#regions = Map.groupBy(regions, (region) => region.name);
    this.#viewer = new Viewer(digest, source, title, "change.svg");
    this.#viewer.highlights = LOOKS.flatMap((look) => regions.filter((r) => r.look === look));
    this.#viewer.overlay.append(...regions.map((region) => this.#target(region)));
    this.element = h(
      "div",
      { class: "change-drawn", "data-widget": true, "data-key": digest },
      left_out && ui.notice(left_out),
      h("div", { class: "viewer-tools" }, this.#finder(), this.#viewer.tools),
      h("div", { class: "panes" }, this.#viewer.viewport, this.#panel),
    );
    this.element.addEventListener("pick", ({ detail }) => {
      this.#pick(detail);
      this.#viewer.viewport.focus({ preventScroll: true });
      this.element.scrollIntoView();
    });
  }

  #target({ name, x, y, width, height }) {
    const target = { "data-name": name, onclick: () => this.#pick(name) };
    return svg("rect", { x, y, width, height, rx: 5 }, target, svg("title", name));
  }

  #finder() {
    const input = h("input", { type: "search", placeholder: "Find a device", autocomplete: "off" });
    input.ariaLabel = "Find a device";
    const onsubmit = (event) => {
      event.preventDefault();
      this.#pickNext(this.#matching(input.value));
    };
    const changed = [...new Set(this.#viewer.highlights.map((region) => region.name))];
    const next = { type: "button", onclick: () => this.#pickNext(changed) };
    const buttons = [h("button", "Find"), changed.length > 0 && h("button", next, "Next change")];
    return h("form", { onsubmit }, input, buttons, this.#count);
  }

  /** What the review names is found even if it is not drawn. A whole name goes before a part. */
  #matching(text) {
    const { changes, findings, cut_off } = this.#details;
    const named = [changes.map((change) => change.elements), findings.map(namesIn), cut_off];
    const wanted = text.trim().toLowerCase();
    const isWhole = (name) => `/${name.toLowerCase()}`.endsWith(`/${wanted}`);
    return [...new Set([...this.#regions.keys(), ...named.flat(2)])]
      .filter((name) => name.toLowerCase().includes(wanted))
      .sort((a, b) => isWhole(b) - isWhole(a));
  }

  #pickNext(names) {
    const index = (names.indexOf(this.#picked) + 1) % names.length;
    this.#pick(names[index]);
    this.#count.textContent = names.length
      ? `${number(index + 1)} of ${number(names.length)}`
      : "Nothing drawn, changed or harmed has that name";
  }

  #pick(name) {
    this.#picked = name;
    this.#count.textContent = "";
    for (const target of this.#viewer.overlay.children) {
      target.toggleAttribute("data-picked", target.dataset.name === name);
    }
    this.#panel.hidden = !name;
    this.#panel.replaceChildren(name ? this.#about(name) : "");
    if (this.#regions.has(name)) this.#viewer.show(this.#regions.get(name)[0]);
  }

  #about(name) {
    const findings = this.#details.findings.filter((finding) => namesIn(finding).includes(name));
    const changes = this.#details.changes.filter((change) => change.elements.includes(name));
    const isCutOff = this.#details.cut_off.includes(name);
    const noFinding = this.#details.is_recovered
      ? "Whether a finding names it was not kept."
      : "No new finding names it.";
    const close = () => {
      this.#pick();
      this.#viewer.viewport.focus();
    };
    return h(
      "div",
      h(
        "h3",
        h("span", name),
        isCutOff && ui.badge("cut off", "bad"),
        h("button", { onclick: close }, "Close"),
      ),
      !this.#regions.has(name) && ui.notice("It is not in the drawing."),
      changes.length ? changeTable(changes) : ui.empty("The change does not edit it."),
      findings.length ? findingTable(findings) : ui.empty(noFinding),
    );
  }
}
