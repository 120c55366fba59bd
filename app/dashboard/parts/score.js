// The GRS, wherever it is shown, with everything that qualifies it.
import { may, session } from "../api.js";
import { html } from "../html.js";
import { Bar, Card, clock, PATHS, percent, signed, Tag, words } from "../ui.js";
import { watch } from "./measures.js";
import { useThumbnails } from "./player.js";

/** @import { AssessmentOut, CaseSummary, Interval, ModelUsed, Moment, Phase, Scale } from "#schema" */
/** @import { Playback } from "./player.js" */

/** @typedef {Pick<ModelUsed, "synthetic" | "beats_baselines">} Caveats */

/**
 * A rater who has seen the model's score no longer gives an independent one. A key that is
 * bound to a surgeon cannot rate.
 * @param {CaseSummary} summary
 */
export const isBlind = (summary) =>
  may("rater") && !may() && !session.user?.surgeon && !summary.rated_by_me;

/** @param {{ model: Caveats | null }} props */
export function ModelTags({ model }) {
  if (!model) return null;
  return [
    model.synthetic && html`<${Tag} kind="warn">Synthetic<//>`,
    !model.beats_baselines && html`<${Tag} kind="warn">Unproven model<//>`,
  ];
}

/** @param {{ grs: Interval, model: Caveats | null }} props */
export function ScoreWithInterval({ grs: { value, low, high }, model }) {
  return html`
    <strong>${value.toFixed(1)}</strong>
    <span class="quiet">(${low.toFixed(0)} to ${high.toFixed(0)})</span>
    <${ModelTags} model=${model} />
  `;
}

/** @param {{ score: CaseSummary["score"] }} props */
export function ShortScore({ score }) {
  if (!score) return null;
  if (score.grs) return html`<${ScoreWithInterval} grs=${score.grs} model=${score.model} />`;
  if (score.model?.paths.length) return html`<${Tag} kind="warn">Withheld<//>`;
  return html`<span class="quiet">No model yet</span>`;
}

/** @param {{ assessment: AssessmentOut }} props */
export function Warnings({ assessment }) {
  return assessment.warnings.map((text) => html`<p class="notice warn">${text}</p>`);
}

/** @param {{ assessment: AssessmentOut, scale: Scale }} props */
export function Score({
  assessment: { grs, unscored_reason, items, item_intervals, model },
  scale,
}) {
  if (!grs) {
    return html`
      <${Card} title="Global rating score" kind="withheld">
        <p class="verdict">${model?.paths.length ? "Score withheld" : "No score yet"}</p>
        <p>${unscored_reason}</p>
      <//>
    `;
  }
  /** @param {number} value */
  const shareOfScale = (value) => (value - scale.low) / (scale.high - scale.low);
  const interval = {
    left: percent(shareOfScale(grs.low)),
    right: percent(1 - shareOfScale(grs.high)),
  };
  // Raters' items add up to their GRS, so each has an equal part of the scale.
  const rows = Object.entries(items).map(([name, value]) => {
    const bounds = item_intervals[name];
    const range = bounds && `(${bounds.low.toFixed(1)} to ${bounds.high.toFixed(1)})`;
    return html`
      <dt>${words(name)}</dt>
      <dd>
        <${Bar} share=${shareOfScale(value * scale.items.length)} />
        <strong>${value.toFixed(1)}</strong> <span class="quiet nowrap">${range}</span>
      </dd>
    `;
  });
  const someUnscored = rows.length > 0 && rows.length < scale.items.length;
  const heldOutNote = html`
    <p class="quiet">
      The model learned from this surgeon's cases, so only the part that never saw them scored it.
    </p>
  `;
  return html`
    <${Card} title="Global rating score">
      <p>
        <span class="grs">${grs.value.toFixed(1)}</span>
        <span class="quiet">of ${scale.high}</span>
        <${ModelTags} model=${model} />
      </p>
      <div class="scale" aria-hidden="true">
        <span class="interval" style=${interval}></span>
        <span class="point" style=${{ left: `${100 * shareOfScale(grs.value)}%` }}></span>
      </div>
      <div class="ends quiet" aria-hidden="true">
        <span>${scale.low}</span> <span>${scale.high}</span>
      </div>
      <p>
        Nine times in ten, the raters' score lies between <strong>${grs.low.toFixed(1)}</strong> and
        <strong>${grs.high.toFixed(1)}</strong>.
      </p>
      ${model?.held_out && heldOutNote}
      <dl class="rows">${rows}</dl>
      ${someUnscored && html`<p class="quiet">The model cannot score the other items reliably.</p>`}
    <//>
  `;
}

/** @param {{ assessment: AssessmentOut }} props */
export function Paths({ assessment: { paths } }) {
  const ordered = Object.entries(paths).sort(([, a], [, b]) => b.share - a.share);
  if (!ordered.length) return null;
  const rows = ordered.map(
    ([name, { score, share }]) => html`
      <dt>${words(name)} <span class="quiet block">${PATHS[name].about}</span></dt>
      <dd>
        <${Bar} share=${share} colour=${PATHS[name].colour} />
        <span class="share"><strong>${score.toFixed(1)}</strong>, counts ${percent(share)}</span>
      </dd>
    `,
  );
  return html`
    <${Card} title="What the score is made of">
      <dl class="rows">${rows}</dl>
    <//>
  `;
}

/**
 * Returns the briefest labelled event at a time, as a bleed says more than its phase.
 * @param {Phase[]} phases
 * @param {number} time
 */
function labelAt(phases, time) {
  const ongoing = phases.flatMap(({ event, stretches }) =>
    stretches
      .filter(({ start, end }) => start <= time && time < end)
      .map(({ start, end }) => ({ event, length: end - start })),
  );
  return ongoing.sort((a, b) => a.length - b.length).at(0)?.event ?? null;
}

/** @param {{ title: string, moments: Moment[], playback: Playback }} props */
function MomentGroup({ title, moments, playback }) {
  if (!moments.length) return null;
  const buttons = moments.map(({ time, path, event, effect, reason }) => {
    const thumbnail = html`
      <canvas data-time=${time} width="320" height="180" aria-hidden="true"></canvas>
    `;
    return html`
      <button onClick=${() => watch(playback, time)}>
        ${playback.source && thumbnail}
        <strong>${clock(time)} · ${signed(effect, 1)} points</strong>
        <span>${reason ?? PATHS[path].about}</span>
        ${event && html`<span class="quiet">${words(event)}</span>`}
      </button>
    `;
  });
  return html`
    <${Card} title=${title}>
      <div class="moments">${buttons}</div>
    <//>
  `;
}

/** @param {{ assessment: AssessmentOut, playback: Playback }} props */
export function Moments({ assessment: { moments, phases, phases_by }, playback }) {
  const holder = useThumbnails(playback.source, JSON.stringify(moments));
  const [strongest, weakest] = [moments.strongest, moments.weakest].map((group) => {
    if (phases_by !== "person") return group;
    return group.map((each) => ({ ...each, event: labelAt(phases, each.time) }));
  });
  return html`
    <div class="columns" ref=${holder}>
      <${MomentGroup} title="Strongest moments" moments=${strongest} playback=${playback} />
      <${MomentGroup} title="Weakest moments" moments=${weakest} playback=${playback} />
    </div>
  `;
}
