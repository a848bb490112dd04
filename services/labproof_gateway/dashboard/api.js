// Requests to the gateway. Paths are relative, so that a proxy may serve it under a prefix.

import { credentials } from "./session.js";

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

export async function request(path, options = {}) {
  let response;
  try {
    response = await fetch(`api/${path}`, {
      ...options,
      headers: credentials(),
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
