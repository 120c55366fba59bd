// Open surgery: the hands' paths stitch by stitch, and the metrics against the site's other cases.
import { useMemo } from "../vendor/preact-hooks.js";
import { html } from "../html.js";
import { Bar, Card, clock, percent, Table, Tag, words } from "../ui.js";
import { describeRank } from "./measures.js";

/** @import { AssessmentOut, BehaviourOut, MetricEffect, Sequences, Stretch } from "#schema" */
/** @import { Playback } from "./player.js" */

/** @typedef {number[]} Vector In two or three dimensions. */

const HANDS = [
  { hand: "left_hand", colour: "#0072b2" },
  { hand: "right_hand", colour: "#d55e00" },
];
const GEOMETRY = {
  "3d": "In 3D",
  "2d": "In 2D",
  head_mounted: "In 2D, from a head-mounted camera",
};
const MOST_STITCHES = 120;
const IMAGE_PLANE = [
  [1, 0],
  [0, 1],
];

/**
 * Returns "Travel, other hand" for "travel_non_dominant".
 * @param {string} name
 */
export function metricName(name) {
  return words(name)
    .replace(/ non dominant$/, ", other hand")
    .replace(/ dominant$/, ", dominant hand")
    .replace("Sparc", "SPARC");
}

/**
 * A value that rounds to zero gets a plus.
 * @param {number} value
 */
const signed = (value) => `${value <= -0.005 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

/** @type {(a: Vector, b: Vector) => number} */
const dot = (a, b) => a.reduce((sum, value, axis) => sum + value * b[axis], 0);

/** @type {(a: Vector, b: Vector, factor: number) => Vector} */
const addScaled = (a, b, factor) => a.map((value, axis) => value + factor * b[axis]);

/**
 * The two directions in which 3D points spread most, by power iteration.
 * @param {Vector[]} points
 */
function widestPlane(points) {
  const mean = points[0].map(
    (_, axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length,
  );
  let residuals = points.map((point) => addScaled(point, mean, -1));
  return [0, 1].map(() => {
    let direction = [0.8, 0.5, 0.33];
    for (let turn = 0; turn < 20; turn++) {
      const product = residuals.reduce(
        (sum, point) => addScaled(sum, point, dot(point, direction)),
        [0, 0, 0],
      );
      direction = product.map((value) => value / (Math.hypot(...product) || 1));
    }
    // With this direction taken out, the next round finds the second.
    residuals = residuals.map((point) => addScaled(point, direction, -dot(point, direction)));
    return direction;
  });
}

/**
 * Returns a function from a point to its "x y" in a square of 100, in which all `points` fit.
 * @param {Vector[]} points
 * @returns {(point: Vector) => string}
 */
function fitToSquare(points) {
  const axes = points[0].length === 3 ? widestPlane(points) : IMAGE_PLANE;
  const ranges = axes.map((axis) => {
    const positions = points.map((point) => dot(point, axis));
    const low = positions.reduce((a, b) => Math.min(a, b));
    const high = positions.reduce((a, b) => Math.max(a, b));
    return { axis, middle: (low + high) / 2, length: high - low };
  });
  const side = Math.max(...ranges.map(({ length }) => length)) || 1;
  return (point) =>
    ranges
      .map(({ axis, middle }) => (50 + (90 * (dot(point, axis) - middle)) / side).toFixed(1))
      .join(" ");
}

/**
 * SVG paths for each stitch and hand, all in one square so that their sizes compare.
 * @param {Sequences["tracks"]} tracks
 * @param {Stretch[]} cycles
 * @param {number} rate
 */
function drawStitches(tracks, cycles, rate) {
  /** @type {(cycle: Stretch, hand: string) => (Vector | null)[]} */
  const during = ({ start, end }, hand) =>
    tracks[hand].slice(Math.round(start * rate), Math.round(end * rate) + 1);
  const seen = cycles
    .flatMap((cycle) => HANDS.flatMap(({ hand }) => during(cycle, hand)))
    .filter((point) => point !== null);
  if (!seen.length) return [];
  const place = fitToSquare(seen);
  /**
   * The pen lifts wherever the hand was not seen.
   * @param {(Vector | null)[]} points
   */
  const line = (points) => {
    const steps = points.map((point, n) => {
      if (!point) return "";
      return (points[n - 1] ? "L" : "M") + place(point);
    });
    return steps.join("");
  };
  return cycles.map((cycle) =>
    HANDS.map(({ hand, colour }) => ({ hand, colour, d: line(during(cycle, hand)) })),
  );
}

/**
 * Says how the hands were tracked, and where the stitches came from.
 * @param {BehaviourOut} behaviour
 */
function describeTracking({ cycles, given, geometry, reprojection_error }) {
  let tracking = GEOMETRY[geometry];
  if (reprojection_error !== null) {
    tracking += `, the views agreeing to ${reprojection_error.toFixed(1)} px`;
  }
  if (!cycles.length) {
    return `${tracking}. No stitch was found, so the metrics are of the whole recording.`;
  }
  const origin = given.includes("cycles") ? "as given" : "found from the pulls of the thread";
  const text = `${tracking}. ${cycles.length} stitches, ${origin}.`;
  return cycles.length > MOST_STITCHES ? `${text} The first ${MOST_STITCHES} are drawn.` : text;
}

/** @param {{ behaviour: BehaviourOut }} props */
function HandsKey({ behaviour: { dominant_hand, given, seen } }) {
  const dominant = given.includes("dominant_hand") ? "Dominant, as given" : "Dominant";
  const entries = HANDS.map(({ hand, colour }) => {
    const text = `${words(hand)}, seen ${percent(seen[hand])} of the time`;
    const swatch = html`
      <svg viewBox="0 0 24 4" aria-hidden="true">
        <path class=${hand} d="M0 2H24" stroke=${colour} />
      </svg>
    `;
    const tag = hand === `${dominant_hand}_hand` && html`<${Tag} kind="good">${dominant}<//>`;
    return html`<span>${swatch}${text} ${tag}</span>`;
  });
  return html`<p class="key">${entries}</p>`;
}

