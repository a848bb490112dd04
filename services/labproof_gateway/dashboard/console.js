// A device's console, followed beside whoever holds the device.
//
// The agent reads a console only under a lease. So the watcher leases a device that is free, and
// gives it up as soon as anybody else asks for it.

import { call } from "./api.js";
import { acquire, everything, fenceOf, release, switchPower } from "./lab.js";
import { sleep } from "./waiting.js";

const HOLD_SECONDS = 1;
const REST_MS = 200;
const RETRY_MS = 1000;

const bytesOf = (base64url) =>
  Uint8Array.from(atob(base64url.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));

const waitsFor = (lease, { holder }) => lease.behind.some((name) => name.startsWith(holder));

export class ConsoleWatcher {
  problem = "";
  #device;
  #write;
  #own = null;
  #isSwitching = false;
  #place = {};
  #decoder = new TextDecoder();

  constructor(device, write) {
    this.#device = device;
    this.#write = write;
  }

  async watch(signal) {
    while (!signal.aborted || this.#isSwitching) {
      try {
        await this.#read(await this.#lease());
        await sleep(REST_MS);
      } catch (error) {
        this.problem = error.message;
        await sleep(RETRY_MS);
      }
    }
    if (this.#own) await release(this.#own);
  }

  /** The lease is kept until this ends, or a cycle could be cut short with the power off. */
  async switchPower(operation) {
    this.#isSwitching = true;
    try {
      await switchPower(this.#device, operation, this.#own?.name);
    } finally {
      this.#isSwitching = false;
    }
  }

  async #lease() {
    const [{ name }, leases] = [this.#device, await everything("leases")];
    const held = leases.find((lease) => !lease.within && lease.picks.flat().includes(name));
    if (!held) {
      const holder = `watching ${name}, from the dashboard`;
      return (this.#own = await acquire(this.#device, { holder }));
    }
    if (held.name !== this.#own?.name) {
      this.#own = null;
    } else if (!this.#isSwitching && leases.some((lease) => waitsFor(lease, held))) {
      await release(held);
      return this.#lease();
    } else {
      await call("lab.renew", { fence: fenceOf(held) });
    }
    return held;
  }

  // Offsets count from the start of a lease, and start again when its agent does.
  async #read(lease) {
    if (lease.name !== this.#place.lease) {
      if (this.#place.lease) this.#remark("the device changed hands; some output may be missing");
      this.#place = { lease: lease.name, offset: 0 };
    }
    const { offset, capture } = this.#place;
    const { devices } = await call("lab.devices", { names: [this.#device.name] });
    const { name, agent } = devices[0] ?? this.#device;
    const question = { fence: fenceOf(lease), device: name, offset, hold: HOLD_SECONDS };
    const piece = await call(`lab.console.${agent}`, question);
    this.problem = piece.problem ?? "";
    this.#place.capture = piece.capture;
    if (capture && capture !== piece.capture) {
      this.#place.offset = 0;
      return this.#remark("the agent started again; some output may be missing");
    }
    if (piece.offset > offset) this.#remark("older output was dropped");
    const bytes = bytesOf(piece.data);
    if (bytes.length) this.#write(this.#decoder.decode(bytes, { stream: true }));
    this.#place.offset = piece.offset + bytes.length;
  }

  #remark(words) {
    this.#write(`\n[${words}]\n`);
  }
}
