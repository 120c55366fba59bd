// One case with its assessment, and two of them side by side.
import { useEffect, useMemo, useRef, useState } from "../vendor/preact-hooks.js";
import { call, may, unfinished, url, useAction, useApi } from "../api.js";
import { html } from "../html.js";
import { Metrics, Stitches } from "../parts/behaviour.js";
import { Comments } from "../parts/comments.js";
import { Corrections } from "../parts/corrections.js";
import { Difficulty } from "../parts/difficulty.js";
import { Measures, Phases, PhaseSource } from "../parts/measures.js";
import { Player, usePlayback } from "../parts/player.js";
import { isBlind, Moments, Paths, Score, Warnings } from "../parts/score.js";
import { Setup } from "../parts/setup.js";
import { lanesOf, Timeline } from "../parts/timeline.js";
import { Card, caseName, day, JobState, navigate, Problem, Title, Waiting } from "../ui.js";

/** @import { AssessmentOut, CaseSummary, Procedure, Sequences } from "#schema" */
/** @import { PageQuery } from "#types" */
/** @import { Loaded } from "../api.js" */
/** @import { Playback } from "../parts/player.js" */

/**
 * @typedef {object} LoadedCase
 * @property {CaseSummary} summary
 * @property {Procedure} procedure
 * @property {AssessmentOut | undefined} assessment Undefined until the case has been analysed.
 * @property {() => void} reload
 */

/**
 * Fetches something again, at the same address, when what it was made from changes.
 * @param {string | undefined} version Undefined while there is none.
 * @param {() => void} reload
 */
function useReloadOn(version, reload) {
  const seen = useRef(version);
  useEffect(() => {
    if (seen.current && version && version !== seen.current) reload();
    seen.current = version ?? seen.current;
  }, [version, reload]);
}

/**
 * A case with its procedure and, once it has one, its assessment.
 * @param {string} id
 * @param {string} [modelId] The model whose assessment is wanted.
 * @returns {Loaded<LoadedCase>}
 */
export function useCase(id, modelId) {
  const {
    data: summary,
    error,
    reload,
  } = useApi(url(`/cases/${encodeURIComponent(id)}`), ({ job }) => unfinished(job));
  const procedure = useApi(summary && url(`/procedures/${summary.procedure}`));
  const assessment = useApi(
    summary?.score && url(`/cases/${summary.id}/assessment`, { model_id: modelId }),
  );
  useReloadOn(summary && `${summary.job_id} ${summary.job.status}`, assessment.reload);
  if (!summary || !procedure.data || (summary.score && !assessment.data)) {
    return { error: error ?? procedure.error ?? assessment.error };
  }
  return { data: { summary, procedure: procedure.data, assessment: assessment.data, reload } };
}

/** @param {{ summary: CaseSummary, procedure: Procedure }} props */
function Byline({ summary, procedure }) {
  const surgeon = summary.surgeon ?? "Surgeon not named";
  const date = day(summary.performed_on ?? summary.created_at);
  const difficulty = summary.difficulty && ` · difficulty ${summary.difficulty} of 5`;
  return html`<p class="byline">${procedure.title} · ${surgeon} · ${date}${difficulty}</p>`;
}

/**
 * The state of the case's job, for as long as it has not succeeded.
 * @param {{ summary: CaseSummary, reload: () => void }} props
 */
