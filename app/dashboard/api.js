// The public API, and hooks that keep a page in step with it.
import { useCallback, useEffect, useRef, useState } from "./vendor/preact-hooks.js";

export const session = { user: null, csrf_token: null };
export const csrfHeader = () => ({ "X-CSRF-Token": session.csrf_token ?? "" });
export const may = (...roles) => ["admin", ...roles].includes(session.user?.role);

export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `/v1${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export async function request(method, address, json, headers = {}) {
  const response = await fetch(address, {
    method,
    headers: { ...csrfHeader(), ...(json ? { "Content-Type": "application/json" } : {}), ...headers },
    body: json && JSON.stringify(json),
  }).catch(() => Promise.reject(new Error("The server cannot be reached.")));
  if (response.status === 401 && session.user) location.reload(); // the session has ended
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered ${response.status}.`);
}

export async function call(method, address, json) {
  const response = await request(method, address, json);
  return response.status === 204 ? null : response.json();
}

/** Loads `address` (nothing while it is falsy), and again each second while `busy(data)` holds. */
export function useApi(address, busy = () => false) {
  const [state, setState] = useState({});
  const [turn, setTurn] = useState(0);
  const reload = useCallback(() => setTurn((n) => n + 1), []);
  useEffect(() => {
    if (!address) return setState({}); // or it would come back showing what it held before
    let wanted = true;
    let timer;
    call("GET", address).then(
      (data) => {
        if (!wanted) return;
        setState({ address, data });
        if (busy(data)) timer = setTimeout(reload, 1000);
      },
      (error) => wanted && setState({ address, error: error.message }),
    );
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [address, turn]);
  return { ...(state.address === address ? state : {}), reload };
}

/** One page of a list at a time. A change of query goes back to the first. */
export function usePages(path, query = {}, busy = () => false) {
  const first = url(path, query);
  const [trail, setTrail] = useState({ first, cursors: [] });
  const cursors = trail.first === first ? trail.cursors : [];
  const page = useApi(url(path, { limit: 25, ...query, cursor: cursors.at(-1) }), (data) => data.items.some(busy));
  const next = page.data?.next_cursor;
  return {
    ...page,
    items: page.data?.items,
    newer: cursors.length ? () => setTrail({ first, cursors: cursors.slice(0, -1) }) : null,
    older: next ? () => setTrail({ first, cursors: [...cursors, next] }) : null,
  };
}

/** Wraps what a user sets off: it never runs twice at once, and its failure is shown. */
export function useAction() {
  const [error, setError] = useState(null);
  const running = useRef(false);
  const act = (work) => async (event) => {
    event?.preventDefault();
    if (running.current) return;
    running.current = true;
    setError(null);
    try {
      await work(event);
    } catch (failure) {
      setError(failure.message);
    }
    running.current = false;
  };
  return [act, error];
}

export const unfinished = (job) => job.status === "queued" || job.status === "running";

/** Follows a job by server-sent events, and calls `onEnd` when it is over. */
export function useJob(id, onEnd) {
  const [job, setJob] = useState(null);
  useEffect(() => {
    setJob(null);
    if (!id) return;
    const stream = new EventSource(url(`/jobs/${id}/events`));
    stream.onmessage = ({ data }) => {
      const latest = JSON.parse(data);
      setJob(latest);
      if (unfinished(latest)) return;
      stream.close();
      onEnd(latest);
    };
    return () => stream.close();
  }, [id]);
  return job;
}
