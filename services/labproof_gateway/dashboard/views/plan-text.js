// All that a plan's digest stands for. Fields are listed without being known, so none is left out.

import { readJson, sizeOf } from "../blobs.js";
import { h } from "../dom.js";
import { logViewer } from "../log/viewer.js";
import * as ui from "../parts.js";
import { exactly } from "./step.js";

export async function planText(digest) {
  const { steps, assertions = [], schema_version, ...rest } = await readJson(digest);
  const byStep = Map.groupBy(assertions, (assertion) => assertion.step);
  const section = (title, fields) =>
    h("section", { class: "plan-part" }, h("h3", title), outline(fields));
  const step = ({ id, line, evidence, ...fields }) => {
    // Each step captures its own output, which is not worth saying.
    const also = evidence.filter((capture) => capture.action);
    return section(id, {
      ...fields,
      evidence: also.length ? also : undefined,
      assert: byStep.get(id)?.map(asChecked),
    });
  };
  const files = await Promise.all(filesOf(steps).map(file));
  return [
    ui.card("What it does", section("The plan", rest), steps.map(step)),
    files.length > 0 && ui.card("The files that it puts", files),
  ];
}

/** From the fields that the reviewer reads, since `text` is only a label. */
const asChecked = ({ item, field, path, operator, value }) =>
  [field ? `${item}.${field}` : item, path, operator, value].filter(Boolean).join(" ");

function outline(value) {
  if (value === null || typeof value !== "object") return exactly(String(value) || '""');
  if (Array.isArray(value)) return value.map((each) => h("div", outline(each)));
  const shown = value.kind === "put" ? { ...value, mode: octal(value.mode) } : value;
  const row = ([name, each]) => each !== undefined && [h("dt", name), h("dd", outline(each))];
  return h("dl", Object.entries(shown).map(row));
}

const octal = (mode) => (Number.isInteger(mode) ? `0${mode.toString(8)}` : mode);

function filesOf(steps) {
  const actions = steps.flatMap((step) => [step, ...step.evidence].map((part) => part.action));
  const puts = actions.filter((action) => action?.kind === "put");
  return [...Map.groupBy(puts, (put) => put.sha256)];
}

async function file([sha256, puts]) {
  const name = puts[0].source.split("/").pop();
  const whole = { sha256, bytes: await sizeOf(sha256) };
  const paths = [...new Set(puts.map((put) => put.path))].join(", ");
  return h(
    "section",
    { class: "plan-part" },
    h("h3", puts[0].source, " ", ui.muted(`at ${paths}`)),
    logViewer(sha256, { name, whole, literal: true }),
  );
}
