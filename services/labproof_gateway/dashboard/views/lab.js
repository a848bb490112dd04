// The lab: each device's health and power, who holds it, and who waits.

import { call } from "../api.js";
import { elapsed, firstFew, number } from "../format.js";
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
        Up: count((device) => device.health.state === "up"),
        Down: count((device) => device.health.state === "down"),
        Leased: count((device) => device.lease),
        Waiting: number(waiting.length),
      }),
      ui.card("Devices", deviceTable(matching(devices, query.text))),
      ui.card("Leases", leaseTable(held)),
      ui.card("Queue", queueTable(waiting)),
    ];
  },
});

async function everything(what) {
  const found = [];
  for (;;) {
    const page = await call(`lab.${what}`, { offset: found.length });
    found.push(...page[what]);
    if (found.length >= page.total || !page[what].length) return found;
  }
}

function matching(devices, text = "") {
  const words = ({ name, role, group }) => [name, role, group].join(" ").toLowerCase();
  return devices.filter((device) => words(device).includes(text.toLowerCase()));
}

function deviceTable(devices) {
  const columns = {
    Health: (device) => ui.badge(device.skip ? "skipped" : device.health.state),
    Device: (device) => [device.name, device.health.problems.map((problem) => ui.aside(problem))],
    Role: (device) => [device.role, ui.aside(device.group)],
    Access: (device) => [device.extensions.join(", "), ui.aside(device.address)],
    Power: (device) => device.extensions.includes("power") && ui.badge(device.health.power),
    "Held by": (device) => device.holder || device.lease || ui.muted("free"),
    Probed: ({ health }) => (health.probed_at ? ui.when(health.probed_at) : ui.muted("never")),
  };
  const rest = devices.length - MAX_DEVICES;
  return [
    ui.table(devices.slice(0, MAX_DEVICES), columns, {
      key: (device) => device.name,
      none: "No device.",
    }),
    rest > 0 && ui.empty(`${number(rest)} more; filter to find them.`),
  ];
}

const holder = (lease) => [
  lease.holder || lease.name,
  ui.aside(lease.within && `within ${lease.within}`),
];
const key = (lease) => lease.name;

function leaseTable(leases) {
  const columns = {
    Holder: holder,
    Devices: (lease) => firstFew([...new Set(lease.picks.flat())], 8),
    "Held for": (lease) => elapsed(lease.granted_at),
    "Ends, unless renewed, in": (lease) => elapsed(Date.now(), lease.expires_at),
  };
  return ui.table(leases, columns, { key, none: "Nobody holds a device." });
}

function queueTable(leases) {
  const columns = {
    Place: (lease) => leases.indexOf(lease) + 1,
    Holder: holder,
    Wants: (lease) => firstFew(lease.wanted, 8),
    Behind: (lease) => firstFew(lease.behind),
    Waited: (lease) => elapsed(lease.requested_at),
  };
  return ui.table(leases, columns, { key, none: "Nobody is waiting." });
}
