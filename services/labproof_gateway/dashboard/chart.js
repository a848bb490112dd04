// A campaign's coverage curve.

import { svg } from "./dom.js";
import { number } from "./format.js";

const [MAX_WIDTH, HEIGHT] = [960, 260];
const [LEFT, TOP, BOTTOM] = [64, 28, HEIGHT - 42];

/** Round numbers from 0 to the first that is at least `most`. */
function ticks(most) {
  const rough = Math.max(most / 5, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough);
  return Array.from({ length: Math.max(Math.ceil(most / step), 1) + 1 }, (_, i) => i * step);
}

const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);

export function coverageCurve(points, findings) {
  // Scaled down to a phone, a wide chart would have labels of 4 px.
  const width = Math.min(MAX_WIDTH, innerWidth);
  const right = width - 32;
  const last = points.at(-1);
  const [across, up] = [
    ticks(Math.max(last.episodes, ...findings.map((finding) => finding.episode))),
    ticks(last.states),
  ];
  const x = (episodes) => LEFT + ((right - LEFT) * episodes) / across.at(-1);
  const y = (states) => BOTTOM - ((BOTTOM - TOP) * states) / up.at(-1);
  const line = `M${LEFT} ${BOTTOM}${points.map((p) => `L${x(p.episodes)} ${y(p.states)}`).join("")}`;
  const description = `${number(last.states)} states after ${number(last.episodes)} episodes`;
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": description },
    up.map((states) => [
      svg("path", { class: "grid", d: `M${LEFT} ${y(states)}H${right}` }),
      label(LEFT - 8, y(states) + 4, "end", number(states)),
    ]),
    across.map((episodes) => label(x(episodes), BOTTOM + 18, "middle", number(episodes))),
    label(LEFT - 8, 12, "end", "states"),
    label((LEFT + right) / 2, HEIGHT - 4, "middle", "episodes"),
    findings.length > 0 &&
      svg(
        "text",
        { class: "key", x: right, y: 12, "text-anchor": "end" },
        "● a finding first showed",
      ),
    svg("path", { class: "area", d: `${line}V${BOTTOM}Z` }),
    svg("path", { class: "line", d: line }),
    findings.map(({ episode, invariant }) =>
      svg("circle", { cx: x(episode), cy: BOTTOM, r: 5 }, svg("title", invariant)),
    ),
  );
}
