// What is shown of a model both in the list and on its card: its standing, and activating it.
import { useState } from "../vendor/preact-hooks.js";
import { ApiError, call, may, url, useAction, useJob } from "../api.js";
import { html } from "../html.js";
import { JobState, Problem, Tag } from "../ui.js";

/** @import { Estimate, ModelOut } from "#schema" */

/**
 * A figure with its confidence interval.
 * @param {Estimate} figure
 * @param {number} decimals
 */
export function estimate({ value, low, high }, decimals) {
  return html`
    <strong>${value.toFixed(decimals)}</strong>
    <span class="quiet nowrap">(${low.toFixed(decimals)} to ${high.toFixed(decimals)})</span>
  `;
}

/** @param {{ model: ModelOut }} props */
export function Standing({ model }) {
  const scores = model.paths.length > 0;
  return [
    model.active && html`<${Tag} kind="good">Active<//>`,
    model.synthetic && html`<${Tag} kind="warn">Synthetic<//>`,
    !scores && html`<${Tag}>Gives no score<//>`,
    scores && !model.beats_baselines && html`<${Tag} kind="warn">Unproven<//>`,
    model.beats_baselines &&
      model.adds_to_duration === false &&
      html`<${Tag} kind="warn">Adds nothing to duration<//>`,
  ];
}

/** @param {{ model: ModelOut, label: string }} props */
export function Activate({ model, label }) {
  const [act, error] = useAction();
  const [jobId, setJobId] = useState(/** @type {string | null} */ (null));
  const [unproven, setUnproven] = useState(false);
  const rescoring = useJob(jobId);
  if (!may()) return null;

  /** @param {{ force?: true }} query */
  async function activate(query) {
    try {
      setJobId((await call("POST", url(`/models/${model.id}/activate`, query))).job_id);
      setUnproven(false);
    } catch (failure) {
      if (failure instanceof ApiError && failure.code === "model_not_validated") setUnproven(true);
      throw failure;
    }
  }
  async function force() {
    const question =
      "This model is not shown to be better. Its results will say so. Activate it anyway?";
    if (confirm(question)) await activate({ force: true });
  }
  async function deactivate() {
    if (!confirm("Deactivate this model? Cases will show no score until one is active.")) return;
    setJobId((await call("POST", url(`/models/${model.id}/deactivate`))).job_id);
  }

  let button = html`<button class="primary" onClick=${act(() => activate({}))}>${label}</button>`;
  if (model.active) button = html`<button onClick=${act(deactivate)}>Deactivate</button>`;
  else if (unproven) button = html`<button onClick=${act(force)}>Activate anyway</button>`;
  const progress =
    rescoring &&
    rescoring.status !== "succeeded" &&
    html`<span role="status">Scoring the cases again: <${JobState} job=${rescoring} /></span>`;
  return html`${progress} ${button} <${Problem} text=${error} />`;
}