export function Analysis({ summary: { job }, reload }) {
  const [act, error] = useAction();
  if (job.status === "succeeded") return null;
  const cancel = act(() => call("POST", url(`/jobs/${job.id}/cancel`)).then(reload));
  const retry = act(() => call("POST", url(`/jobs/${job.id}/retry`)).then(reload));
  const button = unfinished(job)
    ? html`<button onClick=${cancel}>Cancel</button>`
    : html`<button onClick=${retry}>Try again</button>`;
  return html`
    <${Card} title="Analysis">
      <p role="status"><${JobState} job=${job} /></p>
      ${may("uploader") && button}
      <${Problem} text=${error} />
    <//>
  `;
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
 * @param {() => void} props.reload Fetches the case again.
 * @param {boolean} [props.narrow]
 */
function Review({ assessment, procedure, reload, narrow }) {
  const { case_id, coverage, model } = assessment;
  const playback = usePlayback(case_id);
  const sequences = useApi(url(`/cases/${case_id}/sequences`, { model_id: model?.id }));
  useReloadOn(assessment.id, sequences.reload);
  const discussed = !narrow && may("viewer", "rater");
  const corrections = html`
    <${Corrections} coverage=${coverage} playback=${playback} onChange=${reload} />
  `;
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
 * @param {LoadedCase & { narrow?: boolean }} props `narrow` leaves out what needs a whole page.
 */
function Assessed({ summary, assessment, procedure, reload, narrow }) {
  const [revealed, setRevealed] = useState(false);
  if (!assessment) return null;
  if (assessment.grs && isBlind(summary) && !revealed) {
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
    <${Review}
      key=${assessment.case_id}
      reload=${reload}
      assessment=${assessment}
      procedure=${procedure}
      narrow=${narrow}
    />
  `;
}

/** @param {LoadedCase} props */
function Downloads({ summary: { id, files, video_removed_at }, assessment }) {
  const originals = files.map((_, n) => {
    const address = url(`/cases/${id}/files/${n}`);
    const label = files.length > 1 ? `Original ${n + 1}` : "Original file";
    return html`<a class="button" download="original-${n + 1}" href=${address}>${label}</a>`;
  });
  const poses = url(`/cases/${id}/poses`);
  const hasPoses = may("viewer", "rater") && assessment?.behaviour;
  return html`
    ${may() && !video_removed_at && originals}
    ${hasPoses && html`<a class="button" download="poses.csv" href=${poses}>Poses</a>`}
  `;
}

/** @param {{ id: string }} props */
export function CasePage({ id }) {
  const { data: loaded, error: loadError } = useCase(id);
  const [act, error] = useAction();
  if (!loaded) return html`<${Waiting} error=${loadError} />`;
  const { summary, procedure } = loaded;
  const remove = act(async () => {
    const question = "Delete this case with its video, ratings and scores? This cannot be undone.";
    if (!confirm(question)) return;
    await call("DELETE", url(`/cases/${id}`));
    navigate("/cases");
  });
  const maySetUp = procedure.paths.behaviour && may("uploader");
  return html`
    <${Title} text=${caseName(summary)}>
      ${may("rater") && summary.score && html`<a class="button" href="#/rate/${id}">Rate</a>`}
      ${summary.score && html`<button onClick=${() => print()}>Print report</button>`}
      <${Downloads} ...${loaded} />
      ${may() && html`<button onClick=${remove}>Delete</button>`}
    <//>
    <${Byline} ...${loaded} />
    <${Problem} text=${error} />
    <${Analysis} ...${loaded} />
    <${Assessed} ...${loaded} />
    <${Difficulty} summary=${summary} onChange=${loaded.reload} />
    ${maySetUp && html`<${Setup} key=${summary.job_id} ...${loaded} />`}
  `;
}

/** @param {{ id: string, modelId: string | undefined }} props */
function Side({ id, modelId }) {
  const { data: loaded, error } = useCase(id, modelId);
  if (!loaded) return html`<${Waiting} error=${error} />`;
  return html`
    <div class="side">
      <h2><a href="#/cases/${id}">${caseName(loaded.summary)}</a></h2>
      <${Byline} ...${loaded} />
      <${Assessed} ...${loaded} narrow />
    </div>
  `;
}

/**
 * Both by one model, or the difference could be the models' and not the surgeon's.
 * @param {{ query: PageQuery }} props
 */
export function ComparePage({ query: { a, b, model } }) {
  const sides = [a, b].map((id) => {
    if (!id) return html`<${Problem} text="Choose two cases on the Surgeons page." />`;
    return html`<${Side} key=${id} id=${id} modelId=${model} />`;
  });
  return html`
    <${Title} text="Two cases side by side" />
    <div class="columns">${sides}</div>
  `;
}
