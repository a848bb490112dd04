// One device: its health and its holders, and for an operator its power and its console.

import { action } from "../actions.js";
import { call } from "../api.js";
import { ConsoleWatcher } from "../console.js";
import { h } from "../dom.js";
import { sentence } from "../format.js";
import { everything, switchPower } from "../lab.js";
import { logViewer } from "../log/viewer.js";
import * as ui from "../parts.js";
import { isOperator } from "../session.js";
import { hasPower, healthOf, leaseTable, probed } from "./lab.js";

const CUT = "Its power is cut at once, with no shutdown.";
const POWER = [
  ["Power on", "on", "It starts, unless it is on already."],
  ["Power off", "off", CUT, "bad"],
  ["Power cycle", "cycle", CUT, "bad"],
];
const WATCHING =
  "Output is shown from the start of the present lease. A device that is free is leased while " +
  "you watch, and given up as soon as anybody asks for it.";

export function device({ id, signal, refresh }) {
  const name = decodeURIComponent(id);
  let log, watcher, stopping;

  function watch(device) {
    const viewer = logViewer(`console ${Date.now()}`, { name: `console-${name}.log`, live: true });
    watcher = new ConsoleWatcher(device, (text) => viewer.write(text));
    [log, stopping] = [viewer, new AbortController()];
    watcher.watch(AbortSignal.any([signal, stopping.signal]));
    refresh();
  }

  function stop() {
    stopping.abort();
    watcher = null;
    refresh();
  }

  const powerButtons = (device) =>
    POWER.map(([label, operation, words, tone]) =>
      action(label, {
        tone,
        question: `${label} ${name}?`,
        details: h("p", words),
        perform: () => watcher?.switchPower(operation) ?? switchPower(device, operation),
      }),
    );

  function consoleCard(device) {
    const button = (label, onclick) => h("button", { "data-key": label, onclick }, label);
    const bar = watcher
      ? [button("Stop watching", stop), watcher.problem && sentence(watcher.problem)]
      : [button("Watch", () => watch(device)), WATCHING];
    // The page keeps its viewer in place of a copy. Giving it the same one would move it.
    const viewer = log?.isConnected ? log.cloneNode() : log;
    return ui.card("Console", h("p", { class: "inset" }, bar), viewer);
  }

  return {
    concerns: (event) => event.payload.device === name,
    pollMs: 2000,
    async render() {
      const [{ devices }, leases] = await Promise.all([
        call("lab.devices", { names: [name] }),
        everything("leases"),
      ]);
      const device = devices.find((each) => each.name === name);
      if (!device) throw new Error(`no agent that is running has a device named ${name}`);
      const tools = hasPower(device) && powerButtons(device);
      return [
        ui.heading(name, { status: healthOf(device), above: ui.link("lab", "Lab"), tools }),
        device.health.problems.map((problem) => ui.notice(problem)),
        ui.facts({
          Role: device.role,
          Group: device.group,
          Platform: device.platform,
          Address: device.address,
          Access: device.extensions.join(", "),
          Power: hasPower(device) && device.health.power,
          Probed: probed(device),
          Runs: ui.link("runs", "Show", { device: name }),
        }),
        isOperator() && device.extensions.includes("serial") && consoleCard(device),
        ui.card("Leases", leaseTable(leases.filter((lease) => lease.picks.flat().includes(name)))),
      ];
    },
  };
}
