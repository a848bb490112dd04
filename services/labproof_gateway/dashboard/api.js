// Requests to the gateway. Paths are relative, so that a proxy may serve it under a prefix.

import { currentToken, signOut } from "./session.js";

const SESSION_MS = 10_000;
const SERVICES = {
  gates: "gate",
  runs: "executor",
  reviews: "reviewer",
  lab: "landscape-agent",
  fuzz: "fuzzer",
};

export class Refusal extends Error {
  constructor(message, status = 0, kind = "") {
    super(message);
    this.status = status;
    this.kind = kind;
  }

  get mayPass() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

async function send(path, token, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, {
      ...options,
      headers: { Authorization: `Bearer ${token}` },
      cache: "no-store",
    });
  } catch {
    throw new Refusal("the gateway does not answer");
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const message = problem.message ?? `the gateway answered ${response.status}`;
  throw new Refusal(message, response.status, problem.error);
}

export async function request(path, options = {}) {
  try {
    return await send(path, currentToken(), options);
  } catch (error) {
    if (error.status === 401) signOut(error.message);
    throw error;
  }
}

export const sessionOf = async (token) =>
  (await send("session", token, { signal: AbortSignal.timeout(SESSION_MS) })).json();

export const get = async (path) => (await request(path)).json();

export async function call(name, question = {}) {
  try {
    const body = JSON.stringify(question);
    return await (await request(`calls/${name}`, { method: "POST", body })).json();
  } catch (error) {
    const service = SERVICES[name.split(".")[0]];
    if (error.kind === "no-answer" && service) {
      error.message = `no ${service} answers; start one with \`labproof serve ${service}\``;
    }
    throw error;
  }
}
