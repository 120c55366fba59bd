// The measures that need no model, for the whole case and for each phase.
import { html } from "../html.js";
import { Card, clock, Table, Tag, words } from "../ui.js";

/** @import { AssessmentOut, MeasureOut, Phase, Quantity, Stretch } from "#schema" */
/** @import { Playback } from "./player.js" */

const GROUPS = {
  Time: [
    "duration",
    "operating_time",
    "time_out_of_body",
    "idle_time",
    "time_two_instruments_working",
    "time_instruments_out_of_view",
  ],
  Movement: [
    "instrument_travel",
    "instrument_travel_left",
    "instrument_travel_right",
    "tool_motion",
    "camera_travel",
  ],
  "The field": ["time_under_blood", "time_under_smoke", "field_clearness"],
};

/** @param {number} value */
const distance = (value) => value.toFixed(value < 10 ? 1 : 0);

/** @type {Partial<Record<string, (value: number) => [number: string, unit: string]>>} */
const FORMATS = {
  seconds: (value) => [clock(value), ""],
  "widths of the view": (value) => [distance(value), "view widths"],
  "widths of the view a second": (value) => [distance(60 * value), "view widths a minute"],
  "0 to 1": (value) => [(100 * value).toFixed(0), "of 100"],
  "share of the view that changes between samples": (value) => [
    `${(100 * value).toFixed(1)}%`,
    "of the view",
  ],
};

/** @param {Quantity} quantity */
const formatted = ({ value, unit }) => FORMATS[unit]?.(value) ?? [value.toFixed(2), unit];

/**
 * Shows the video at a time.
 * @param {Playback} playback
 * @param {number} time
 */
export function watch({ seek, video }, time) {
  seek(time);
  video.current?.scrollIntoView({ block: "nearest", behavior: "smooth" });
}

/** @param {{ stretch: Stretch, text: string, playback: Playback }} props */
function WatchLink({ stretch: { start, end }, text, playback }) {
  const title = `Watch ${clock(start)} to ${clock(end)}`;
  return html`
    <button class="link" title=${title} onClick=${() => watch(playback, start)}>${text}</button>
  `;
}

/**
 * Returns "Higher than 40%", with the share of ties if there is one, or null if it has no rank.
 * @param {MeasureOut} measure
 */
export function describeRank({ higher_than, same_as }) {
  if (higher_than == null) return null;
  const [higher, same] = [Math.round(higher_than), Math.round(same_as ?? 0)];
  if (!higher_than && !same_as) return "Lower than all";
  if (!same) return `Higher than ${higher}%`;
  return higher ? `Higher than ${higher}%, and the same as ${same}%` : `The same as ${same}%`;
}

/** @param {{ name: string, measure: MeasureOut, playback: Playback }} props */
function Measure({ name, measure, playback }) {
  const { title, explanation, moments } = measure;
  const [number, unit] = formatted(measure);
  const standing = describeRank(measure);
  const rank = standing && html`<dd class="rank">${standing} of the site's other cases</dd>`;
  const links = moments.map(
    (each) => html`<${WatchLink} stretch=${each} text=${clock(each.start)} playback=${playback} />`,
  );
  const hasLinks = links.length > 0 && name !== "operating_time";
  return html`
    <div class="measure" data-measure=${name}>
      <dt>${title}</dt>
      <dd class="value"><strong>${number}</strong> <span class="quiet">${unit}</span></dd>
      <dd class="quiet">${explanation}</dd>
      ${rank} ${hasLinks && html`<dd class="quiet">Most at ${links}</dd>`}
    </div>
  `;
}

/** @param {{ assessment: AssessmentOut, playback: Playback }} props */
export function Measures({ assessment: { measures }, playback }) {
  const groups = Object.entries(GROUPS).map(([title, names]) => {
    const rows = names
      .filter((name) => name in measures)
      .map(
        (name) => html`<${Measure} name=${name} measure=${measures[name]} playback=${playback} />`,
      );
    if (!rows.length) return null;
    return html`
      <div>
        <h3>${title}</h3>
        <dl>${rows}</dl>
      </div>
    `;
  });
  const ranked = Object.values(measures).some(({ percentile }) => percentile !== null);
  const unrankedNote = html`
    <p class="quiet">These are ranked once the site has five other cases of this procedure.</p>
  `;
  const unfollowed = measures.time_instruments_out_of_view && !measures.instrument_travel;
  const unfollowedNote = html`
    <p class="quiet">
      The instruments' movement could not be followed. That needs a sharp picture, and four frames a
      second or more.
    </p>
  `;
  return html`
    <${Card} title="Measures">
      <div class="measures">${groups}</div>
      ${unfollowed && unfollowedNote} ${!ranked && unrankedNote}
    <//>
  `;
}

/** @param {{ phase: Phase, names: string[], playback: Playback }} props */
function PhaseRow({ phase: { event, stretches, unsure_seconds, measures }, names, playback }) {
  const cells = names.map((name) => {
    const [text] = formatted(measures[name]);
    const [stretch] = measures[name].moments;
    if (!stretch) return html`<td class="quiet">${text}</td>`;
    return html`<td><${WatchLink} stretch=${stretch} text=${text} playback=${playback} /></td>`;
  });
  const doubt = unsure_seconds > 0 && `, unsure for ${clock(unsure_seconds)}`;
  return html`
    <tr>
      <th scope="row">
        ${words(event)}
        <span class="quiet block nowrap">From ${clock(stretches[0].start)}${doubt}</span>
      </th>
      ${cells}
    </tr>
  `;
}

/** @param {{ source: AssessmentOut["phases_by"] }} props */
export function PhaseSource({ source }) {
  if (!source) return null;
  if (source === "person") return html`<${Tag} kind="good">Labelled by a person<//>`;
  return html`<${Tag}>Detected by the model<//>`;
}

/** @param {{ assessment: AssessmentOut, playback: Playback }} props */
export function Phases({ assessment: { measures, phases, phases_by }, playback }) {
  if (!phases.length) return null;
  const names = Object.values(GROUPS)
    .flat()
    .filter((name) => name in phases[0].measures);
  // An assessment from 0.1.0 has an operating time only for its phases.
  const head = names.map((name) => measures[name]?.title ?? words(name));
  const rows = phases.map(
    (phase) => html`<${PhaseRow} phase=${phase} names=${names} playback=${playback} />`,
  );
  const travelNote = names.includes("camera_travel") && "Travel is in widths of the view.";
  return html`
    <${Card} title=${html`By phase <${PhaseSource} source=${phases_by} />`} kind="phases">
      <${Table} label="Measures by phase" head=${["Phase", ...head]} grid>${rows}<//>
      <p class="quiet">
        ${travelNote} <span class="no-print">Click a figure to watch where most of it arose.</span>
      </p>
    <//>
  `;
}
