// Building elements. Every string becomes a text node: nothing here parses markup.

import { visible } from "./format.js";

const SVG = "http://www.w3.org/2000/svg";

export const h = (tag, ...parts) => fill(document.createElement(tag), parts);

export const svg = (tag, ...parts) => fill(document.createElementNS(SVG, tag), parts);

/** Each part is an object of attributes, a node, a text, a list of parts, or nothing. */
function fill(element, parts) {
  for (const part of parts.flat(Infinity)) {
    if (part === null || part === undefined || part === false || part === "") continue;
    if (part instanceof Node) element.append(part);
    else if (typeof part === "object") setAttributes(element, part);
    else element.append(visible(String(part)));
  }
  return element;
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0) element.setAttribute(name, value);
  }
}
