// One zoomable timeline: a lane for each series, then events. A click seeks.
import { useEffect, useState } from "../vendor/preact-hooks.js";
import { clock, html, PATHS, words } from "../ui.js";
import { useChart } from "./chart.js";

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];
const SNAP_PIXELS = 3;

/** A path's weighted score is scaled by the number of samples, so its mean is the path's score. Stitches count equally, so theirs is shown plain. */
export function lanesOf(sequences) {
  const counted = sequences.usable.filter(Boolean).length;
  const paths = Object.entries(sequences.paths).sort(([, a], [, b]) => b.share - a.share);
  return [
    ...paths.map(([name, { score, weight, weighted }]) => ({
      name: `${words(name)} path`,
      colour: PATHS[name].colour,
      values: weighted.map((value, index) => (!sequences.usable[index] ? null : name === "behaviour" ? (weight[index] > 1e-20 ? score[index] : null) : value * counted)),
      decimals: 1,
      // A weighted score can pass the top of the scale, so its two factors are shown instead.
      reading: name === "behaviour" ? null : (index) => `${score[index].toFixed(1)}, weight ${(weight[index] * counted).toFixed(1)}`,
    })),
    { name: "Field clearness", colour: "#3e4c59", values: sequences.clearness, decimals: 2 },
    { name: "Tool motion", colour: "#3e4c59", values: paths.length ? [] : sequences.tool_motion, decimals: 3 },
  ].filter(({ values }) => values.some((value) => value !== null));
}

function Lane({ lane, times, range, onZoom, onSeek }) {
  const [element, chart] = useChart(() => {
    const zoom = (plot) => {
      const { left, width } = plot.select;
      if (width > 5) onZoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
      plot.setSelect({ width: 0, height: 0 }, false);
    };
    const leastSpan = 20 / 10 ** lane.decimals; // or a flat line's noise would fill the lane
    const spanning = (_, low, high) => {
      const padding = Math.max(0, leastSpan - (high - low)) / 2;
      return [low - padding, high + padding];
    };
    const options = {
      height: 58,
      padding: [6, 0, 6, 0],
      axes: [{ show: false }, { show: false }],
      scales: { x: { time: false }, y: { range: spanning } },
      cursor: { y: false, drag: { setScale: false, dist: 5 }, bind: { dblclick: () => null } },
      series: [{}, { stroke: lane.colour, width: 1.4, points: { show: false } }],
      hooks: { setSelect: [zoom] },
    };
    return [options, [times, lane.values]];
  }, [lane]);
  useEffect(() => chart.current.setScale("x", { min: range[0], max: range[1] }), [lane, ...range]);

  // Many samples share a pixel, so a click goes to the lowest one near it.
  const seekToDip = ({ clientX }) => {
    const plot = chart.current;
    const x = clientX - plot.over.getBoundingClientRect().left;
    let [lowest, last] = [plot.posToIdx(x - SNAP_PIXELS), plot.posToIdx(x + SNAP_PIXELS)];
    for (let index = lowest; index <= last; index++) {
      if ((lane.values[index] ?? Infinity) < (lane.values[lowest] ?? Infinity)) lowest = index;
    }
    onSeek(times[lowest]);
  };
  return html`<div class="lane" data-lane=${lane.name} ref=${element} onClick=${seekToDip}></div>`;
}

export function Timeline({ coverage, times = [], lanes = [], events, playback: { time, seek } }) {
  const duration = coverage.duration_seconds;
  const [range, setRange] = useState([0, duration]);
  const span = range[1] - range[0];
  const show = (start, end) => {
    const length = Math.min(duration, Math.max(end - start, 8 / coverage.sample_rate));
    const from = Math.max(0, Math.min(start, duration - length));
    setRange([from, from + length]);
  };
  const zoomBy = (factor) => show(time - (span * factor) / 2, time + (span * factor) / 2);
  useEffect(() => void ((time < range[0] || time > range[1]) && zoomBy(1)), [time]);

  const at = (seconds) => `${(100 * (seconds - range[0])) / span}%`;
  const placed = ({ start, end }) => ({ left: at(start), width: `${(100 * (end - start)) / span}%` });
  const seekHere = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    seek(range[0] + (span * (clientX - left)) / width);
  };
  const onKeyDown = (event) => {
    const step = (event.shiftKey ? 10 : 1) / coverage.sample_rate;
    const moves = { ArrowLeft: time - step, ArrowRight: time + step, PageUp: time - span / 10, PageDown: time + span / 10, Home: 0, End: duration };
    const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    if (event.key in moves) seek(Math.max(0, Math.min(duration, moves[event.key])));
    else if (factor) zoomBy(factor);
    else return;
    event.preventDefault();
  };

  const step = TICK_SECONDS.find((seconds) => span / seconds <= 7) ?? 28800;
  const ticks = Array.from({ length: 8 }, (_, n) => (Math.ceil(range[0] / step) + n) * step).filter((tick) => tick < range[1] - span / 14);
  const sample = Math.min(times.length - 1, Math.round(time * coverage.sample_rate));
  const names = [...new Set(events.map(({ event }) => event))];
  return html`<div class="timeline-tools">
      <strong class="now">${clock(time)}</strong>
      <span class="quiet no-print">Click to jump there${lanes.length ? ", drag to zoom" : ""}. Grey stretches do not count.</span>
      <span class="actions">
        <button onClick=${() => zoomBy(0.5)}>Zoom in</button>
        <button onClick=${() => zoomBy(2)} disabled=${span >= duration}>Zoom out</button>
        <button onClick=${() => show(0, duration)} disabled=${span >= duration}>Whole case</button>
      </span>
    </div>
    <div class="timeline">
      <div class="labels">
        ${lanes.map(({ name, colour, values, decimals, reading }) => html`<div class="lane" style=${{ borderLeftColor: colour }}>
          ${name}<strong>${values[sample] == null ? "–" : (reading?.(sample) ?? values[sample].toFixed(decimals))}</strong></div>`)}
        ${names.map((name) => html`<div class="strip" title=${words(name)}>${words(name)}</div>`)}
      </div>
      <div class="tracks" role="slider" tabindex="0" aria-label="Time. Arrow keys move; plus and minus zoom." onKeyDown=${onKeyDown}
        aria-valuemin="0" aria-valuemax=${Math.ceil(duration)} aria-valuenow=${Math.round(time)} aria-valuetext=${clock(time)}>
        ${[...coverage.out_of_body, ...coverage.missing].map((gap) => html`<span class="gap" style=${placed(gap)}></span>`)}
        ${lanes.map((lane) => html`<${Lane} key=${lane.name} lane=${lane} times=${times} range=${range} onZoom=${show} onSeek=${seek} />`)}
        ${names.map((name) => html`<div class="strip" onClick=${seekHere}>
          ${events.filter(({ event }) => event === name).map((each) => html`<span style=${placed(each)}></span>`)}</div>`)}
        <div class="axis" onClick=${seekHere}>${ticks.map((tick) => html`<span style=${{ left: at(tick) }}>${clock(tick)}</span>`)}</div>
        <span class="playhead" style=${{ left: at(time) }}></span>
      </div>
    </div>`;
}
