// One zoomable timeline: a lane for each series, then events. A click seeks.
import {
  useCallback,
  useEffect,
  useLayoutEffect,
  useRef,
  useState,
} from "../vendor/preact-hooks.js";
import { html } from "../html.js";
import { clock, signed, words } from "../ui.js";
import { Lane, LaneLabel } from "./lanes.js";

/** @import { ComponentChildren, TargetedMouseEvent } from "preact" */
/** @import { Coverage, EventSpan, Stretch } from "#schema" */
/** @import { Series } from "./lanes.js" */
/** @import { Playback } from "./player.js" */

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];
const TICK_LABEL_PIXELS = 64; // holds "10:00:00"
const MOST_TICKS = 8;
const LEAST_SAMPLES_SHOWN = 8;

/** @type {Partial<Record<string, number>>} */
const ZOOM_KEYS = { "+": 0.5, "=": 0.5, "-": 2 };

/**
 * Returns round times whose labels fit side by side into `pixels`.
 * @param {Stretch} view
 * @param {number} pixels
 */
function ticksIn({ start, end }, pixels) {
  const span = end - start;
  const labelSeconds = (span * TICK_LABEL_PIXELS) / pixels;
  const leastStep = Math.max(labelSeconds, span / MOST_TICKS);
  const step = TICK_SECONDS.find((seconds) => seconds >= leastStep) ?? Math.ceil(leastStep);
  const ticks = Array.from({ length: MOST_TICKS }, (_, n) => (Math.ceil(start / step) + n) * step);
  return ticks.filter((tick) => tick + labelSeconds <= end);
}

/** @param {{ view: Stretch, onClick: (event: TargetedMouseEvent<HTMLDivElement>) => void }} props */
function Axis({ view, onClick }) {
  const element = useRef(/** @type {HTMLDivElement | null} */ (null));
  const [pixels, setPixels] = useState(TICK_LABEL_PIXELS);
  useLayoutEffect(() => {
    const watcher = new ResizeObserver(([{ contentRect }]) => setPixels(contentRect.width));
    if (element.current) watcher.observe(element.current);
    return () => watcher.disconnect();
  }, []);
  const ticks = ticksIn(view, pixels).map((tick) => {
    const left = `${(100 * (tick - view.start)) / (view.end - view.start)}%`;
    return html`<span style=${{ left }}>${clock(tick)}</span>`;
  });
  return html`<div class="axis" ref=${element} onClick=${onClick}>${ticks}</div>`;
}

/**
 * @param {object} props
 * @param {Coverage} props.coverage
 * @param {number[]} [props.times] The time of each sample in the lanes.
 * @param {Series[]} [props.lanes]
 * @param {EventSpan[]} props.events
 * @param {ComponentChildren} [props.source] Says whose the events are.
 * @param {Stretch[]} [props.unsure] Where the model cannot tell which event is under way.
 * @param {Playback} props.playback
 */
