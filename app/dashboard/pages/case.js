import { useMemo, useState } from "../vendor/preact-hooks.js";
import { call, may, unfinished, url, useAction, useApi } from "../api.js";
import { Metrics, Stitches } from "../parts/behaviour.js";
import { Comments } from "../parts/comments.js";
import { Player, usePlayback } from "../parts/player.js";
import { isBlind, Measures, Moments, Paths, Score, Warnings } from "../parts/score.js";
import { Setup } from "../parts/setup.js";
import { lanesOf, Timeline } from "../parts/timeline.js";
import { Card, caseName, day, html, JobState, navigate, Problem, Title, Waiting } from "../ui.js";

/** A case with its procedure and, once it has one, its assessment. */
export function useCase(id, query = {}) {
  const summary = useApi(url(`/cases/${encodeURIComponent(id)}`), ({ job }) => unfinished(job));
  const found = summary.data;
  const procedure = useApi(found && url(`/procedures/${found.procedure}`));
  const assessment = useApi(found?.score && url(`/cases/${found.id}/assessment`, query));
  return {
    summary: found,
    procedure: procedure.data,
    assessment: assessment.data,
    ready: Boolean(procedure.data && (assessment.data || !found.score)),
    error: summary.error ?? procedure.error ?? assessment.error,
    reload: summary.reload,
  };
}

export const Byline = ({ summary, procedure }) => html`<p class="byline">
  ${procedure.title} · ${summary.surgeon ?? "Surgeon not named"} · ${day(summary.performed_on ?? summary.created_at)}</p>`;

export function Analysis({ summary: { job }, reload }) {
  const [act, error] = useAction();
  const [verb, label] = unfinished(job) ? ["cancel", "Cancel"] : ["retry", "Try again"];
  return job.status !== "succeeded" && html`<${Card} title="Analysis">
    <p role="status"><${JobState} job=${job} /></p>
    ${may("uploader") && html`<button onClick=${act(() => call("POST", url(`/jobs/${job.id}/${verb}`)).then(reload))}>${label}</button>`}
    <${Problem} text=${error} />
  </${Card}>`;
}

function ScoreTimeline({ assessment, sequences: { data, error }, playback }) {
  const lanes = useMemo(() => data && lanesOf(data), [data]);
  const events = assessment.behaviour?.cycles.map((cycle) => ({ event: "Stitches", ...cycle })) ?? assessment.events;
  return html`<${Card} title=${assessment.grs ? "How the score came about" : "Over time"}>
    ${lanes
      ? html`<${Timeline} coverage=${assessment.coverage} times=${data.time} lanes=${lanes} events=${events} playback=${playback} />`
      : html`<${Waiting} error=${error} />`}
  </${Card}>`;
}

function Review({ assessment, procedure, narrow }) {
  const playback = usePlayback(assessment.case_id);
  const sequences = useApi(url(`/cases/${assessment.case_id}/sequences`, { model_id: assessment.model?.id }));
  const player = html`<div><${Player} playback=${playback} coverage=${assessment.coverage} withMasks=${procedure.in_body} /></div>`;
  return html`<${Warnings} assessment=${assessment} />
    <div class=${narrow ? "" : "stage"}>${player}<${Score} assessment=${assessment} scale=${procedure.scale} /></div>
    <${ScoreTimeline} assessment=${assessment} sequences=${sequences} playback=${playback} />
    ${assessment.behaviour
      ? html`<${Stitches} assessment=${assessment} sequences=${sequences.data} playback=${playback} /><${Metrics} assessment=${assessment} />
          ${Object.keys(assessment.paths).some((path) => path !== "behaviour") && html`<${Paths} assessment=${assessment} />`}`
      : html`${!narrow && html`<${Moments} assessment=${assessment} playback=${playback} />`}
          <div class=${narrow ? "" : "columns"}><${Paths} assessment=${assessment} /><${Measures} assessment=${assessment} /></div>`}
    ${!narrow && may("viewer", "rater") && html`<${Comments} playback=${playback} />`}`;
}

function Assessed({ summary, assessment, procedure, narrow }) {
  const [revealed, setRevealed] = useState(false);
  if (!assessment) return null;
  if (assessment.grs && isBlind(summary) && !revealed) {
    return html`<${Card} title="You have not rated this case">
      <p>Your rating is worth more if you give it before you see the model's.</p>
      <div class="actions"><a class="button primary" href="#/rate/${summary.id}">Rate it first</a>
        <button onClick=${() => setRevealed(true)}>Show the score anyway</button></div>
    </${Card}>`;
  }
  return html`<${Review} key=${assessment.id} assessment=${assessment} procedure=${procedure} narrow=${narrow} />`;
}

export function CasePage({ id }) {
  const loaded = useCase(id);
  const { summary } = loaded;
  const [act, error] = useAction();
  if (!loaded.ready) return html`<${Waiting} error=${loaded.error} />`;
  const remove = act(async () => {
    if (!confirm("Delete this case with its video, ratings and scores? This cannot be undone.")) return;
    await call("DELETE", url(`/cases/${id}`));
    navigate("/cases");
  });
  return html`<${Title} text=${caseName(summary)}>
      ${may("rater") && summary.score && html`<a class="button" href="#/rate/${id}">Rate</a>`}
      ${summary.score && html`<button onClick=${() => print()}>Print report</button>`}
      ${may() && !summary.video_removed_at && summary.files.map((_, n, all) =>
        html`<a class="button" download="original-${n + 1}" href=${url(`/cases/${id}/files/${n}`)}>Original ${all.length > 1 ? n + 1 : "file"}</a>`)}
      ${may("viewer", "rater") && loaded.assessment?.behaviour && html`<a class="button" download="poses.csv" href=${url(`/cases/${id}/poses`)}>Poses</a>`}
      ${may() && html`<button onClick=${remove}>Delete</button>`}
    </${Title}>
    <${Byline} ...${loaded} />
    <${Problem} text=${error} />
    <${Analysis} ...${loaded} />
    <${Assessed} ...${loaded} />
    ${loaded.procedure.paths.behaviour && may("uploader") && html`<${Setup} key=${summary.job_id} ...${loaded} />`}`;
}

function Side({ id, model }) {
  const loaded = useCase(id, { model_id: model });
  if (!loaded.ready) return html`<${Waiting} error=${loaded.error} />`;
  return html`<div class="side">
    <h2><a href="#/cases/${id}">${caseName(loaded.summary)}</a></h2><${Byline} ...${loaded} /><${Assessed} ...${loaded} narrow />
  </div>`;
}

/** Both by one model, or the difference could be the models' and not the surgeon's. */
export const ComparePage = ({ query: { a, b, model } }) => html`<${Title} text="Two cases side by side" />
  <div class="columns">${[a, b].map((id) => html`<${Side} key=${id} id=${id} model=${model} />`)}</div>`;
