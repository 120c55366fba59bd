// Marking events against the video, by keyboard or by button. Each change is saved at once.
import { useEffect, useLayoutEffect, useState } from "../vendor/preact-hooks.js";
import { may, session } from "../api.js";
import { html } from "../html.js";
import { Card, clock, Tag, useLeaveWarning, Waiting, words } from "../ui.js";
import { useLabels } from "./labels.js";
import { watch } from "./measures.js";
import { Player } from "./player.js";
import { EVENT_KEYS, useEventKeys } from "./shortcuts.js";
import { Timeline } from "./timeline.js";

/** @import { Coverage, EventSpan, ListedLabel, Procedure } from "#schema" */
/** @import { Change } from "./labels.js" */
/** @import { Playback } from "./player.js" */

const HINT_MS = 4000;

/** @param {EventSpan} span */
const stretchOf = ({ start, end }) => `${clock(start)} to ${clock(end)}`;

/**
 * The events that have been started and not yet ended. The video's end ends them all.
 * @param {Playback} playback
 * @param {number} duration
 * @param {(span: EventSpan) => void} onEnded
 */
function useOpenEvents(playback, duration, onEnded) {
  const [starts, setStarts] = useState(() => /** @type {Map<string, number>} */ (new Map()));
  // Says why a key press marked nothing.
  const [hint, setHint] = useState(/** @type {string | null} */ (null));
  useEffect(() => {
    const timer = setTimeout(() => setHint(null), HINT_MS);
    return () => clearTimeout(timer);
  }, [hint]);
  useLayoutEffect(() => {
    if (playback.time < duration || !starts.size) return;
    setStarts(new Map());
    for (const [event, start] of starts) onEnded({ event, start, end: duration });
  }, [playback.time, duration, starts, onEnded]);

  /** @param {string} event */
  const toggle = (event) => {
    const time = Math.min(playback.now(), duration);
    const began = starts.get(event);
    setHint(null);
    if (began === undefined) {
      if (Math.max(time, playback.time) >= duration) {
        setHint("The video has ended, so no event can start here.");
      } else {
        setStarts(new Map(starts).set(event, time));
      }
      return;
    }
    setStarts(new Map([...starts].filter(([other]) => other !== event)));
    if (began === time) setHint(`${words(event)} was not marked: it ended where it started.`);
    else onEnded({ event, start: Math.min(began, time), end: Math.max(began, time) });
  };
  return { starts, hint, toggle };
}

/**
 * Tells of failed saves at the foot of the window, so that no scrolling can hide them.
 * @param {{ unsaved: Change[], onDiscard: (refused: Change) => void }} props
 */
function FailedSaves({ unsaved, onDiscard }) {
  const waiting = unsaved.filter(({ state }) => state === "sending");
  const refusals = unsaved
    .filter(({ state }) => state === "refused")
    .map((change) => {
      const { method, label, failure } = change;
      return html`
        <p class="notice bad" role="alert">
          ${words(label.event)}, ${stretchOf(label)}, was not
          ${method === "PUT" ? "saved" : "removed"}. ${failure}
          <button onClick=${() => onDiscard(change)}>Dismiss</button>
        </p>
      `;
    });
  const count = waiting.length === 1 ? "1 change is" : `${waiting.length} changes are`;
  const delay =
    waiting[0]?.failure &&
    html`
      <p class="notice bad" role="alert">
        ${count} not saved yet. ${waiting[0].failure} Keep this page open: it is trying again.
      </p>
    `;
  return html`<div class="failed-saves">${refusals} ${delay}</div>`;
}

/**
 * @param {object} props
 * @param {ListedLabel} props.label
 * @param {Change | undefined} props.change Its change, while that is not saved.
 * @param {Playback} props.playback
 * @param {() => void} props.onRemove
 */
function MarkedEvent({ label, change, playback, onRemove }) {
  const { event, start, author, past_the_end } = label;
  const isOwn = author === session.user?.name;
  /** @param {MouseEvent} click */
  const remove = (click) => {
    if (click.detail > 1) return; // a double click would also remove the row that moves up
    const question = `Remove ${words(event)}, which ${author ?? "someone else"} marked?`;
    if (isOwn || confirm(question)) onRemove();
  };
  const mayRemove = isOwn || author === null || may();
  return html`
    <li>
      <button class="link" onClick=${() => watch(playback, start)}>${stretchOf(label)}</button>
      <span class="grow">
        ${words(event)} <span class="quiet">${author}</span>
        ${change?.state === "sending" && html`<${Tag} kind="warn">Not saved yet<//>`}
        ${past_the_end && html`<${Tag} kind="bad">Ends after the video<//>`}
      </span>
      ${mayRemove && html`<button class="link" onClick=${remove}>Remove</button>`}
    </li>
  `;
}

/** @param {{ procedure: Procedure, coverage: Coverage, playback: Playback }} props */
export function MarkingPlayer({ procedure: { events }, coverage, playback }) {
  const { labels, loaded, error, unsaved, add, remove, discard } = useLabels(playback.caseId);
  const { starts, hint, toggle } = useOpenEvents(playback, coverage.duration_seconds, add);
  useEventKeys(events, toggle);
  useLeaveWarning(starts.size > 0 || unsaved.length > 0);

  const growing = [...starts].map(([event, start]) => ({
    event,
    start: Math.min(start, playback.time),
    end: Math.max(start, playback.time),
  }));
  const opened = [...starts].map(
    ([event, start]) => html`<span>${words(event)}: open since ${clock(start)}</span>`,
  );
  /** @param {KeyboardEvent} press */
  const ignoreHeldEnter = (press) =>
    press.repeat && press.key === "Enter" && press.preventDefault();
  const buttons = events.map(
    (event, index) => html`
      <button aria-pressed=${starts.has(event)} onClick=${() => toggle(event)}>
        ${EVENT_KEYS[index] && html`<kbd>${EVENT_KEYS[index]}</kbd>`} ${words(event)}
      </button>
    `,
  );
  const marked = labels.map(
    (label) => html`
      <${MarkedEvent}
        key=${label.id}
        label=${label}
        change=${unsaved.find((change) => change.label.id === label.id)}
        playback=${playback}
        onRemove=${() => remove(label)}
      />
    `,
  );
  const mistimed = html`
    <p class="notice warn">
      No model learns from this case's events while one of them ends after the video.
    </p>
  `;
  return html`
    <${Player} playback=${playback} coverage=${coverage}>
      <div class="open-events" role="status">${opened} ${hint && html`<span>${hint}</span>`}</div>
      <${FailedSaves} unsaved=${unsaved} onDiscard=${discard} />
    <//>
    <${Card} title="Mark events" kind="marking">
      <div class="actions wrap" onKeyDown=${ignoreHeldEnter}>${buttons}</div>
      <p class="quiet">
        Press an event's key where it starts, and again where it ends. Events may overlap.
      </p>
      <${Timeline} coverage=${coverage} events=${[...labels, ...growing]} playback=${playback} />
      ${labels.some((label) => label.past_the_end) && mistimed}
      <ul class="plain">
        ${marked}
      </ul>
      ${!loaded && html`<${Waiting} error=${error} />`}
    <//>
  `;
}