export function Timeline({
  coverage,
  times = [],
  lanes = [],
  events,
  source,
  unsure = [],
  playback,
}) {
  const { time, seek } = playback;
  const { duration_seconds: duration, sample_rate: rate } = coverage;
  const [view, setView] = useState({ start: 0, end: duration });
  const span = view.end - view.start;
  const show = useCallback(
    /** @type {(start: number, end: number) => void} */
    (start, end) => {
      const length = Math.min(duration, Math.max(end - start, LEAST_SAMPLES_SHOWN / rate));
      const from = Math.max(0, Math.min(start, duration - length));
      setView({ start: from, end: from + length });
    },
    [duration, rate],
  );
  /** @param {number} factor */
  const zoomBy = (factor) => show(time - (span * factor) / 2, time + (span * factor) / 2);
  // The view follows the playhead when that moves out of it.
  useEffect(() => {
    if (time < view.start || time > view.end) zoomBy(1);
    // eslint-disable-next-line react-hooks/exhaustive-deps -- a zoom may leave the playhead out
  }, [time]);

  /** @param {number} seconds */
  const offsetOf = (seconds) => `${(100 * (seconds - view.start)) / span}%`;
  /** @param {Stretch} stretch */
  const placed = ({ start, end }) => ({
    left: offsetOf(start),
    width: `${(100 * (end - start)) / span}%`,
  });
  /** @param {TargetedMouseEvent<HTMLDivElement>} event */
  const seekHere = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    seek(view.start + (span * (clientX - left)) / width);
  };
  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => {
    const step = (event.shiftKey ? 10 : 1) / rate;
    /** @type {Record<string, number>} */
    const moves = {
      ArrowLeft: time - step,
      ArrowRight: time + step,
      PageUp: time - span / 10,
      PageDown: time + span / 10,
      Home: 0,
      End: duration,
    };
    if (event.ctrlKey || event.metaKey || event.altKey) return; // the browser's zoom, or Back
    const factor = ZOOM_KEYS[event.key];
    if (event.key in moves) seek(Math.max(0, Math.min(duration, moves[event.key])));
    else if (factor) zoomBy(factor);
    else return;
    event.preventDefault();
  };

  const sample = Math.min(times.length - 1, Math.round(time * rate));
  const eventNames = [...new Set(events.map(({ event }) => event))];
  const gaps = [...coverage.out_of_body, ...coverage.missing].map(
    (gap) => html`<span class="gap" style=${placed(gap)}></span>`,
  );
  const trocar = coverage.through_trocar.map(
    (gap) => html`<span class="gap trocar" style=${placed(gap)}></span>`,
  );
  const charts = lanes.map((lane) => {
    const shading = lane.episodes?.map(
      (each) => html`<span class="episode" style=${placed(each)}></span>`,
    );
    return html`
      <div class="shaded" key=${lane.name}>
        ${shading}
        <${Lane} lane=${lane} times=${times} view=${view} onZoom=${show} onSeek=${seek} />
      </div>
    `;
  });
  const stripLabels = eventNames.map(
    (name) => html`<div class="strip" title=${words(name)}>${words(name)}</div>`,
  );
  const doubts = unsure.map((each) => html`<span class="unsure" style=${placed(each)}></span>`);
  const strips = eventNames.map((name) => {
    const spans = events
      .filter(({ event }) => event === name)
      .map((each) => html`<span style=${placed(each)}></span>`);
    return html`<div class="strip" onClick=${seekHere}>${spans}</div>`;
  });
  if (source) {
    stripLabels.unshift(html`<div class="strip source">${source}</div>`);
    strips.unshift(html`<div class="strip source" onClick=${seekHere}></div>`);
  }
  if (unsure.length) {
    const title = "The model cannot tell what happens here. An event above is only its best guess.";
    stripLabels.push(html`<div class="strip" title=${title}>Unsure</div>`);
    strips.push(html`<div class="strip" title=${title} onClick=${seekHere}>${doubts}</div>`);
  }
  const hint = lanes.length ? "Click to jump there, drag to zoom." : "Click to jump there.";
  const points = lanes.find((lane) => lane.reach);
  const scale =
    points?.reach &&
    "Each path shows the points that it wins or loses a minute, against this case's own average. " +
      `Its lane runs from ${signed(-points.reach, points.decimals)} at the bottom ` +
      `to ${signed(points.reach, points.decimals)} at the top.`;
  const keys = [
    { kind: "gap", text: "Outside the body, dark or missing: not counted", shown: gaps.length },
    { kind: "gap trocar", text: "Through a trocar: not counted", shown: trocar.length },
    { kind: "episode", text: "Episode", shown: lanes.some((lane) => lane.episodes?.length) },
  ]
    .filter(({ shown }) => shown)
    .map(({ kind, text }) => html`<span><span class=${kind}></span>${text}</span>`);
  return html`
    <div class="timeline-tools">
      <strong class="now">${clock(time)}</strong>
      <span class="quiet no-print">${hint}</span>
      <span class="actions">
        <button onClick=${() => zoomBy(0.5)}>Zoom in</button>
        <button onClick=${() => zoomBy(2)} disabled=${span >= duration}>Zoom out</button>
        <button onClick=${() => show(0, duration)} disabled=${span >= duration}>Whole case</button>
      </span>
    </div>
    <div class="timeline">
      <div class="labels">
        ${lanes.map((lane) => html`<${LaneLabel} lane=${lane} sample=${sample} />`)} ${stripLabels}
      </div>
      <div
        class="tracks"
        role="slider"
        tabindex=${0}
        aria-label="Time. Arrow keys move; plus and minus zoom."
        onKeyDown=${onKeyDown}
        aria-valuemin=${0}
        aria-valuemax=${Math.ceil(duration)}
        aria-valuenow=${Math.round(time)}
        aria-valuetext=${clock(time)}
      >
        ${gaps} ${trocar} ${charts} ${strips}
        <${Axis} view=${view} onClick=${seekHere} />
        <span class="playhead" style=${{ left: offsetOf(time) }}></span>
      </div>
    </div>
    ${scale && html`<p class="quiet">${scale}</p>`}
    ${keys.length > 0 && html`<p class="legend quiet">${keys}</p>`}
  `;
}
