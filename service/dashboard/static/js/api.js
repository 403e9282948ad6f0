// Calls to the service. Paths are relative, so the dashboard also works below a proxy's prefix.

import { askForToken, storedToken } from "./token.js";

class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function request(method, path, { query = {}, body, signal } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const url = `v1/${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
  for (;;) {
    const token = storedToken();
    const headers = {
      ...(body && { "Content-Type": "application/json" }),
      ...(token && { Authorization: `Bearer ${token}` }),
    };
    const response = await fetch(url, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
      signal?.throwIfAborted();
      throw new ApiError("The server cannot be reached.");
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      const problem = await response.json().catch(() => ({}));
      throw new ApiError(problem.detail ?? `The server answered ${response.status}.`, response.status);
    }
    if (token === storedToken()) await askForToken();
  }
}

const json = async (...call) => (await request(...call)).json();

export const get = (path, query, signal) => json("GET", path, { query, signal });
export const post = (path, body) => json("POST", path, { body });
export const patch = (path, body) => json("PATCH", path, { body });
