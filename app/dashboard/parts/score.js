// The GRS, wherever it is shown, with everything that qualifies it.
import { may } from "../api.js";
import { Bar, Card, clock, html, PATHS, percent, Tag, words } from "../ui.js";
import { useThumbnails } from "./player.js";

const MEASURES = {
  duration: ["Duration", clock],
  time_out_of_body: ["Time outside the body", clock],
  field_clearness: ["Field clearness", (value) => `${Math.round(100 * value)} of 100`],
  tool_motion: ["Tool motion", (value) => `${(100 * value).toFixed(1)}% of the view`],
};

/** A rater who has seen the model's score no longer gives an independent one. */
export const isBlind = (summary) => may("rater") && !may() && !summary.rated_by_me;

export const ModelTags = ({ model }) => html`
  ${model.synthetic && html`<${Tag} kind="warn">Synthetic</${Tag}>`}
  ${!model.beats_baselines && html`<${Tag} kind="warn">Unproven model</${Tag}>`}`;

export function ShortScore({ score }) {
  if (!score) return null;
  if (!score.grs) return score.model?.paths.length ? html`<${Tag} kind="warn">Withheld</${Tag}>` : html`<span class="quiet">No model yet</span>`;
  const { value, low, high } = score.grs;
  return html`<strong>${value.toFixed(1)}</strong> <span class="quiet">(${low.toFixed(0)} to ${high.toFixed(0)})</span> <${ModelTags} model=${score.model} />`;
}

export const Warnings = ({ assessment }) => assessment.warnings.map((text) => html`<p class="notice warn">${text}</p>`);

export function Score({ assessment: { grs, unscored_reason, items, model }, scale }) {
  if (!grs) {
    return html`<${Card} title="Global rating score" kind="withheld">
      <p class="verdict">${model?.paths.length ? "Score withheld" : "No score yet"}</p><p>${unscored_reason}</p>
    </${Card}>`;
  }
  const place = (value) => (value - scale.low) / (scale.high - scale.low);
  const count = scale.items.length;
  return html`<${Card} title="Global rating score">
    <p><span class="grs">${grs.value.toFixed(1)}</span> <span class="quiet">of ${scale.high}</span> <${ModelTags} model=${model} /></p>
    <div class="scale" aria-hidden="true">
      <span class="interval" style=${{ left: percent(place(grs.low)), right: percent(1 - place(grs.high)) }}></span>
      <span class="point" style=${{ left: `${100 * place(grs.value)}%` }}></span>
    </div>
    <div class="ends quiet" aria-hidden="true"><span>${scale.low}</span><span>${scale.high}</span></div>
    <p>Nine times in ten, the raters' score lies between <strong>${grs.low.toFixed(1)}</strong> and <strong>${grs.high.toFixed(1)}</strong>.</p>
    ${model.held_out && html`<p class="quiet">This case helped to train the model, so it was scored by the part that never saw this surgeon.</p>`}
    <dl class="rows">
      ${Object.entries(items).map(([name, value]) => html`<dt>${words(name)}</dt>
        <dd><${Bar} share=${place(value * count)} /><strong>${value.toFixed(1)}</strong></dd>`)}
    </dl>
  </${Card}>`;
}

export function Paths({ assessment: { paths } }) {
  const ordered = Object.entries(paths).sort(([, a], [, b]) => b.share - a.share);
  return ordered.length > 0 && html`<${Card} title="What the score is made of"><dl class="rows">
    ${ordered.map(([name, { score, share }]) => html`<dt>${words(name)} <span class="quiet block">${PATHS[name].about}</span></dt>
      <dd><${Bar} share=${share} colour=${PATHS[name].colour} /><span class="share"><strong>${score.toFixed(1)}</strong>, counts ${percent(share)}</span></dd>`)}
  </dl></${Card}>`;
}

export function Measures({ assessment: { measures } }) {
  const known = Object.keys(MEASURES).filter((name) => name in measures);
  const ranked = known.some((name) => measures[name].percentile !== null);
  return html`<${Card} title="Measures"><dl class="rows">
      ${known.map((name) => {
        const { value, percentile } = measures[name];
        return html`<dt>${MEASURES[name][0]}
            ${percentile !== null && html`<span class="quiet block">Higher than ${Math.round(percentile)}% of the site's other cases</span>`}</dt>
          <dd><strong>${MEASURES[name][1](value)}</strong></dd>`;
      })}
    </dl>
    ${!ranked && html`<p class="quiet">These are ranked once the site has five other cases of this procedure.</p>`}
  </${Card}>`;
}

export function Moments({ assessment: { moments }, playback: { source, seek, video } }) {
  const holder = useThumbnails(source);
  const open = (time) => {
    seek(time);
    video.current?.scrollIntoView({ block: "nearest", behavior: "smooth" });
  };
  const groups = [["Strongest moments", moments.strongest], ["Weakest moments", moments.weakest]];
  return html`<div class="columns" ref=${holder}>
    ${groups.map(([title, list]) => list.length > 0 && html`<${Card} title=${title}><div class="moments">
      ${list.map(({ time, path, event }) => html`<button onClick=${() => open(time)}>
        ${source && html`<canvas data-time=${time} width="320" height="180" aria-hidden="true"></canvas>`}
        <strong>${clock(time)}</strong><span class="quiet">${words(path)} path${event && ` · ${words(event)}`}</span>
      </button>`)}
    </div></${Card}>`)}
  </div>`;
}
