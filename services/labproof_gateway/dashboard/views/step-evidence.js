// What a step captured, with the lines that its assertions matched.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { logViewer } from "../log/viewer.js";
import * as ui from "../parts.js";

const TEXTS = ["stdout", "stderr", "content", "body", "parsed"];
const MATCHED = { CONTAINS: "PASS", MATCHES: "PASS", NOT_CONTAINS: "FAIL", NOT_MATCHES: "FAIL" };

/** Only then is a result's excerpt the line of a match. Otherwise it is the text's start. */
export const hasMatched = (result) =>
  Boolean(result.excerpt) && MATCHED[result.operator] === result.verdict;

/** For a log viewer, which opens at the first. */
export const marksOf = (results) =>
  results
    .toSorted((a, b) => (b.verdict === "FAIL") - (a.verdict === "FAIL"))
    .map(({ excerpt, verdict, assertion }) => ({
      excerpt,
      tone: ui.toneOf(verdict),
      title: `${verdict}: ${assertion}`,
    }));

const subjectOf = ({ item, device }) => `${item}@${device ?? ""}`;

/** `matches` are results, each with the `item` and `field` that its assertion is about. */
export function evidence(name, item, matches) {
  const about = { item: name.split("@")[0], device: item.device };
  const own = matches.filter((match) => subjectOf(match) === subjectOf(about));
  const headers = Object.entries(item.headers ?? {}).map((header) => header.join(": "));
  const fields = TEXTS.filter((field) => item[field] || item.artifacts?.[field]);
  return h(
    "div",
    { class: "evidence", "data-subject": subjectOf(about) },
    h("h3", name, ui.muted(notesOn(item).filter(Boolean).join(" · "))),
    headers.length > 0 && [
      h("h4", "headers"),
      logViewer("headers", { name: `${name}.headers.txt`, text: headers.join("\n") }),
    ],
    fields.map((field) => output(name, item, field, own)),
  );
}

const notesOn = (item) => [
  item.device && `on ${item.device}`,
  Number.isInteger(item.exit_code) && `exit code ${item.exit_code}`,
  item.status_code && `status ${item.status_code}`,
  item.exists === true && "exists",
  item.exists === false && "does not exist",
  item.timed_out && "timed out",
  item.attempts?.length > 0 && counted(item.attempts.length, "attempt"),
  item.left_open && "a job in the background may have printed more",
  item.stopped && `stopped at /${item.stopped}/`,
  item.error ?? item.skipped,
  item.parse_problem,
];

function output(name, item, field, matches) {
  const whole = item.artifacts?.[field];
  const marks = marksOf(matches.filter((match) => (match.field ?? field) === field));
  const file = whole?.path.split("/").pop() ?? `${name}.${field}.txt`;
  const viewer = logViewer(`${field} ${marks.length}`, {
    name: file,
    text: item[field],
    whole,
    marks,
  });
  viewer.dataset.field = field;
  const lacks = item.truncated?.includes(field) && " (a part may be missing)";
  return [h("h4", field, lacks, item.masked?.includes(field) && " (a secret is masked)"), viewer];
}

/** Scrolls to a match's line, in whichever of its item's outputs has it. */
export async function showLine(match) {
  const item = document.querySelector(`[data-subject="${CSS.escape(subjectOf(match))}"]`);
  const outputs = match.field ? `[data-field="${match.field}"]` : "[data-field]";
  for (const viewer of item?.querySelectorAll(outputs) ?? []) {
    if (await viewer.reveal(match.excerpt)) return viewer.scrollIntoView({ block: "nearest" });
  }
}
