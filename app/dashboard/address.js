// The page's own address, which has the form #/section/id?query, and leaving one page for another.
import { useEffect, useLayoutEffect, useState } from "./vendor/preact-hooks.js";

/** @import { PageQuery, Query } from "#types" */

/** Ends the name of each parameter that holds a list's place, such as `cases_page`. */
const PLACE = "_page";
const LEAVE_QUESTION = "Leave this page? What you have not saved will be lost.";

/** The address that is on screen. The browser's differs from it while the user is being asked. */
let shown = location.hash;

/** Holds a token for each form that has unsaved input. */
const unsaved = new Set();

/**
 * Returns "?a=1&b=2" for the values that are set, or "" if none is.
 * @param {Query} query
 */
export function queryString(query) {
  const given = Object.entries(query)
    .filter(([, value]) => value != null && value !== "")
    .map(([name, value]) => [name, String(value)]);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** @param {string} text */
export const isId = (text) => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text);

/** @param {string} hash */
function split(hash) {
  const [path, ...rest] = hash.slice("#".length).split("?");
  /** @type {PageQuery} */
  const parameters = Object.fromEntries(new URLSearchParams(rest.join("?")));
  return { path: path.length > 1 ? path : "/cases", parameters };
}

/** Reads the browser's address. Its `query` leaves out the places of lists. */
export function route() {
  const { path, parameters } = split(location.hash);
  const [, section, id] = path.split("/");
  const filters = Object.entries(parameters).filter(([name]) => !name.endsWith(PLACE));
  return { section, id, query: Object.fromEntries(filters) };
}

/**
 * Goes to a page, on which every list starts at its newest items.
 * @param {string} path
 * @param {Query} query
 */
export function navigate(path, query = {}) {
  location.hash = path + queryString(query);
}

/**
 * Changes some of the address's parameters, with no step for Back and without drawing the page.
 * @param {Query} changes
 */
export function replaceQuery(changes) {
  const { path, parameters } = split(location.hash);
  shown = `#${path}${queryString({ ...parameters, ...changes })}`;
  history.replaceState(history.state, "", shown);
}

/**
 * Returns the cursors that lead to a list's present page, and a function that goes to another.
 * @param {string} list
 */
export function placeIn(list) {
  const cursors = split(location.hash).parameters[list + PLACE]?.split(" ") ?? [];
  /** @param {string[]} trail */
  function goTo(trail) {
    const { path, parameters } = split(location.hash);
    navigate(path, { ...parameters, [list + PLACE]: trail.join(" ") });
  }
  return { cursors, goTo };
}

/** Whether nothing is unsaved, or the user agrees to lose it. */
export const mayLeave = () => unsaved.size === 0 || confirm(LEAVE_QUESTION);

/** Follows the browser's address, unless the user chooses to stay with unsaved input. */
export function useRoute() {
  const [current, setCurrent] = useState(route);
  useLayoutEffect(() => {
    const markVisited = () => history.replaceState({ visited: true }, "");
    function follow() {
      if (split(location.hash).path === split(shown).path || mayLeave()) {
        shown = location.hash;
        markVisited();
        setCurrent(route());
      } else if (history.state?.visited) {
        history.pushState({ visited: true }, "", shown || "#/"); // undoes Back
      } else {
        history.back(); // undoes a link
      }
    }
    markVisited();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return current;
}

/**
 * Has the browser ask before the tab is closed or reloaded, for work that outlives a page.
 * @param {boolean} busy
 */
export function useCloseWarning(busy) {
  useEffect(() => {
    if (!busy) return;
    /** @param {BeforeUnloadEvent} event */
    const ask = (event) => event.preventDefault();
    addEventListener("beforeunload", ask);
    return () => removeEventListener("beforeunload", ask);
  }, [busy]);
}

/**
 * Asks before unsaved input is left: by a link, by Back, by signing out or by closing the tab.
 * @param {boolean} dirty
 */
export function useLeaveWarning(dirty) {
  useCloseWarning(dirty);
  useLayoutEffect(() => {
    if (!dirty) return;
    const token = Symbol();
    unsaved.add(token);
    return () => unsaved.delete(token);
  }, [dirty]);
}
