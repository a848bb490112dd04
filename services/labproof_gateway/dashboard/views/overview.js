// The latest of everything, and how the services are.

import { call } from "../api.js";
import { h } from "../dom.js";
import { counted, number, sentence } from "../format.js";
import { badge, card, empty, heading, link, muted, notice, prose } from "../parts.js";
import { campaignTable } from "./campaigns.js";
import { gateTable } from "./gates.js";
import { reviewTable } from "./reviews.js";
import { runTable } from "./runs.js";

const LATEST = 5;
const SERVICES = ["gate", "reviewer", "executor", "landscape-agent", "fuzzer"];
const SECTIONS = [
  ["Gates", "gates", "gates.list", gateTable],
  ["Runs", "runs", "runs.list", runTable],
  ["Reviews", "reviews", "reviews.list", reviewTable],
  ["Campaigns", "campaigns", "fuzz.list", campaignTable],
];

export const overview = () => ({
  concerns: () => true,
  restMs: 1000,
  async render() {
    const parts = await Promise.all([call("core.status").then(services), ...SECTIONS.map(latest)]);
    return [heading("Overview"), parts];
  },
});

// One service that is away must not hide the others.
async function latest([title, path, callName, tableOf]) {
  try {
    const page = await call(callName, { limit: LATEST });
    const all = page.next && h("p", { class: "more" }, link(path, `All ${path}`));
    return card(title, all, tableOf(page[path]));
  } catch (error) {
    return card(title, empty(sentence(error.message)));
  }
}

function services(status) {
  const letters = counted(status.dead_letters, "request");
  return [
    h(
      "dl",
      { class: "tiles services" },
      SERVICES.map((name) => service(name, status)),
    ),
    !status.store_has_room &&
      notice(prose("The store is full and takes no new work. See `labproof runs prune`."), "bad"),
    status.dead_letters > 0 &&
      notice(prose(`The services gave up on ${letters}. See \`labproof events dlq\`.`)),
  ];
}

function service(name, { replicas, queues }) {
  const own = replicas.filter((replica) => replica.service === name);
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const jobs = sum(own.map((replica) => replica.jobs));
  const queued = sum(
    Object.keys(queues)
      .filter((q) => q.startsWith(`${name}_`))
      .map((q) => queues[q]),
  );
  const load = [jobs && counted(jobs, "job"), queued && `${number(queued)} queued`].filter(Boolean);
  const state = own.length ? counted(own.length, "replica") : "not running";
  return h(
    "div",
    h("dt", name),
    h("dd", badge(state, own.length ? "good" : "bad"), muted(load.join(", "))),
  );
}
