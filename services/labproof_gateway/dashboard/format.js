// Values as people read them.

const CONTROLS = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;
const CONTROL_PICTURES = 0x2400;
const UNITS = [
  [86_400_000, "d"],
  [3_600_000, "h"],
  [60_000, "min"],
];

/** Spells out what would hide or reorder text, such as an escape or a right-to-left override. */
export function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(CONTROLS, (mark) => {
    const code = mark.charCodeAt(0);
    if (code < 0x20) return String.fromCharCode(CONTROL_PICTURES + code);
    return `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

export const shorten = (text, width) => (text.length > width ? `${text.slice(0, width)}…` : text);

export function duration(ms) {
  const [size, unit] = UNITS.find(([size]) => ms >= 2 * size) ?? [];
  if (unit) return `${Math.round(ms / size)}\u00a0${unit}`;
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}\u00a0ms`;
  return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)}\u00a0s`;
}

/** The time from `start` to `end`, or until now. Each is an ISO date or epoch milliseconds. */
export const elapsed = (start, end) => duration(new Date(end ?? Date.now()) - new Date(start));

export const ago = (time) =>
  Date.now() - new Date(time) < 10_000 ? "just now" : `${elapsed(time)} ago`;

export function firstFew(names, most = 4) {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${number(rest)} more` : "");
}
