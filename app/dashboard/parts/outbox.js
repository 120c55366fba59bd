// The case that is being filled in, and those on their way to the server. They outlast any page.
// Their details also outlast a reload, in the tab's own storage. No file's name is kept there.
import { useLayoutEffect, useState } from "../vendor/preact-hooks.js";
import { ApiError, messageOf, session } from "../api.js";
import { BLANK } from "./fields.js";
import { discardPart, makeCase, sendPart, totalBytes } from "./sending.js";

/** @import { Values } from "./fields.js" */
/** @import { Part } from "./sending.js" */

/** @typedef {{ details: Values, parts: Part[] }} Draft */

/**
 * @typedef {object} Progress
 * @property {number} key
 * @property {"waiting" | "sending" | "sent" | "filing" | "interrupted" | "failed" | "done"} state
 *   It stays "sent" while it is being edited, and is "interrupted" while it lacks a file.
 * @property {boolean} [editing]
 * @property {number} [bytes] How many have been sent.
 * @property {string} [problem] Why it failed, or is being tried again.
 * @property {Awaited<ReturnType<typeof makeCase>>} [made]
 * @property {AbortController} [attempt]
 */

/** @typedef {Draft & Progress} Outgoing */

const STORAGE_KEY = "outbox";
const RETRY_MS = 3000;
// No answer, a lapsed session, a timeout, a lock, or a server that is restarting.
const WORTH_RETRYING = [0, 401, 408, 423, 429, 502, 503, 504];
const STALE_OFFSET = 409;

/** @type {Draft} */
const draft = { details: BLANK, parts: [] };
/** @type {Outgoing[]} */
let outgoing = [];
let nextKey = 0;
let restored = false;
/** @type {Set<() => void>} */
const listeners = new Set();

function restore() {
  restored = true;
  /** @type {{ user?: string, details: Values, unsent: Draft[] }} */
  const kept = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "{}");
  if (kept.user !== session.user?.id) return sessionStorage.removeItem(STORAGE_KEY);
  draft.details = kept.details;
  outgoing = kept.unsent.map((each) => ({ ...each, key: nextKey++, state: "interrupted" }));
}

const redraw = () => listeners.forEach((listener) => listener());

/** Keeps the details for after a reload, starts the next upload if it is due, and redraws. */
function changed() {
  const unsent = outgoing
    .filter(({ state }) => state !== "done")
    .map(({ details, parts }) => ({
      details,
      parts: parts.map((part) => ({ ...part, file: undefined })),
    }));
  const kept = { user: session.user?.id, details: draft.details, unsent };
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(kept));
  // One at a time, so that the first can be analysed while the next is sent.
  const next = outgoing.find(({ state }) => state === "waiting");
  if (next && !outgoing.some(({ state }) => state === "sending")) deliver(next);
  redraw();
}

/** Returns the draft and the uploads, and draws the component again whenever they change. */
export function useOutbox() {
  const [, setVersion] = useState(0);
  if (!restored) restore();
  useLayoutEffect(() => {
    const listener = () => setVersion((version) => version + 1);
    listeners.add(listener);
    return () => listeners.delete(listener);
  }, []);
  return { draft, outgoing };
}

/**
 * @param {Outgoing} upload
 * @param {AbortSignal} signal
 */
async function attemptDelivery(upload, signal) {
  upload.state = "sending";
  const { parts } = upload;
  for (const [index, part] of parts.entries()) {
    await sendPart(part, signal, (bytes) => {
      if (signal.aborted) return;
      Object.assign(upload, { bytes: totalBytes(parts.slice(0, index)) + bytes, problem: "" });
      redraw();
    });
  }
  signal.throwIfAborted();
  upload.state = upload.editing ? "sent" : "filing";
  if (upload.editing) return;
  changed();
  upload.made = await makeCase(parts, upload.details);
  Object.assign(upload, { state: "done", problem: "" });
}

/**
 * Sends a case's files and makes the case. It keeps trying for as long as the fault may pass.
 * @param {Outgoing} upload
 */
async function deliver(upload) {
  upload.attempt = new AbortController();
  const { signal } = upload.attempt;
  while (!signal.aborted) {
    try {
      await attemptDelivery(upload, signal);
      break;
    } catch (failure) {
      if (signal.aborted) return;
      const statuses = [...WORTH_RETRYING, upload.state === "sending" && STALE_OFFSET];
      const mayPass = failure instanceof ApiError && statuses.includes(failure.status);
      Object.assign(upload, { state: mayPass ? "sending" : "failed", problem: messageOf(failure) });
      if (!mayPass) break;
      redraw();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  changed();
}

/**
 * Puts an upload back in line. It goes on from the bytes that the server has.
 * @param {Outgoing} upload
 */
export function resume(upload) {
  upload.attempt?.abort();
  const hasFiles = upload.parts.length > 0 && upload.parts.every(({ file }) => file);
  Object.assign(upload, { state: hasFiles ? "waiting" : "interrupted", problem: "" });
  changed();
}

/** Starts uploading the draft. The procedure, surgeon and date stay, as cases often share them. */
export function submitDraft() {
  const { details, parts } = draft;
  outgoing = [...outgoing, { details, parts, key: nextKey++, state: "waiting" }];
  Object.assign(draft, { details: { ...details, reference: "", difficulty: "" }, parts: [] });
  changed();
}

/**
 * @param {Draft} target The draft, or an upload.
 * @param {Partial<Values>} changes
 */
export function changeDetails(target, changes) {
  target.details = { ...target.details, ...changes };
  changed();
}

/**
 * @param {Draft | Outgoing} target
 * @param {Part[]} parts
 */
export function changeParts(target, parts) {
  target.parts.filter((part) => !parts.includes(part)).forEach(discardPart);
  target.parts = parts;
  if ("state" in target) resume(target);
  else changed();
}

/**
 * Gives a file to the interrupted upload that lacks it, and returns whether there is one.
 * @param {Part} chosen
 */
export function giveBack(chosen) {
  for (const upload of outgoing) {
    const lacking = upload.parts.find(({ file, content }) => !file && content === chosen.content);
    if (!lacking) continue;
    Object.assign(lacking, chosen);
    resume(upload);
    return true;
  }
  return false;
}

/**
 * Adds files after the target's own. One that an interrupted upload lacks goes to that instead.
 * @param {Draft | Outgoing} target
 * @param {Part[]} chosen
 */
export function addParts(target, chosen) {
  const parts = [...target.parts];
  for (const part of chosen) {
    const isListed = parts.some(({ fingerprint }) => fingerprint === part.fingerprint);
    if (!giveBack(part) && !isListed) parts.push(part);
  }
  if (parts.length > target.parts.length) changeParts(target, parts);
}

/**
 * While an upload is being edited its files are still sent, but it does not become a case.
 * @param {Outgoing} upload
 * @param {boolean} editing
 */
export function setEditing(upload, editing) {
  upload.editing = editing;
  if (editing || upload.state === "sending") changed();
  else resume(upload);
}

/**
 * Takes an upload off the list. If it has not become a case, it is stopped and thrown away.
 * @param {Outgoing} upload
 */
export function remove(upload) {
  upload.attempt?.abort();
  if (upload.state !== "done") upload.parts.forEach(discardPart);
  outgoing = outgoing.filter((each) => each !== upload);
  changed();
}
