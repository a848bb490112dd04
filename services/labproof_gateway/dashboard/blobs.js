// Stored files, by digest.

import { request } from "./api.js";

const KEPT = 16;
const recent = new Map();

const fetchBlob = async (digest) => (await request(`blobs/${encodeURIComponent(digest)}`)).blob();

// A digest's content never changes, so a live page need not fetch it at each refresh.
async function remembered(digest, read) {
  if (!recent.has(digest)) {
    recent.set(digest, await read(await fetchBlob(digest)));
    if (recent.size > KEPT) recent.delete(recent.keys().next().value);
  }
  return recent.get(digest);
}

export const readText = (digest) => remembered(digest, (blob) => blob.text());

export const readJson = (digest) =>
  remembered(digest, async (blob) => JSON.parse(await blob.text()));

export async function save(digest, name) {
  const href = URL.createObjectURL(await fetchBlob(digest));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
