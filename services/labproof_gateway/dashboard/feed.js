// The event stream, resumed after its last event whenever the connection breaks.
// EventSource cannot send a token in a header, so this reads the stream with fetch.

import { Refusal, get, request } from "./api.js";
import { nextEvent, sleep } from "./waiting.js";

const RETRY_MS = 500;
const SILENCE_MS = 15_000; // The gateway speaks every five seconds.

/** Yields {event} and {gap}, starting `backlog` events ago, until `signal` aborts. */
export async function* follow({ filter = "*", backlog = 0, signal, onConnection }) {
  let position;
  while (!signal?.aborted) {
    try {
      position ??= startOf(await get("stream"), backlog);
      if (document.hidden) await nextEvent("visibilitychange");
      const query = new URLSearchParams({ filter, ...position });
      for await (const fields of frames(`events?${query}`, signal, onConnection)) {
        const data = JSON.parse(fields.data);
        position.after = fields.id;
        if (fields.event === "gap") position.stream = data.stream;
        yield fields.event === "gap" ? { gap: data } : { event: data };
      }
    } catch (error) {
      if (error instanceof Refusal && !error.mayPass) throw error;
    }
    onConnection?.(false);
    await sleep(RETRY_MS);
  }
}

function startOf({ stream, first, last }, backlog) {
  return { stream, after: Math.min(last, Math.max(first - 1, last - backlog)) };
}

async function* frames(path, signal, onConnection) {
  const connection = new AbortController();
  const hangUp = () => connection.abort();
  const untilOver = { signal: connection.signal };
  if (signal?.aborted) return;
  signal?.addEventListener("abort", hangUp, untilOver);
  // A browser has six connections to a host for all its tabs, so hidden ones give theirs up.
  addEventListener("visibilitychange", () => document.hidden && hangUp(), untilOver);
  let watchdog = setTimeout(hangUp, SILENCE_MS);
  try {
    const { body } = await request(path, untilOver);
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    onConnection?.(true);
    for (let rest = "", chunk; !(chunk = await reader.read()).done;) {
      clearTimeout(watchdog);
      watchdog = setTimeout(hangUp, SILENCE_MS);
      const blocks = (rest + chunk.value).split("\n\n");
      rest = blocks.pop();
      yield* blocks.map(fieldsOf).filter((fields) => fields.data);
    }
  } finally {
    clearTimeout(watchdog);
    hangUp();
  }
}

function fieldsOf(block) {
  const split = (line, colon = line.indexOf(": ")) => [line.slice(0, colon), line.slice(colon + 2)];
  return Object.fromEntries(block.split("\n").map((line) => split(line)));
}
