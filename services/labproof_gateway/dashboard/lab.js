// The lab's devices and leases, and what an operator does with them.

import { call } from "./api.js";
import { firstFew } from "./format.js";

const HOLD_SECONDS = 2;

/** `what` is "devices" or "leases". */
export async function everything(what) {
  const found = [];
  for (;;) {
    const page = await call(`lab.${what}`, { offset: found.length });
    found.push(...page[what]);
    if (found.length >= page.total || !page[what].length) return found;
  }
}

export const fenceOf = ({ name, epoch }) => ({ name, epoch });

// A lease that no agent hears the end of expires.
export const release = (lease) => call("lab.release", fenceOf(lease)).catch(() => {});

/** A lease on a device that is free. Nobody waits in a dialog, so this does not queue. */
export async function acquire(device, options) {
  const { lease } = await call("lab.acquire", { wants: [{ name: device.name }], ...options });
  if (lease.state === "held") return lease;
  await release(lease);
  throw new Error(`nothing was done, since ${device.name} is in use by ${firstFew(lease.behind)}`);
}

/** `within` is the name of a lease of ours that holds the device already. */
export async function switchPower(device, operation, within) {
  const holder = `power ${operation}, from the dashboard`;
  const lease = await acquire(device, { holder, within, capture: false });
  const fence = fenceOf(lease);
  const action = { kind: "power", operation };
  const question = { fence, device: device.name, action_id: "power", action, hold: HOLD_SECONDS };
  try {
    for (;;) {
      const { outcome } = await call(`lab.act.${device.agent}`, question);
      if (outcome?.error) throw new Error(outcome.error);
      if (outcome) return;
      await call("lab.renew", { fence });
    }
  } finally {
    await release(lease);
  }
}
