// A case's event labels: those on the server, with this page's changes while they are on their way.
import { useEffect, useState } from "../vendor/preact-hooks.js";
import { ApiError, messageOf, refresh, session, url, useApi } from "../api.js";
import { send } from "../http.js";
import { newId } from "./ids.js";

/** @import { EventSpan, ListedLabel } from "#schema" */

/**
 * @typedef {object} Change
 * @property {"PUT" | "DELETE"} method
 * @property {ListedLabel} label
 * @property {"sending" | "saved" | "refused"} state
 * @property {string} [failure] Why the last attempt failed.
 */

const COLLEAGUES_POLL_MS = 2000;
const RETRY_MS = 1500;
const ANSWER_WAIT_MS = 8000; // a dead network may stay silent, and never refuse

/**
 * @param {ListedLabel[]} stored
 * @param {Change[]} changes
 */
function withChanges(stored, changes) {
  const labels = new Map(stored.map((label) => [label.id, label]));
  for (const { method, label, state } of changes) {
    if (state === "refused") continue;
    if (method === "PUT") labels.set(label.id, label);
    else labels.delete(label.id);
  }
  return [...labels.values()].sort((a, b) => a.start - b.start);
}

/**
 * Sends a change, and returns it with its outcome. The same change may safely be sent again.
 * @param {string} caseId
 * @param {Change} change
 * @returns {Promise<Change>}
 */
async function attempt(caseId, { method, label }) {
  const { id, event, start, end } = label;
  try {
    await send(method, url(`/cases/${caseId}/labels/${id}`), {
      json: method === "PUT" ? { event, start, end } : undefined,
      signal: AbortSignal.timeout(ANSWER_WAIT_MS),
    });
    return { method, label, state: "saved" };
  } catch (failure) {
    const state = failure instanceof ApiError && failure.temporary ? "sending" : "refused";
    return { method, label, state, failure: messageOf(failure) };
  }
}

/**
 * Everybody's labels of a case, and functions that add and remove one. Changes are sent in order,
 * each until it is saved or refused. `unsaved` holds those that are not saved.
 * @param {string} caseId
 */
export function useLabels(caseId) {
  const { data, error } = useApi(url(`/cases/${caseId}/labels`), undefined, {
    idlePollMs: COLLEAGUES_POLL_MS,
  });
  const [changes, setChanges] = useState(/** @type {Change[]} */ ([]));
  const next = changes.find(({ state }) => state === "sending");
  useEffect(() => {
    if (!next) return;
    const sendNext = async () => {
      const outcome = await attempt(caseId, next);
      setChanges((all) => all.map((each) => (each === next ? outcome : each)));
    };
    const timer = setTimeout(sendNext, next.failure ? RETRY_MS : 0);
    return () => clearTimeout(timer);
  }, [caseId, next]);
  useEffect(() => {
    const saved = changes.filter(({ state }) => state === "saved");
    if (next || !saved.length) return;
    // They are kept until the server's list holds them, or they would vanish for a moment.
    let wanted = true;
    refresh().then(() => wanted && setChanges((all) => all.filter((c) => !saved.includes(c))));
    return () => {
      wanted = false;
    };
  }, [changes, next]);

  /** @type {(method: Change["method"], label: ListedLabel) => void} */
  const queue = (method, label) =>
    setChanges((all) => [...all, { method, label, state: "sending" }]);
  const author = session.user?.name ?? null;
  return {
    labels: withChanges(data?.labels ?? [], changes),
    loaded: Boolean(data),
    error,
    unsaved: changes.filter(({ state }) => state !== "saved"),
    /** @param {EventSpan} span */
    add: (span) => queue("PUT", { ...span, id: newId(), author, past_the_end: false }),
    /** @param {ListedLabel} label */
    remove: (label) => queue("DELETE", label),
    /** @param {Change} refused */
    discard: (refused) => setChanges((all) => all.filter((each) => each !== refused)),
  };
}
