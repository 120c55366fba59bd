// For admins: the workers, the jobs that wait for them, and the jobs that failed.
import { FOLLOW, url, useApi, usePages } from "../api.js";
import { html } from "../html.js";
import {
  Card,
  caseName,
  JobState,
  Listed,
  moment,
  Pager,
  Table,
  Tag,
  Waiting,
  words,
} from "../ui.js";
import { JobControls } from "./analysis.js";

/** @import { Item } from "#types" */
/** @import { WorkerOut } from "#schema" */

const QUEUES = {
  quick: "Quick tasks",
  analysis: "Analysis",
  training: "Training",
  playback: "Playback",
};

/** @param {{ workers: WorkerOut[] }} props */
function WorkerTiles({ workers }) {
  return Object.entries(QUEUES).map(([queue, label]) => {
    const count = workers.filter((worker) => worker.queue === queue).length;
    const tag = count
      ? html`<${Tag} kind="good">${count} ${count === 1 ? "worker" : "workers"}<//>`
      : html`<${Tag} kind="bad">No worker<//>`;
    return html`<div><strong>${label}</strong> ${tag}</div>`;
  });
}

/** @param {{ job: Item<"/jobs"> }} props */
function JobName({ job: { kind, case_id, reference, procedure } }) {
  const subject = case_id
    ? html`<a href="#/cases/${case_id}">${caseName({ case_id, reference })}</a>`
    : html`<a href="#/models?procedure=${procedure}">${words(procedure)}</a>`;
  return html`<span>${words(kind)}: ${subject}</span>`;
}

export function Work() {
  const always = () => true;
  const workers = useApi(url("/workers"), always);
  const running = useApi(url("/jobs", { status: "running", limit: 20 }), always);
  const queued = useApi(url("/jobs", { status: "queued", limit: 20 }), always);
  // A job that starts between the two answers is in both.
  const both = running.data && queued.data && [...running.data.items, ...queued.data.items];
  const items = both?.filter((job, n) => both.findIndex(({ id }) => id === job.id) === n);
  const rows = items?.map(
    (job) => html`
      <tr key=${job.id}>
        <td><${JobName} job=${job} /></td>
        <td>${moment(job.created_at)}</td>
        <td><${JobState} job=${job} /></td>
      </tr>
    `,
  );
  const tiles = workers.data
    ? html`<div class="tiles"><${WorkerTiles} workers=${workers.data} /></div>`
    : html`<${Waiting} error=${workers.error} />`;
  const error = running.error ?? queued.error;
  // "No job" is a claim about now, which an old answer cannot make.
  const list = { items: error && !items?.length ? undefined : items, error };
  return html`
    <${Card} title="Workers and queue">
      ${tiles}
      <${Listed} list=${list} empty="No job is running or waiting.">
        <${Table} label="Jobs" head=${["Job", "Since", "State"]}>${rows}<//>
      <//>
      ${queued.data?.next_cursor && html`<p class="quiet">More are waiting.</p>`}
    <//>
  `;
}

/** Leaves out the jobs that a newer one has replaced, which need nobody's attention. */
export function FailedJobs() {
  const page = usePages(
    "/jobs",
    { status: "failed", replaced: false, limit: 5 },
    undefined,
    FOLLOW,
  );
  const rows = page.items?.map(
    (job) => html`
      <tr key=${job.id}>
        <td><${JobName} job=${job} /></td>
        <td>${moment(job.finished_at ?? job.created_at)}</td>
        <td><${JobControls} job=${job} mayChange /></td>
      </tr>
    `,
  );
  return html`
    <${Card} title="Failed jobs">
      <${Listed} list=${page} empty="No job has failed.">
        <${Table} label="Failed jobs" head=${["Job", "When", ""]}>${rows}<//>
      <//>
      <${Pager} page=${page} />
    <//>
  `;
}
