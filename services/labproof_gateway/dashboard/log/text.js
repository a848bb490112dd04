// A log's text without its colour codes, and where the colours change. It knows no page.

import { classesOf, restyle } from "./colours.js";

// grep and gcc follow each colour with "erase to the end of the line", which is a part of it.
const COLOUR = /\x1b\[([\d;:]{0,64})m(?:\x1b\[K)?/;
const UNFINISHED = /(?:\x1b\[[\d;:]{0,64}m)?(?:\x1b(?:\[[\d;:]{0,64})?)?$|\r$/;
const LONGEST_UNFINISHED = 140;
const CLIPPED = "...";

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

export const withoutColours = (text) => text.replace(new RegExp(COLOUR, "g"), "");

/** How many of the sorted numbers are at most `limit`. */
export function countUpTo(sorted, limit) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class LogText {
  plain = "";
  #style = {};
  #starts = [0];
  #classes = [""];
  #held = "";

  /** Unless this is the last of it, a colour code or a line's end that is cut waits for its rest. */
  add(more, isLast) {
    const raw = this.#held + more;
    this.#held = isLast ? "" : raw.slice(-LONGEST_UNFINISHED).match(UNFINISHED)[0];
    const parts = raw.slice(0, raw.length - this.#held.length).split(COLOUR);
    const texts = [];
    let end = this.plain.length;
    for (let i = 0; i < parts.length; i += 2) {
      if (i) this.#restyle(end, parts[i - 1]);
      texts.push(parts[i].replaceAll("\r\n", "\n"));
      end += texts.at(-1).length;
    }
    this.plain += texts.join("");
  }

  /** The classes at a position, and where they next change. */
  styleAt(position) {
    const next = countUpTo(this.#starts, position);
    return { classes: this.#classes[next - 1], until: this.#starts[next] ?? Infinity };
  }

  /** Where each occurrence starts, in capitals or not. */
  find(wanted, from = 0) {
    const pattern = Object.assign(new RegExp(literal(wanted), "gi"), { lastIndex: from });
    const starts = [];
    while (wanted && pattern.test(this.plain)) starts.push(pattern.lastIndex - wanted.length);
    return starts;
  }

  /** Where a verdict's excerpt is, or -1. It is a whole line, unless the line was too long. */
  locate(excerpt) {
    const whole = withoutColours(excerpt).replace(/\r$/, "");
    const start = whole.endsWith(CLIPPED) ? whole.slice(0, -CLIPPED.length).split("\x1b")[0] : "";
    const patterns = [`^${literal(whole)}$`, `${literal(whole)}$`, literal(start || whole)];
    for (const pattern of patterns) {
      const position = this.plain.search(new RegExp(pattern, "m"));
      if (position >= 0) return position;
    }
    return -1;
  }

  #restyle(position, parameters) {
    this.#style = restyle(this.#style, parameters);
    this.#starts.push(position);
    this.#classes.push(classesOf(this.#style));
  }
}
