// The timeline's lanes: which series a case has, and the chart of each.
import { useEffect, useMemo } from "../vendor/preact-hooks.js";
import { html } from "../html.js";
import { PATHS, signed, words } from "../ui.js";
import { useChart } from "./chart.js";

/** @import Plot from "uplot" */
/** @import { Episode, PathSequences, Sequences, Stretch } from "#schema" */
/** @import { Drawing } from "./chart.js" */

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

const SNAP_PIXELS = 3;
const LEAST_DRAG_PIXELS = 5;
const FLAT_SHARE = 0.02; // of the lanes' scale: a path that never reaches this is not drawn
const SLATE = "#3e4c59";
const CRIMSON = "#a61b1b";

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
export function Lane({ lane, times, view: { start, end }, onZoom, onSeek }) {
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
export function LaneLabel({ lane: { name, colour, values, decimals, reach }, sample }) {
  const value = values[sample];
  let text = "–";
  if (value != null) text = reach ? signed(value, decimals) : value.toFixed(decimals);
  return html`
    <div class="lane" style=${{ borderLeftColor: colour }}>${name}<strong>${text}</strong></div>
  `;
}
