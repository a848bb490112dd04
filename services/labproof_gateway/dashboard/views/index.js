// Which view an address shows.

import { empty, heading } from "../parts.js";
import { campaign, campaigns } from "./campaigns.js";
import { device } from "./device.js";
import { events } from "./events.js";
import { gate } from "./gate.js";
import { gates } from "./gates.js";
import { lab } from "./lab.js";
import { overview } from "./overview.js";
import { planHistory } from "./plan-history.js";
import { plan, plans } from "./plans.js";
import { review } from "./review.js";
import { reviews } from "./reviews.js";
import { run } from "./run.js";
import { runs } from "./runs.js";

const SECTIONS = new Map([
  ["", [overview]],
  ["gates", [gates, gate]],
  ["runs", [runs, run]],
  ["plans", [plans, plan]],
  ["history", [planHistory]],
  ["reviews", [reviews, review]],
  ["lab", [lab, device]],
  ["campaigns", [campaigns, campaign]],
  ["events", [events]],
]);

const unknown = () => ({
  render: () => [heading("No such page"), empty("Choose a section from the menu.")],
});

export const viewOf = ({ section, id }) => SECTIONS.get(section)?.[id ? 1 : 0] ?? unknown;
