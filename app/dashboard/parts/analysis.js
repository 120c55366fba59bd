// The state of a case's analysis, with the means to stop it or to try it again.
import { call, may, unfinished, url, useAction } from "../api.js";
import { html } from "../html.js";
import { Card, JobState, Problem } from "../ui.js";
import { NamedCases } from "./named-cases.js";

/** @import { CaseSummary, JobOut } from "#schema" */

/**
 * "Try again" stands before the state and "Cancel" after it, so neither appears under a pointer
 * that has just pressed the other.
 * @param {{ job: JobOut, mayChange: boolean }} props
 */
export function JobControls({ job, mayChange }) {
  const [act, error] = useAction();
  const cancel = act(() => call("POST", url(`/jobs/${job.id}/cancel`)));
  const retry = act(() =>
    call("POST", url(`/jobs/${job.id}/retry`)).catch((failure) => {
      if (failure.code !== "job_not_retryable") throw failure; // else it was tried again already
    }),
  );
  const reason = html`<${NamedCases} text=${job.error ?? ""} />`;
  const stoppable = unfinished(job) && !job.cancel_requested;
  const stopped = job.status === "failed" || job.status === "cancelled";
  return html`
    <div class="actions job-controls">
      ${mayChange && stopped && html`<button key="retry" onClick=${retry}>Try again</button>`}
      <span role="status"><${JobState} job=${job} reason=${reason} /></span>
      ${mayChange && stoppable && html`<button key="cancel" onClick=${cancel}>Cancel</button>`}
    </div>
    <${Problem} text=${error} />
  `;
}

/**
 * Shown for as long as the case's job has not succeeded.
 * @param {{ summary: CaseSummary }} props
 */
export function Analysis({ summary: { job } }) {
  if (job.status === "succeeded") return null;
  return html`<${Card} title="Analysis">
    <${JobControls} job=${job} mayChange=${may("uploader")} />
  <//>`;
}
