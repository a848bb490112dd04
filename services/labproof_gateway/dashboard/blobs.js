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

const sizes = new Map();

export async function sizeOf(digest) {
  if (!sizes.has(digest)) {
    const response = await request(`blobs/${encodeURIComponent(digest)}`);
    // A proxy that compresses leaves the length out.
    const length = response.headers.get("Content-Length");
    sizes.set(digest, length === null ? (await response.blob()).size : Number(length));
    if (!response.bodyUsed) await response.body.cancel();
  }
  return sizes.get(digest);
}

/** For what may be too large to keep. */
export const wholeText = async (digest) => (await fetchBlob(digest)).text();

export const save = async (digest, name) => saveAs(await fetchBlob(digest), name);

export const saveText = (parts, name) => saveAs(new Blob(parts), name);

function saveAs(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
