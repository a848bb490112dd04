// ANSI colour codes, as the classes of styles/log.css.

const NAMES = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
// Codes that would hide text, such as "conceal", are left out on purpose.
const SWITCHES = {
  1: { weight: "bold" },
  2: { weight: "faint" },
  3: { slant: "italic" },
  4: { line: "underline" },
  7: { inverse: "inverse" },
  22: { weight: null },
  23: { slant: null },
  24: { line: null },
  27: { inverse: null },
  39: { fg: null },
  49: { bg: null },
};
const LAYERS = { 3: "fg", 9: "fg", 4: "bg", 10: "bg" };

/** The style that `ESC [ parameters m` makes of the one before it. */
export function restyle(before, parameters) {
  let style = { ...before };
  const codes = parameters.split(";");
  while (codes.length) {
    const [code, ...own] = codes.shift().split(":");
    const [layer, colour] = [LAYERS[Math.floor(code / 10)], code % 10];
    if (Number(code) === 0) style = {};
    else if (layer && colour < 8) style[layer] = `${layer}-${NAMES[colour]}`;
    else if (layer && colour === 8) style[layer] = `${layer}-${extended(own.length ? own : codes)}`;
    else Object.assign(style, SWITCHES[Number(code)]);
  }
  return style;
}

export const classesOf = (style) => Object.values(style).filter(Boolean).join(" ");

/** Takes one of 256 colours, or a red, green and blue, from `codes`, and names the nearest. */
function extended(codes) {
  if (codes.shift() === "2") return nearest(codes.splice(0, codes[0] === "" ? 4 : 3).slice(-3));
  const index = Number(codes.shift());
  if (index < 16) return NAMES[index % 8];
  if (index >= 232) return "white";
  return nearest([36, 6, 1].map((place) => Math.floor((index - 16) / place) % 6));
}

function nearest(channels) {
  const middle = (Math.min(...channels) + Math.max(...channels)) / 2;
  return NAMES[channels.reduce((bits, value, i) => bits | ((value >= middle) << i), 0)];
}
