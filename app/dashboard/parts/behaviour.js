// Open surgery: the hands' paths stitch by stitch, and the metrics against the site's other cases.
import { useMemo } from "../vendor/preact-hooks.js";
import { Bar, Card, clock, html, percent, Table, Tag, words } from "../ui.js";

const HANDS = { left_hand: "#0072b2", right_hand: "#d55e00" };
const GEOMETRY = { "3d": "In 3D", "2d": "In 2D", head_mounted: "In 2D, from a head-mounted camera" };
const MOST_STITCHES = 120;

export const metricName = (name) => words(name).replace(/ (non )?dominant$/, (_, non) => `, ${non ? "other" : "dominant"} hand`).replace("Sparc", "SPARC");
export const signed = (value) => `${value <= -0.005 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const dot = (a, b) => a.reduce((sum, value, axis) => sum + value * b[axis], 0);
const less = (a, b, times = 1) => a.map((value, axis) => value - times * b[axis]);

/** The two directions in which 3D points spread most, by power iteration. */
function widestPlane(points) {
  const middle = points[0].map((_, axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
  let rest = points.map((point) => less(point, middle));
  return [0, 1].map(() => {
    let direction = [0.8, 0.5, 0.33];
    for (let turn = 0; turn < 20; turn++) {
      const pulled = rest.reduce((sum, point) => less(sum, point, -dot(point, direction)), [0, 0, 0]);
      direction = pulled.map((value) => value / (Math.hypot(...pulled) || 1));
    }
    rest = rest.map((point) => less(point, direction, dot(point, direction)));
    return direction;
  });
}

/** SVG paths for each stitch and hand, all in one square so that their sizes compare. */
function drawStitches(tracks, cycles, rate) {
  const during = ({ start, end }, hand) => tracks[hand].slice(Math.round(start * rate), Math.round(end * rate) + 1);
  const all = cycles.flatMap((cycle) => Object.keys(HANDS).flatMap((hand) => during(cycle, hand))).filter(Boolean);
  if (!all.length) return [];
  const axes = all[0].length === 3 ? widestPlane(all) : [[1, 0], [0, 1]];
  const ranges = axes.map((axis) => all.reduce(([low, high], point) => [Math.min(low, dot(point, axis)), Math.max(high, dot(point, axis))], [Infinity, -Infinity]));
  const side = Math.max(...ranges.map(([low, high]) => high - low)) || 1;
  const place = (point) => axes.map((axis, n) => (50 + (90 * (dot(point, axis) - (ranges[n][0] + ranges[n][1]) / 2)) / side).toFixed(1)).join(" ");
  const line = (points) => points.map((point, n) => (point ? `${points[n - 1] ? "L" : "M"}${place(point)}` : "")).join("");
  return cycles.map((cycle) => Object.keys(HANDS).map((hand) => [hand, line(during(cycle, hand))]));
}

export function Stitches({ assessment: { behaviour, coverage }, sequences, playback: { time, seek } }) {
  const { cycles, dominant_hand, given, seen, geometry, reprojection_error } = behaviour;
  const shown = cycles.slice(0, MOST_STITCHES);
  const drawn = useMemo(() => (sequences ? drawStitches(sequences.tracks, shown, coverage.sample_rate) : []), [sequences]);
  const scoreAt = (seconds) => sequences.paths.behaviour?.score[Math.round(seconds * coverage.sample_rate)];
  return html`<${Card} title="The hands, stitch by stitch">
    <p class="key">${Object.entries(HANDS).map(([hand, colour]) => html`<span>
      <svg viewBox="0 0 24 4" aria-hidden="true"><path class=${hand} d="M0 2H24" stroke=${colour} /></svg>
      ${words(hand)}, seen ${percent(seen[hand])} of the time ${hand === `${dominant_hand}_hand` && html`<${Tag} kind="good">Dominant${given.includes("dominant_hand") && ", as given"}</${Tag}>`}</span>`)}</p>
    <div class="stitches">${drawn.map((lines, n) => {
      const { start, end } = shown[n];
      return html`<button onClick=${() => seek(start)} aria-current=${start <= time && time < end ? "true" : null}>
        <svg viewBox="0 0 100 100" aria-hidden="true">${lines.map(([hand, d]) => html`<path class=${hand} d=${d} stroke=${HANDS[hand]} />`)}</svg>
        <strong>Stitch ${n + 1}${scoreAt(start) != null && `: ${scoreAt(start).toFixed(1)}`}</strong>
        <span class="quiet">${Math.round(end - start)} s, from ${clock(start)}</span>
      </button>`;
    })}</div>
    <p class="quiet">${GEOMETRY[geometry]}${reprojection_error != null && `, the views agreeing to ${reprojection_error.toFixed(1)} px`}. ${cycles.length
      ? `${cycles.length} stitches, ${given.includes("cycles") ? "as given" : "found from the pulls of the thread"}.`
      : "No stitch was found, so the metrics are of the whole recording."} ${cycles.length > shown.length && `The first ${shown.length} are drawn.`}</p>
  </${Card}>`;
}

export function Metrics({ assessment: { measures, behaviour: { metrics, baseline } } }) {
  const scored = baseline != null;
  const rows = Object.entries(measures).filter(([name]) => name !== "duration");
  const head = ["Metric", "This case", "Among the site's other cases", ...(scored ? ["Points", "Share of the model", "Correlation with ratings"] : [])];
  return rows.length > 0 && html`<${Card} title="Behaviour metrics">
    ${scored && html`<p>The score starts from the mean rating, <strong>${baseline.toFixed(2)}</strong>, and each metric adds points or takes them.</p>`}
    <${Table} label="Behaviour metrics" head=${head}>${rows.map(([name, { value, unit, percentile }]) => html`<tr>
      <td>${metricName(name)}</td>
      <td><strong>${+value.toPrecision(3)}</strong> <span class="quiet">${unit}</span></td>
      <td class="nowrap">${percentile == null ? html`<span class="quiet">Not ranked</span>`
        : html`<${Bar} share=${percentile / 100} /> <span class="quiet">higher than ${Math.round(percentile)}%</span>`}</td>
      ${scored && (metrics[name]
        ? html`<td><strong>${signed(metrics[name].effect)}</strong></td><td>${percent(metrics[name].share)}</td><td>${signed(metrics[name].correlation)}</td>`
        : html`<td colspan="3" class="quiet">Not in the score</td>`)}
    </tr>`)}</${Table}>
  </${Card}>`;
}
