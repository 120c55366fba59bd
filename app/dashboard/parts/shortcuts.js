// The keys that mark events.
import { useLayoutEffect } from "../vendor/preact-hooks.js";

/** The key of each of a procedure's events, in their order. */
export const EVENT_KEYS = [..."123456789abcdefghijklmnopqrstuvwxyz"];

const TAKES_TEXT = "textarea, input:not([type=radio], [type=checkbox], [type=range], [type=file])";

/**
 * Whether a key press is meant for a text field or for one of the browser's shortcuts.
 * @param {KeyboardEvent} press
 */
function isTaken({ target, ctrlKey, metaKey, altKey }) {
  return ctrlKey || metaKey || altKey || (target instanceof Element && target.matches(TAKES_TEXT));
}

/**
 * Calls `onPress` once for each press of an event's key, wherever on the page the focus is.
 * @param {string[]} events
 * @param {(event: string) => void} onPress
 */
export function useEventKeys(events, onPress) {
  // A plain effect runs only after painting, and a quick second key would meet the old `onPress`.
  useLayoutEffect(() => {
    /** @param {KeyboardEvent} press */
    const onKey = (press) => {
      const event = events[EVENT_KEYS.indexOf(press.key.toLowerCase())];
      if (!event || isTaken(press)) return;
      press.preventDefault(); // or a digit would also choose the player's speed
      if (!press.repeat) onPress(event);
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}
