// The public API, and hooks that keep a page in step with it. TanStack Query does the fetching.
import { useEffect, useRef, useState } from "./vendor/preact-hooks.js";
import { QueryClient, useQuery } from "./vendor/query.js";
import { placeIn } from "./address.js";
import { ApiError, bodyOf, messageOf, send, url } from "./http.js";

export { ApiError, csrfHeader, may, messageOf, session, url } from "./http.js";

/** @import { JobOut } from "#schema" */
/** @import { Absent, Address, Answer, Item, Method, Query, Served } from "#types" */

/** Options for `useApi` and `usePages`, with which a page shows other people's changes. */
export const FOLLOW = { idlePollMs: 5000 };

const BUSY_POLL_MS = 1000;
const LONGEST_RETRY_MS = 4000;
const ANSWER_WAIT_MS = 30_000; // a dead network may stay silent, and never refuse

/** @param {unknown} failure */
const isTemporary = (failure) => failure instanceof ApiError && failure.temporary;

const queries = new QueryClient({
  defaultOptions: {
    queries: {
      networkMode: "always", // a browser that says it is offline may still reach this machine
      refetchOnReconnect: true,
      retry: (_, failure) => isTemporary(failure),
      retryDelay: (failures) => Math.min(500 * 2 ** failures, LONGEST_RETRY_MS),
      gcTime: 1000, // a page that is opened again must not start from what it showed last time
    },
  },
});
queries.mount();

let newestRefresh = Promise.resolve();

/** Fetches again all that is on screen. It resolves once the answers have come. */
export async function refresh() {
  // Invalidating alone would wait for a first load, whose answer may predate the change.
  newestRefresh = queries.cancelQueries().then(() => queries.invalidateQueries());
  // A later refresh cancels this one's requests, so its answers are the ones to wait for.
  let awaited;
  while (awaited !== newestRefresh) {
    awaited = newestRefresh;
    await awaited;
  }
}

/**
 * Fetches one address again, if it is on screen.
 * @param {string} address
 */
export const refreshOne = (address) => queries.invalidateQueries({ queryKey: [address] });

/**
 * Returns a successful response, or throws an `ApiError`. A write refreshes what is on screen, even
 * if it fails: a refusal often means that the screen is out of date.
 * @param {Method} method
 * @param {string} address
 * @param {object | null} [json]
 * @param {Record<string, string>} [headers]
 */
export async function request(method, address, json, headers) {
  try {
    return await send(method, address, { json, headers });
  } finally {
    if (method !== "GET") refresh();
  }
}

/**
 * Like `request`, but returns the response's JSON, or null if it has no body.
 * @template {Method} M
 * @template {string} Path
 * @param {M} method
 * @param {Address<Path> & Served<M, Path>} address
 * @param {object} [json]
 * @param {Record<string, string>} [headers]
 * @returns {Promise<Answer<M, Path>>}
 */
export async function call(method, address, json, headers) {
  return bodyOf(await request(method, address, json, headers));
}

/**
 * @template Data
 * @typedef {{ data: Data, etag?: string }} Tagged
 */

/**
 * Gets JSON with its ETag. If the server still has what is `known`, it does not send that again.
 * @template Data
 * @param {string} address
 * @param {Tagged<Data> | undefined} known
 * @param {AbortSignal} unwanted
 * @returns {Promise<Tagged<Data>>}
 */
async function read(address, known, unwanted) {
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), ANSWER_WAIT_MS);
  const response = await send("GET", address, {
    headers: known?.etag ? { "If-None-Match": known.etag } : {},
    signal: AbortSignal.any([unwanted, silence.signal]),
  }).finally(() => clearTimeout(timer));
  if (known && response.status === 304) return known;
  return { data: await bodyOf(response), etag: response.headers.get("ETag") ?? undefined };
}

/**
 * Neither `data` nor `error` is set while the first answer is awaited. Both are set while a refresh
 * fails and is being tried again. A lasting refusal, such as "not found", takes `data` away.
 * @template Data
 * @typedef {{ data?: Data, error?: string }} Loaded
 */

/**
 * @typedef {object} Freshness When to load something again, besides after a write.
 * @property {string} [version] Names what the answer is made from. A change loads it again.
 * @property {number} [idlePollMs] How often to load it while it is not busy.
 */

/**
 * Loads `address`, or nothing while it is falsy. It loads again after every write, when the user
 * comes back to the tab, and each second while `busy(data)` holds. `status` is that of a lasting
 * refusal, and `etag` is for `If-Match`.
 * @template {string} Path
 * @param {(Address<Path> & Served<"GET", Path>) | Absent} address
 * @param {(data: Answer<"GET", Path>) => boolean} busy
 * @param {Freshness} options
 * @returns {Loaded<Answer<"GET", Path>> & { etag?: string, status?: number }}
 */
