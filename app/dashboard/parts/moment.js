// The moment of a case that the page's address holds, as in #/cases/ID?t=61.5.
import { useEffect, useRef } from "../vendor/preact-hooks.js";
import { replaceQuery, route } from "../address.js";

// Browsers record every address in their history, so a playing video does not write its time.
const STILL_MS = 600;

/** @param {number} seconds */
const rounded = (seconds) => Number(seconds.toFixed(3));

/**
 * Returns the link to a moment of a case.
 * @param {string} caseId
 * @param {number} seconds
 */
export const momentLink = (caseId, seconds) => `#/cases/${caseId}?t=${rounded(seconds)}`;

/**
 * Returns the address's time, or 0 if it has no usable one for this case.
 * @param {string} caseId
 */
export function timeInAddress(caseId) {
  const { id, query } = route();
  const seconds = Number(query.t);
  return id === caseId && Number.isFinite(seconds) ? Math.max(seconds, 0) : 0;
}

/**
 * Writes the time into the address whenever the video stands still, and seeks when the user
 * changes the address.
 * @param {string} caseId
 * @param {number} time
 * @param {(seconds: number) => void} seek
 */
export function useTimeInAddress(caseId, time, seek) {
  const addressed = useRef(time);
  useEffect(() => {
    const timer = setTimeout(() => {
      if (route().id !== caseId) return; // two cases side by side share one address
      addressed.current = rounded(time);
      replaceQuery({ t: addressed.current || null });
    }, STILL_MS);
    return () => clearTimeout(timer);
  }, [caseId, time]);
  useEffect(() => {
    const follow = () => {
      const asked = timeInAddress(caseId);
      if (!route().query.t || asked === addressed.current) return;
      addressed.current = asked;
      seek(asked);
    };
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, [caseId, seek]);
}
