// One request to the public API, and what its failure means to a person.
import { queryString } from "./address.js";

/** @import { Role, SessionOut } from "#schema" */
/** @import { Address, Method, Query } from "#types" */

/** @type {SessionOut} */
export const session = { user: null, csrf_token: null };

export const csrfHeader = () => ({ "X-CSRF-Token": session.csrf_token ?? "" });

/**
 * Whether the user has one of `roles`. An admin has them all, so `may()` asks for an admin.
 * @param {Role[]} roles
 */
export function may(...roles) {
  if (!session.user) return false;
  return session.user.role === "admin" || roles.includes(session.user.role);
}

/**
 * @template {string} Path
 * @param {Path} path
 * @param {Query} query
 * @returns {Address<Path>}
 */
export const url = (path, query = {}) => `/v1${path}${queryString(query)}`;

/** @typedef {{ field: string, message: string }} FieldError */

/** A request that failed. Its `message` can be shown to the user. */
export class ApiError extends Error {
  /**
   * @param {number} status 0 if no answer came.
   * @param {{ detail?: string, code?: string | null, errors?: FieldError[] }} problem
   */
  constructor(status, { detail, code, errors } = {}) {
    super(explain(status, detail));
    this.status = status;
    this.code = code ?? null;
    this.errors = errors ?? [];
  }

  /** Whether the same request may succeed later: once the server is back, or the user signs in. */
  get temporary() {
    return [0, 401, 408, 429].includes(this.status) || this.status >= 500;
  }
}

/**
 * @param {number} status
 * @param {string | undefined} detail The API's own sentence. A proxy's answer has none.
 */
function explain(status, detail) {
  if (status === 0) return "The server cannot be reached.";
  if (status === 401) return "You are signed out."; // the API's sentence is for programs
  if (detail) return detail;
  if (status >= 500) return `The server is not available (error ${status}).`;
  return `The server refused this (error ${status}).`;
}

/** @returns {never} */
function noAnswer() {
  throw new ApiError(0);
}

/**
 * Returns a response that is a success or "not modified", or throws an `ApiError`.
 * @param {Method} method
 * @param {string} address
 * @param {{ json?: object | null, headers?: Record<string, string>, signal?: AbortSignal }} options
 */
export async function send(method, address, { json, headers, signal } = {}) {
  const response = await fetch(address, {
    method,
    signal,
    headers: {
      ...csrfHeader(),
      ...(json ? { "Content-Type": "application/json" } : {}),
      ...headers,
    },
    body: json && JSON.stringify(json),
  }).catch(noAnswer);
  if (response.ok || response.status === 304) return response;
  throw new ApiError(response.status, await response.json().catch(() => ({})));
}

/**
 * Returns a response's JSON, or null if it has no body. A body that is cut short is no answer.
 * @param {Response} response
 */
export const bodyOf = async (response) =>
  response.status === 204 ? null : response.json().catch(noAnswer);

/** @param {unknown} failure */
export const messageOf = (failure) =>
  failure instanceof Error ? failure.message : String(failure);