/**
 * @param {object} props
 * @param {BehaviourOut} props.behaviour
 * @param {number} props.rate Samples a second.
 * @param {Sequences | undefined} props.sequences
 * @param {Playback} props.playback
 */
export function Stitches({ behaviour, rate, sequences, playback: { time, seek } }) {
  const { cycles } = behaviour;
  const drawn = useMemo(
    () => (sequences ? drawStitches(sequences.tracks, cycles.slice(0, MOST_STITCHES), rate) : []),
    [sequences, cycles, rate],
  );
  const buttons = drawn.map((lines, n) => {
    const { start, end } = cycles[n];
    const score = sequences?.paths.behaviour?.score[Math.round(start * rate)];
    const current = start <= time && time < end ? "true" : undefined;
    const paths = lines.map(
      ({ hand, colour, d }) => html`<path class=${hand} d=${d} stroke=${colour} />`,
    );
    return html`
      <button onClick=${() => seek(start)} aria-current=${current}>
        <svg viewBox="0 0 100 100" aria-hidden="true">${paths}</svg>
        <strong>Stitch ${n + 1}${score != null && `: ${score.toFixed(1)}`}</strong>
        <span class="quiet">${Math.round(end - start)} s, from ${clock(start)}</span>
      </button>
    `;
  });
  return html`
    <${Card} title="The hands, stitch by stitch">
      <${HandsKey} behaviour=${behaviour} />
      <div class="stitches">${buttons}</div>
      <p class="quiet">${describeTracking(behaviour)}</p>
    <//>
  `;
}

/** @param {{ measure: AssessmentOut["measures"][string] }} props */
function Rank({ measure }) {
  const { percentile } = measure;
  if (percentile === null) return html`<span class="quiet">Not ranked</span>`;
  return html`
    <${Bar} share=${percentile / 100} />
    <span class="quiet">${describeRank(measure)}</span>
  `;
}

/** @param {{ metric: MetricEffect | undefined }} props */
function EffectCells({ metric }) {
  if (!metric) return html`<td colspan=${3} class="quiet">Not in the score</td>`;
  return html`
    <td><strong>${signed(metric.effect)}</strong></td>
    <td>${percent(metric.share)}</td>
    <td>${signed(metric.correlation)}</td>
  `;
}

/** @param {{ measures: AssessmentOut["measures"], behaviour: BehaviourOut }} props */
export function Metrics({ measures, behaviour: { metrics, baseline } }) {
  const shown = Object.entries(measures).filter(([name]) => name !== "duration");
  if (!shown.length) return null;
  const scored = baseline !== null;
  const head = ["Metric", "This case", "Among the site's other cases"];
  if (scored) head.push("Points", "Share of the model", "Correlation with ratings");
  const explanation =
    scored &&
    html`
      <p>
        The score starts from the mean rating, <strong>${baseline.toFixed(2)}</strong>, and each
        metric adds points or takes them.
      </p>
    `;
  const rows = shown.map(
    ([name, measure]) => html`
      <tr>
        <td>${metricName(name)}</td>
        <td>
          <strong>${Number(measure.value.toPrecision(3))}</strong>
          <span class="quiet">${measure.unit}</span>
        </td>
        <td><${Rank} measure=${measure} /></td>
        ${scored && html`<${EffectCells} metric=${metrics[name]} />`}
      </tr>
    `,
  );
  return html`
    <${Card} title="Behaviour metrics">
      ${explanation}
      <${Table} label="Behaviour metrics" head=${head}>${rows}<//>
    <//>
  `;
}
