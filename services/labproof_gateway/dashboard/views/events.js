// The event stream, the newest first.

import { h } from "../dom.js";
import { follow } from "../feed.js";
import { counted, firstFew, number, sentence, shorten } from "../format.js";
import * as ui from "../parts.js";

const BACKLOG = 5000;
const SHOWN = 200;
const GIST_WIDTH = 200;
const NONE = `Nothing matches so far among the last ${number(BACKLOG)} events. New ones appear here.`;
const NOT_LIVE = "The gateway gives no events just now. Those that you miss will appear when it does.";
const FAMILIES = ["gate", "review", "testrun", "evidence", "verdict", "device", "fuzz", "request"];
const TELLING_FIELDS = (
  "verdict title change scenario source phase kind name step device devices target invariant status " +
  "state description holder note reason"
).split(" ");

export function events({ query, signal, refresh }) {
  let latest = [];
  let paused = null;
  let refusal = null;
  let gaps = 0;
  let isLive;

  function onConnection(state) {
    isLive = state;
    refresh();
  }

  async function collect() {
    const text = query.text?.toLowerCase();
    const feed = follow({ filter: query.filter, backlog: BACKLOG, signal, onConnection });
    for await (const { event, gap } of feed) {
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
      const pause = h("button", { onclick: togglePause }, paused ? "Resume" : "Pause");
      const heading = ui.heading("Events", { tools: [form(query), pause] });
      if (refusal) return [heading, ui.notice(sentence(refusal.message))];
      return [
        heading,
        isLive === false && ui.notice(NOT_LIVE),
        rows.length > 0 ? ui.card("", rows) : isLive && ui.card("", ui.empty(NONE)),
        rows.length === SHOWN && ui.muted(`These are the newest ${SHOWN} that match.`),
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
  return ui.panel(key, false, summary, h("pre", { tabindex: 0 }, JSON.stringify(event, null, 2)));
}

function gist(payload) {
  const { task, options, summary } = payload;
  const fields = task ?? { ...options, ...summary, ...payload };
  const text = (value) => (Array.isArray(value) ? firstFew(value) : value);
  const words = TELLING_FIELDS.map((name) => text(fields[name])).filter(
    (word) => word && typeof word === "string",
  );
  if (fields.requested_by) words.push(`for ${fields.requested_by}`);
  if (Number.isInteger(fields.episodes)) words.push(counted(fields.episodes, "episode"));
  if (!words.length && fields.run_id) words.push(`run ${fields.run_id}`);
  return shorten(words.join(" · ") || JSON.stringify(payload), GIST_WIDTH);
}
