// A review's new findings, each with everyone that it concerns and its path before and after.

import { h } from "../dom.js";
import { number } from "../format.js";
import * as ui from "../parts.js";
import { inPortions } from "../portions.js";
import { deviceName, deviceNames } from "./review-devices.js";

const FIRST_ROWS = 8;
const FEW_NAMES = 3;

/** Everyone that a finding names, under a heading for each part that they have in it. */
export function partiesOf({ elements, cut_off = [], senders = [], receivers = [] }) {
  const named = new Set([...cut_off, ...senders, ...receivers]);
  const others = elements.filter((name) => !named.has(name));
  return { "Cut off": cut_off, Senders: senders, Receivers: receivers, Elements: others };
}

/** The paths of the first `opened` findings start open. */
export function findingTable(findings, opened = 0) {
  const open = findings.filter((finding) => finding.path).slice(0, opened);
  const columns = {
    Severity: (finding) => ui.badge(finding.severity),
    Rule: (finding) => h("span", { class: "whole", title: finding.title }, finding.rule),
    What: (finding) => [
      finding.message,
      ui.aside(`${finding.title} · ${finding.place}`),
      finding.path && pathPanel(finding.path, open.includes(finding)),
      finding.cut_off && !finding.path && ui.aside("No path could be drawn for this."),
      Object.entries(partiesOf(finding)).map(party),
    ],
  };
  const none = "The change brings none.";
  const table = (rows) => ui.table(rows, columns, { none, wide: ["Rule", "What"] });
  return h("div", { class: "findings" }, inPortions(findings, FIRST_ROWS, table));
}

function party([heading, names]) {
  if (names.length > FEW_NAMES) {
    return ui.panel(heading, false, `${heading} (${number(names.length)})`, deviceNames(names));
  }
  return names.length > 0 && h("span", { class: "party" }, ui.muted(heading), deviceNames(names));
}

function pathPanel({ subject, before, after }, isOpen) {
  const sides = [side("Before", before, after), side("After", after, before)];
  return ui.panel("path", isOpen, `Path of ${subject}`, sides);
}

function side(name, legs, otherLegs) {
  return legs.map((leg, index) =>
    h(
      "figure",
      { class: "path", "data-tone": leg.arrives ? "good" : "bad" },
      h(
        "figcaption",
        leg.is_reply ? `${name}: the reply` : name,
        leg.equal_paths > 1 && ui.muted(" one of several equal paths"),
      ),
      h("ol", hops(leg, otherLegs[index]), h("li", { class: "ending" }, leg.ending)),
    ),
  );
}

/** What a hop does differently on the other side is marked. */
function hops(leg, other) {
  return leg.hops.map(({ device, notes }, index) => {
    const alike = other?.hops.filter((hop) => hop.device === device).flatMap((hop) => hop.notes);
    const differs = (text) => alike?.length && !alike.includes(text);
    const note = (text) => ui.aside(differs(text) ? h("mark", text) : text);
    const stops = !leg.arrives && index === leg.hops.length - 1;
    const name = deviceName(device, device.split("/").at(-1));
    return h("li", { class: stops && "stop" }, name, notes.map(note));
  });
}
