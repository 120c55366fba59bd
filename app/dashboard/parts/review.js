// A case's video with its assessment, on a whole page or on half of one.
import { useMemo, useRef, useState } from "../vendor/preact-hooks.js";
import { may, url, useApi } from "../api.js";
import { html } from "../html.js";
import { Card, operationDay, Waiting } from "../ui.js";
import { Metrics, Stitches } from "./behaviour.js";
import { Comments } from "./comments.js";
import { Corrections } from "./corrections.js";
import { lanesOf } from "./lanes.js";
import { Measures, Phases, PhaseSource } from "./measures.js";
import { Player, usePlayback } from "./player.js";
import { isBlind, Moments, Paths, Score, Warnings } from "./score.js";
import { Timeline } from "./timeline.js";

/** @import { AssessmentOut, CaseSummary, Procedure, Sequences } from "#schema" */
/** @import { Loaded } from "../api.js" */
/** @import { LoadedCase } from "./case-data.js" */
/** @import { Playback } from "./player.js" */

/** @param {{ summary: CaseSummary, procedure: Procedure }} props */
export function Byline({ summary, procedure }) {
  const surgeon = summary.surgeon ?? "Surgeon not named";
  const date = operationDay(summary);
  const difficulty = summary.difficulty && ` · difficulty ${summary.difficulty} of 5`;
  return html`<p class="byline">${procedure.title} · ${surgeon} · ${date}${difficulty}</p>`;
}

/**
 * @param {{ assessment: AssessmentOut, sequences: Loaded<Sequences>, playback: Playback }} props
 */
function ScoreTimeline({ assessment, sequences: { data, error }, playback }) {
  const { grs, behaviour, coverage, episodes, phases, phases_by } = assessment;
  const lanes = useMemo(() => data && lanesOf(data, episodes), [data, episodes]);
  const stitches = behaviour?.cycles.map((cycle) => ({ event: "Stitches", ...cycle })) ?? [];
  const events = phases.flatMap(({ event, stretches }) =>
    stretches.map((stretch) => ({ event, ...stretch })),
  );
  const title = grs ? "How the score came about" : "Over time";
  if (!data) return html`<${Card} title=${title}><${Waiting} error=${error} /><//>`;
  return html`
    <${Card} title=${title}>
      <${Timeline}
        key=${coverage.duration_seconds}
        coverage=${coverage}
        times=${data.time}
        lanes=${lanes}
        events=${[...stitches, ...events]}
        source=${phases_by && html`<${PhaseSource} source=${phases_by} />`}
        unsure=${phases_by === "person" ? [] : assessment.unsure}
        playback=${playback}
      />
    <//>
  `;
}

/**
 * What the score rests on: the hands in open surgery, and moments and measures otherwise.
 * @param {object} props
 * @param {AssessmentOut} props.assessment
 * @param {Sequences | undefined} props.sequences
 * @param {Playback} props.playback
 * @param {boolean} [props.narrow]
 */
function Evidence({ assessment, sequences, playback, narrow }) {
  const { behaviour, coverage, measures, paths } = assessment;
  if (behaviour) {
    const hasOtherPaths = Object.keys(paths).some((path) => path !== "behaviour");
    return html`
      <${Stitches}
        behaviour=${behaviour}
        rate=${coverage.sample_rate}
        sequences=${sequences}
        playback=${playback}
      />
      <${Metrics} measures=${measures} behaviour=${behaviour} />
      ${hasOtherPaths && html`<${Paths} assessment=${assessment} />`}
    `;
  }
  return html`
    ${!narrow && html`<${Moments} assessment=${assessment} playback=${playback} />`}
    <${Measures} assessment=${assessment} playback=${playback} />
    <${Phases} assessment=${assessment} playback=${playback} />
    <${Paths} assessment=${assessment} />
  `;
}

/**
 * @param {object} props
 * @param {AssessmentOut} props.assessment
 * @param {Procedure} props.procedure
 * @param {boolean} [props.narrow]
 */
function Review({ assessment, procedure, narrow }) {
  const { case_id, coverage, model } = assessment;
  const playback = usePlayback(case_id);
  const sequences = useApi(url(`/cases/${case_id}/sequences`, { model_id: model?.id }), undefined, {
    version: assessment.id,
  });
  const discussed = !narrow && may("viewer", "rater");
  const corrections = html`<${Corrections} coverage=${coverage} playback=${playback} />`;
  return html`
    <${Warnings} assessment=${assessment} />
    <div class=${narrow ? "" : "stage"}>
      <div>
        <${Player} playback=${playback} coverage=${coverage} withMasks=${procedure.in_body} />
      </div>
      <${Score} assessment=${assessment} scale=${procedure.scale} />
    </div>
    <${ScoreTimeline} assessment=${assessment} sequences=${sequences} playback=${playback} />
    <${Evidence}
      assessment=${assessment}
      sequences=${sequences.data}
      playback=${playback}
      narrow=${narrow}
    />
    ${discussed && procedure.in_body && corrections}
    ${discussed && html`<${Comments} playback=${playback} />`}
  `;
}

/**
 * The review, which a rater who has not rated the case must first ask to see.
 * @param {LoadedCase & { error?: string, narrow?: boolean }} props `narrow` leaves out what needs a
 * whole page.
 */
export function Assessed({ summary, assessment, procedure, error, narrow }) {
  const [revealed, setRevealed] = useState(false);
  // While a withdrawn assessment is made again, its review is only hidden: it may hold a draft.
  const latest = useRef(assessment);
  latest.current = assessment ?? latest.current;
  const waiting = !assessment && summary.score && html`<${Waiting} error=${error} />`;
  if (!latest.current) return waiting;
  if (latest.current.grs && isBlind(summary) && !revealed) {
    return html`
      <${Card} title="You have not rated this case">
        <p>Your rating is worth more if you give it before you see the model's.</p>
        <div class="actions">
          <a class="button primary" href="#/rate/${summary.id}">Rate it first</a>
          <button onClick=${() => setRevealed(true)}>Show the score anyway</button>
        </div>
      <//>
    `;
  }
  return html`
    ${waiting}
    <div hidden=${!assessment}>
      <${Review} assessment=${latest.current} procedure=${procedure} narrow=${narrow} />
    </div>
  `;
}
