// The event stream, the newest first.

import { h } from "../dom.js";
import { follow } from "../feed.js";
import { counted, number, sentence, shorten } from "../format.js";
import * as ui from "../parts.js";

const BACKLOG = 5000;
const SHOWN = 200;
const GIST_WIDTH = 200;
const FAMILIES = ["gate", "review", "testrun", "evidence", "verdict", "device", "fuzz", "request"];
const TELLING_FIELDS = (
  "verdict title scenario source phase kind name step device target invariant status state " +
  "description holder note reason"
).split(" ");

export function events({ query, signal, refresh }) {
  let latest = [];
  let paused = null;
  let refusal = null;
  let gaps = 0;

  async function collect() {
    const text = query.text?.toLowerCase();
    for await (const { event, gap } of follow({ filter: query.filter, backlog: BACKLOG, signal })) {
      if (gap) gaps++;
      else if (text && !JSON.stringify(event).toLowerCase().includes(text)) continue;
      // Ids start again in a stream that was lost, so a key also counts the gaps.
      latest = [{ key: `${gaps}/${event?.event_id}`, event, gap }, ...latest.slice(0, SHOWN - 1)];
      refresh();
    }
  }

  function togglePause() {
    paused = paused ? null : latest;
    refresh();
  }

  collect().catch((error) => {
    refusal = error;
    refresh();
  });

  return {
    render() {
      const rows = (paused ?? latest).map(row);
      const none = `Nothing matches among the last ${number(BACKLOG)} events. New ones appear here.`;
      const pause = h("button", { onclick: togglePause }, paused ? "Resume" : "Pause");
      return [
        ui.heading("Events", { tools: [form(query), pause] }),
        refusal
          ? ui.notice(sentence(refusal.message))
          : ui.card("", rows.length ? rows : ui.empty(none)),
      ];
    },
  };
}

function form(query) {
  const option = (family) => h("option", { value: `wicked.${family}.*` });
  return ui.filters(
    "events",
    ui.field("Type", "filter", query.filter, { placeholder: "wicked.testrun.*", list: "types" }),
    h("datalist", { id: "types" }, FAMILIES.map(option)),
    ui.field("Containing", "text", query.text, { placeholder: "an id or a name" }),
  );
}

function row({ key, event, gap }) {
  if (gap)
    return h("p", { class: "inset", "data-key": key }, ui.badge("gap"), " ", sentence(gap.reason));
  const summary = [
    ui.muted(h("span", { class: "event-id" }, event.event_id)),
    ui.muted(new Date(event.emitted_at).toLocaleTimeString("en-GB")),
    h("code", { class: "event-type" }, event.event_type),
    h("span", { class: "grow line" }, gist(event.payload)),
  ];
  return ui.panel(key, false, summary, ui.output(JSON.stringify(event, null, 2)));
}

function gist(payload) {
  const { task, options, summary } = payload;
  const fields = task ?? { ...options, ...(summary?.verdict && summary), ...payload };
  const words = TELLING_FIELDS.map((name) => fields[name]).filter(
    (word) => word && typeof word === "string",
  );
  if (Number.isInteger(fields.episodes)) words.push(counted(fields.episodes, "episode"));
  return shorten(words.join(" · ") || JSON.stringify(payload), GIST_WIDTH);
}
