// Marking events against the video, by keyboard or by button. Each change is saved at once.
import { useEffect, useRef, useState } from "../vendor/preact-hooks.js";
import { call, url, useApi } from "../api.js";
import { html } from "../html.js";
import { Card, clock, Problem, Waiting, words } from "../ui.js";
import { Timeline } from "./timeline.js";

/** @import { Coverage, EventSpan, Procedure } from "#schema" */
/** @import { Playback } from "./player.js" */

const KEYS = [..."123456789abcdefghijklmnopqrstuvwxyz"];

/**
 * Whether a key press is meant for a form field or for one of the browser's shortcuts.
 * @param {KeyboardEvent} press
 */
function isTaken({ target, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey) return true;
  if (!(target instanceof Element)) return false;
  return target.matches("input, select") && !target.closest(".scrub, .controls"); // the player's
}

/** @param {{ procedure: Procedure, coverage: Coverage, playback: Playback }} props */
export function Marking({ procedure, coverage, playback }) {
  const address = url(`/cases/${playback.caseId}/events`);
  const stored = useApi(address);
  const [edited, setEdited] = useState(/** @type {EventSpan[] | null} */ (null));
  // When each event started, for those whose end is not marked yet.
  const [open, setOpen] = useState(/** @type {Record<string, number>} */ ({}));
  const [error, setError] = useState(/** @type {string | null} */ (null));
  const saving = useRef(Promise.resolve());
  const events = edited ?? stored.data?.events;

  /** @param {EventSpan[]} changed */
  const save = (changed) => {
    setEdited(changed.toSorted((a, b) => a.start - b.start));
    // Each save replaces all the events, so it waits for the one before it.
    saving.current = saving.current
      .then(() => call("PUT", address, { events: changed }))
      .then(
        () => setError(null),
        (failure) => setError(`Not saved. ${failure.message}`),
      );
  };
  /** @param {string} event */
  const toggle = (event) => {
    if (!events) return;
    // The video's own clock is the more exact while it plays.
    const time = playback.video.current?.currentTime ?? playback.time;
    const { [event]: began, ...others } = open;
    if (began === undefined) {
      setOpen({ ...open, [event]: time });
      return;
    }
    setOpen(others);
    if (began === time) return;
    save([...events, { event, start: Math.min(began, time), end: Math.max(began, time) }]);
  };
  useEffect(() => {
    /** @param {KeyboardEvent} press */
    const onKey = (press) => {
      const event = procedure.events[KEYS.indexOf(press.key)];
      if (!event || isTaken(press)) return;
      press.preventDefault(); // or a digit would also choose the player's speed
      toggle(event);
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
  if (!events) return html`<${Waiting} error=${stored.error} />`;

  const growing = Object.entries(open).map(([event, start]) => ({
    event,
    start,
    end: Math.max(start, playback.time),
  }));
  const buttons = procedure.events.map(
    (event, index) => html`
      <button aria-pressed=${event in open} onClick=${() => toggle(event)}>
        ${KEYS[index] && html`<kbd>${KEYS[index]}</kbd>`} ${words(event)}
      </button>
    `,
  );
  const marked = events.map((each) => {
    const remove = () => save(events.filter((other) => other !== each));
    return html`
      <li>
        <button class="link" onClick=${() => playback.seek(each.start)}>
          ${clock(each.start)} to ${clock(each.end)}
        </button>
        <span class="grow">${words(each.event)}</span>
        <button class="link" onClick=${remove}>Remove</button>
      </li>
    `;
  });
  return html`
    <${Card} title="Mark events">
      <p class="quiet">
        Press an event's key where it starts, and again where it ends. Events may overlap.
      </p>
      <div class="actions wrap">${buttons}</div>
      <${Timeline} coverage=${coverage} events=${[...events, ...growing]} playback=${playback} />
      <${Problem} text=${error} />
      <ul class="plain">
        ${marked}
      </ul>
    <//>
  `;
}
