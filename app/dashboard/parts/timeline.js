// One zoomable timeline: a lane for each series, then events. A click seeks.
import { useCallback, useEffect, useMemo, useState } from "../vendor/preact-hooks.js";
import { html } from "../html.js";
import { clock, PATHS, signed, words } from "../ui.js";
import { useChart } from "./chart.js";

/** @import { ComponentChildren, TargetedMouseEvent } from "preact" */
/** @import Plot from "uplot" */
/** @import { Coverage, Episode, EventSpan, PathSequences, Sequences, Stretch } from "#schema" */
/** @import { Drawing } from "./chart.js" */
/** @import { Playback } from "./player.js" */

/**
 * @typedef {object} Series What one lane shows.
 * @property {string} name
 * @property {string} colour
 * @property {(number | null)[]} values One for each sample; null where it does not count.
 * @property {number} decimals
 * @property {number} [reach] Marks a series of points won and lost, drawn from minus this to plus.
 * @property {number} [leastTop] Marks a series that rises from 0, and whose peaks matter.
 * @property {Stretch[]} [episodes] Shaded behind the line.
 */

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];
const SNAP_PIXELS = 3;
const LEAST_DRAG_PIXELS = 5;
const LEAST_SAMPLES_SHOWN = 8;
const FLAT_SHARE = 0.02; // of the lanes' scale: a path that never reaches this is not drawn
const SLATE = "#3e4c59";
const CRIMSON = "#a61b1b";

/** @type {Partial<Record<string, number>>} */
const ZOOM_KEYS = { "+": 0.5, "=": 0.5, "-": 2 };

/**
 * Returns the GRS points that each sample wins or loses a minute, against the path's own average.
 * @param {PathSequences} path
 * @param {number} samplesAMinute
 */
function pointsOf({ share, score, weight, weighted }, samplesAMinute) {
  const average = weighted.reduce((sum, value) => sum + value, 0);
  return score.map((value, n) =>
    value === null ? null : share * weight[n] * (value - average) * samplesAMinute,
  );
}

/**
 * Returns a lane for each path that wins or loses any points, the one that counts most first.
 * They share one scale, so that a path that hardly matters looks flat.
 * @param {Sequences} sequences
 * @returns {Series[]}
 */
function pathLanes({ paths, time }) {
  const samplesAMinute = 60 / (time[1] - time[0]);
  const lanes = Object.entries(paths)
    .sort(([, a], [, b]) => b.share - a.share)
    .map(([name, path]) => {
      const values = pointsOf(path, samplesAMinute);
      const greatest = values.reduce(
        (/** @type {number} */ most, value) => Math.max(most, Math.abs(value ?? 0)),
        0,
      );
      return { name: `${words(name)} path`, colour: PATHS[name].colour, values, greatest };
    });
  const reach = Math.max(...lanes.map((lane) => lane.greatest));
  const decimals = Math.max(0, Math.min(4, 1 - Math.floor(Math.log10(reach))));
  return lanes
    .filter(({ greatest }) => greatest > Math.max(reach * FLAT_SHARE, 1e-6))
    .map((lane) => ({ ...lane, reach, decimals }));
}

/**
 * Returns the lanes that have anything to show.
 * @param {Sequences} sequences
 * @param {Episode[]} episodes
 */
export function lanesOf(sequences, episodes) {
  const { clearness, tool_motion, blood, smoke } = sequences;
  const lanes = pathLanes(sequences);
  const scored = lanes.length > 0;
  lanes.push({ name: "Field clearness", colour: SLATE, values: clearness, decimals: 2 });
  /** @type {(kind: Episode["kind"], values: Sequences["blood"]) => Omit<Series, "colour">} */
  const obscuring = (kind, values) => ({
    name: words(kind),
    values: values ?? [],
    decimals: 2,
    episodes: episodes.filter((episode) => episode.kind === kind),
  });
  lanes.push({ ...obscuring("blood", blood), colour: CRIMSON, leastTop: 0.1 });
  lanes.push({ ...obscuring("smoke", smoke), colour: SLATE, leastTop: 0.4 });
  if (!scored) lanes.push({ name: "Tool motion", colour: SLATE, values: tool_motion, decimals: 3 });
  return lanes.filter(({ values }) => values.some((value) => value !== null));
}

