// Addresses are relative, so that the console works under any path.

import { inZone } from "./format.js";

const TIMEOUT_MS = 25_000;

/** Throws an error with a message for people, and the HTTP `status` if there was one. */
export async function call(method, path, fields = {}) {
  // From the location's parts: `fetch` refuses an address that has a password in it.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const request = { method, signal: AbortSignal.timeout(TIMEOUT_MS), keepalive: method === "DELETE" };
  if (method === "POST") {
    request.headers = { "Content-Type": "application/json" };
    request.body = JSON.stringify(fields);
  } else {
    url.search = new URLSearchParams(fields);
  }
  const response = await fetch(url, request).catch(() => {
    throw new Error("the worker does not answer");
  });
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  const cause = inZone(reply?.error ?? `the server answered ${response.status}, and not as a worker does`);
  throw Object.assign(new Error(cause), { status: response.status, version: reply?.version });
}

export const get = (path, fields) => call("GET", path, fields);

export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
