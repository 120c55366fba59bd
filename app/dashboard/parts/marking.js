// Marking events against the video, by keyboard or by button. Each change is saved at once.
import { useEffect, useRef, useState } from "../vendor/preact-hooks.js";
import { call, url, useApi } from "../api.js";
import { Card, clock, html, Problem, Waiting, words } from "../ui.js";
import { Timeline } from "./timeline.js";

const KEYS = "123456789abcdefghijklmnopqrstuvwxyz";

export function Marking({ procedure, coverage, playback }) {
  const address = url(`/cases/${playback.caseId}/events`);
  const stored = useApi(address);
  const [edited, setEdited] = useState(null);
  const [open, setOpen] = useState({});
  const [error, setError] = useState(null);
  const saving = useRef(Promise.resolve());
  const events = edited ?? stored.data?.events;

  const save = (changed) => {
    setEdited(changed.toSorted((a, b) => a.start - b.start));
    const put = () => call("PUT", address, { events: changed });
    saving.current = saving.current.then(put).then(() => setError(null), (failure) => setError(`Not saved. ${failure.message}`));
  };
  const toggle = (event) => {
    const time = playback.video.current?.currentTime ?? playback.time;
    const { [event]: began, ...others } = open;
    setOpen(began === undefined ? { ...open, [event]: time } : others);
    if (began !== undefined && began !== time) save([...events, { event, start: Math.min(began, time), end: Math.max(began, time) }]);
  };
  useEffect(() => {
    const onKey = ({ key, target, ctrlKey, metaKey, altKey }) => {
      const event = key.length === 1 && procedure.events[KEYS.indexOf(key)];
      if (event && events && !(ctrlKey || metaKey || altKey) && !target.matches("input, select")) toggle(event);
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
  if (!events) return html`<${Waiting} error=${stored.error} />`;

  const growing = Object.entries(open).map(([event, start]) => ({ event, start, end: Math.max(start, playback.time) }));
  return html`<${Card} title="Mark events">
    <p class="quiet">Press an event's key where it starts, and again where it ends. Events may overlap.</p>
    <div class="actions wrap">
      ${procedure.events.map((event, index) => html`<button aria-pressed=${event in open} onClick=${() => toggle(event)}>
        ${KEYS[index] && html`<kbd>${KEYS[index]}</kbd>`} ${words(event)}</button>`)}
    </div>
    <${Timeline} coverage=${coverage} events=${[...events, ...growing]} playback=${playback} />
    <${Problem} text=${error} />
    <ul class="plain">
      ${events.map((each) => html`<li>
        <button class="link" onClick=${() => playback.seek(each.start)}>${clock(each.start)} to ${clock(each.end)}</button>
        <span class="grow">${words(each.event)}</span>
        <button class="link" onClick=${() => save(events.filter((other) => other !== each))}>Remove</button>
      </li>`)}
    </ul>
  </${Card}>`;
}