/**
 * @param {Series} lane
 * @param {number[]} times
 * @param {(start: number, end: number) => void} onZoom
 * @returns {Drawing}
 */
function drawLane(lane, times, onZoom) {
  /** @param {Plot} plot */
  const zoomToSelection = (plot) => {
    const { left, width } = plot.select;
    if (width > LEAST_DRAG_PIXELS)
      onZoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  };
  const leastSpan = 20 / 10 ** lane.decimals; // or a flat line's noise would fill the lane
  /** @type {Plot.Range.Function} */
  const range = (_, low, high) => {
    if (lane.reach) return [-lane.reach, lane.reach];
    if (lane.leastTop) return [0, Math.max(high, lane.leastTop)];
    const padding = Math.max(0, leastSpan - (high - low)) / 2;
    return [low - padding, high + padding];
  };
  const fill = lane.reach ? `${lane.colour}55` : undefined; // from the line to zero
  return {
    options: {
      height: 58,
      padding: [6, 0, 6, 0],
      axes: [{ show: false }, { show: false }],
      scales: { x: { time: false }, y: { range } },
      // The timeline zooms all lanes together, so uPlot's own zoom and reset are off.
      cursor: {
        y: false,
        drag: { setScale: false, dist: LEAST_DRAG_PIXELS },
        bind: { dblclick: () => null },
      },
      series: [{}, { stroke: lane.colour, width: 1.4, points: { show: false }, fill }],
      hooks: { setSelect: [zoomToSelection] },
    },
    data: [times, lane.values],
  };
}

/**
 * @param {object} props
 * @param {Series} props.lane
 * @param {number[]} props.times
 * @param {Stretch} props.view
 * @param {(start: number, end: number) => void} props.onZoom
 * @param {(seconds: number) => void} props.onSeek
 */
function Lane({ lane, times, view: { start, end }, onZoom, onSeek }) {
  const drawing = useMemo(() => drawLane(lane, times, onZoom), [lane, times, onZoom]);
  const { element, chart } = useChart(drawing);
  useEffect(
    () => chart.current?.setScale("x", { min: start, max: end }),
    [chart, drawing, start, end],
  );

  /**
   * Many samples share a pixel, so a click goes to the dip near it, or to the peak.
   * @param {MouseEvent} event
   */
  const seekToExtreme = ({ clientX }) => {
    const plot = chart.current;
    if (!plot) return;
    const x = clientX - plot.over.getBoundingClientRect().left;
    const first = plot.posToIdx(x - SNAP_PIXELS);
    const last = plot.posToIdx(x + SNAP_PIXELS);
    /** @param {number} index */
    const height = (index) => {
      const value = lane.values[index];
      if (value == null) return Infinity;
      return lane.leastTop ? -value : value;
    };
    let lowest = first;
    for (let index = first; index <= last; index++) {
      if (height(index) < height(lowest)) lowest = index;
    }
    onSeek(times[lowest]);
  };
  return html`<div
    class="lane"
    data-lane=${lane.name}
    ref=${element}
    onClick=${seekToExtreme}
  ></div>`;
}

/** @param {{ lane: Series, sample: number }} props */
function LaneLabel({ lane: { name, colour, values, decimals, reach }, sample }) {
  const value = values[sample];
  let text = "–";
  if (value != null) text = reach ? signed(value, decimals) : value.toFixed(decimals);
  return html`
    <div class="lane" style=${{ borderLeftColor: colour }}>${name}<strong>${text}</strong></div>
  `;
}

/**
 * Returns up to eight round times, leaving room for the last one's label.
 * @param {Stretch} view
 */
function ticksIn({ start, end }) {
  const span = end - start;
  const step = TICK_SECONDS.find((seconds) => span / seconds <= 7) ?? 28800;
  const ticks = Array.from({ length: 8 }, (_, n) => (Math.ceil(start / step) + n) * step);
  return ticks.filter((tick) => tick < end - span / 14);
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
  const ticks = ticksIn(view).map(
    (tick) => html`<span style=${{ left: offsetOf(tick) }}>${clock(tick)}</span>`,
  );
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
        <div class="axis" onClick=${seekHere}>${ticks}</div>
        <span class="playhead" style=${{ left: offsetOf(time) }}></span>
      </div>
    </div>
    ${scale && html`<p class="quiet">${scale}</p>`}
    ${keys.length > 0 && html`<p class="legend quiet">${keys}</p>`}
  `;
}