export function useApi(address, busy = () => false, { version, idlePollMs } = {}) {
  const { data, error, failureReason } = useQuery(
    {
      queryKey: [address || null, version],
      enabled: Boolean(address),
      /** @returns {Promise<Tagged<Answer<"GET", Path>>>} */
      queryFn: ({ queryKey, signal }) =>
        read(String(address), queries.getQueryData(queryKey), signal),
      placeholderData: (last, query) => (query?.queryKey[0] === address ? last : undefined),
      refetchInterval: ({ state }) => {
        if (state.error || !state.data) return false;
        return busy(state.data.data) ? BUSY_POLL_MS : (idlePollMs ?? false);
      },
    },
    queries,
  );
  if (error) {
    const status = error instanceof ApiError ? error.status : undefined;
    return { error: error.message, status };
  }
  return { ...data, error: failureReason?.message };
}

/** Returns why something on screen cannot be fetched for the moment, or undefined if all is well. */
export function useOutage() {
  const [outage, setOutage] = useState(/** @type {ApiError | undefined} */ (undefined));
  useEffect(() => {
    const cache = queries.getQueryCache();
    return cache.subscribe(() => {
      const failures = cache
        .findAll({ type: "active" })
        .map(({ state }) => state.fetchFailureReason);
      setOutage(/** @type {ApiError | undefined} */ (failures.find(isTemporary)));
    });
  }, []);
  return outage;
}

/**
 * Moves between the pages of a list. Each is undefined where there is no such page.
 * @typedef {{ newer?: () => void, older?: () => void }} Paging
 */

/**
 * One page of a list at a time. Its place is kept in the address, so Back and a reload return to
 * it. Change a filter with `navigate`, which goes back to the first page.
 * @template {string} Path
 * @param {Path} path
 * @param {Query} query
 * @param {(item: Item<Path>) => boolean} busy
 * @param {Freshness} [options]
 * @returns {Paging & { items?: Item<Path>[], error?: string }}
 */
export function usePages(path, query = {}, busy = () => false, options) {
  /** @typedef {{ items: Item<Path>[], next_cursor: string | null }} Page */
  const { cursors, goTo } = placeIn(path.slice(path.lastIndexOf("/") + 1));
  const address = url(path, { limit: 25, ...query, cursor: cursors.at(-1) });
  // TypeScript cannot follow a path that is still generic to its answer, hence the casts.
  const { data, error } = useApi(
    /** @type {Address<Path> & Served<"GET", Path>} */ (address),
    (answer) => /** @type {Page} */ (answer).items.some(busy),
    options,
  );
  const page = /** @type {Page | undefined} */ (data);
  const next = page?.next_cursor;
  return {
    items: page?.items,
    error,
    newer: cursors.length ? () => goTo(cursors.slice(0, -1)) : undefined,
    older: next ? () => goTo([...cursors, next]) : undefined,
  };
}

/**
 * Returns `[act, error, running]`. `act(work)` makes an event handler that never runs twice at once,
 * and `error` is the message of its last failure.
 */
export function useAction() {
  const [error, setError] = useState(/** @type {string | null} */ (null));
  const [running, setRunning] = useState(false);
  const started = useRef(false); // unlike `running`, it is set before the next render
  /**
   * @template {[event?: Event]} Args
   * @param {(...args: Args) => unknown} work
   * @returns {(...args: Args) => Promise<void>}
   */
  function act(work) {
    return async (...args) => {
      const [event] = args;
      event?.preventDefault();
      // The first half of a double click may have put another button under the pointer.
      const isSecondClick = event instanceof MouseEvent && event.detail > 1;
      if (started.current || isSecondClick) return;
      started.current = true;
      setRunning(true);
      setError(null);
      try {
        await work(...args);
      } catch (failure) {
        setError(messageOf(failure));
      }
      started.current = false;
      setRunning(false);
    };
  }
  return /** @type {const} */ ([act, error, running]);
}

/** @param {JobOut} job */
export const unfinished = (job) => job.status === "queued" || job.status === "running";

/**
 * Follows a job. When it is over, this refreshes what is on screen.
 * @param {string | Absent} id
 */
export function useJob(id) {
  const { data: job } = useApi(id && url(`/jobs/${id}`), unfinished);
  const endedId = job && !unfinished(job) ? job.id : null;
  useEffect(() => {
    if (endedId) refresh();
  }, [endedId]);
  return job ?? null;
}
