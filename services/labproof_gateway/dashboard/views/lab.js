// The lab: each device's health and power, who holds it, and who waits.

import { action } from "../actions.js";
import { call } from "../api.js";
import { h } from "../dom.js";
import { elapsed, firstFew, number } from "../format.js";
import { everything } from "../lab.js";
import * as ui from "../parts.js";

const MAX_DEVICES = 200;

export const lab = ({ query }) => ({
  concerns: (event) => event.event_type.startsWith("wicked.device."),
  pollMs: 2000, // No event tells of joining the queue.
  async render() {
    const [devices, leases] = await Promise.all([everything("devices"), everything("leases")]);
    const [held, waiting] = ["held", "waiting"].map((state) =>
      leases.filter((l) => l.state === state),
    );
    const count = (test) => number(devices.filter(test).length);
    const tools = ui.filters(
      "lab",
      ui.field("Device", "text", query.text, { placeholder: "name, role or group" }),
    );
    return [
      ui.heading("Lab", { tools }),
      ui.tiles({
        Devices: number(devices.length),
        Up: count((device) => healthOf(device) === "up"),
        "Down or off": count((device) => ["down", "off"].includes(healthOf(device))),
        Leased: count((device) => device.lease),
        Waiting: number(waiting.length),
      }),
      ui.card("Devices", deviceTable(matching(devices, query.text))),
      ui.card("Leases", leaseTable(held)),
      ui.card("Queue", queueTable(waiting)),
    ];
  },
});

function matching(devices, text = "") {
  const words = ({ name, role, group }) => [name, role, group].join(" ").toLowerCase();
  return devices.filter((device) => words(device).includes(text.toLowerCase()));
}

export function healthOf({ skip, health }) {
  if (skip) return "skipped";
  return health.power === "off" && health.state !== "up" ? "off" : health.state;
}

export const hasPower = ({ capabilities, extensions }) =>
  Boolean(capabilities?.power) || extensions.includes("power");

export const probed = ({ health }) =>
  health.probed_at ? ui.when(health.probed_at) : ui.muted("never");

function deviceTable(devices) {
  const columns = {
    Health: (device) => ui.badge(healthOf(device)),
    Device: ({ name, health }) => [
      ui.rowLink(`lab/${encodeURIComponent(name)}`, name),
      health.problems.map((problem) => ui.aside(problem)),
    ],
    Role: (device) => [device.role, ui.aside(device.group)],
    Access: (device) => [device.extensions.join(", "), ui.aside(device.address)],
    Power: (device) => hasPower(device) && ui.badge(device.health.power),
    "Held by": (device) => device.holder || device.lease || ui.muted("nobody"),
    Probed: probed,
  };
  const rest = devices.length - MAX_DEVICES;
  return [
    ui.table(devices.slice(0, MAX_DEVICES), columns, {
      key: (device) => device.name,
      none: "No device.",
      wide: ["Device"],
    }),
    rest > 0 && ui.empty(`${number(rest)} more; filter to find them.`),
  ];
}

function holder(lease) {
  const name = lease.holder || lease.name;
  // The executor and the gate end their holder's name with the id.
  const [, kind, id] = name.match(/\b(run|gate) ([\w.-]+)\)?$/) ?? [];
  return [
    id && lease.name.startsWith(`${kind}-`) ? ui.link(`${kind}s/${id}`, name) : name,
    lease.within && ui.aside(`within ${lease.within}`),
  ];
}

const person = (lease) =>
  lease.requested_by ? h("span", { class: "whole" }, lease.requested_by) : ui.muted("unnamed");
const key = (lease) => lease.name;

function releasing(lease) {
  const perform = () => call("lab.revoke", { name: lease.name });
  const details =
    lease.state === "held"
      ? "Its commands are killed, and its run or gate does not pass. The devices stay as they are."
      : "It loses its place in the queue, and its run or gate does not pass.";
  const question = `Release the lease of ${lease.holder || lease.name}?`;
  return action("Release", { tone: "bad", question, details: h("p", details), perform });
}

export function leaseTable(leases) {
  const columns = {
    Holder: holder,
    For: person,
    Devices: (lease) => firstFew([...new Set(lease.picks.flat())], 8),
    "Held for": (lease) => elapsed(lease.granted_at),
    "Ends, unless renewed, in": (lease) => elapsed(Date.now(), lease.expires_at),
    "": releasing,
  };
  return ui.table(leases, columns, { key, none: "Nobody holds a device.", wide: ["Holder"] });
}

function queueTable(leases) {
  const columns = {
    Place: (lease) => leases.indexOf(lease) + 1,
    Holder: holder,
    For: person,
    Wants: (lease) => firstFew(lease.wanted, 8),
    Behind: (lease) => firstFew(lease.behind),
    Waited: (lease) => elapsed(lease.requested_at),
    "": releasing,
  };
  return ui.table(leases, columns, { key, none: "Nobody is waiting.", wide: ["Holder"] });
}
