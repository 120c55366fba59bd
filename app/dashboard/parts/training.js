// Whether a procedure has enough to learn from, and starting and following a training run.
import { call, FOLLOW, may, unfinished, url, useAction, useApi, useJob } from "../api.js";
import { html } from "../html.js";
import { Card, Field, formValues, Problem, Waiting } from "../ui.js";
import { JobControls } from "./analysis.js";
import { NamedCases } from "./named-cases.js";

/** @import { Procedure, Readiness } from "#schema" */
/** @import { FormHandler } from "#types" */

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {{ procedure: Procedure, readiness: Readiness, onSubmit: FormHandler }} props */
function TrainingForm({ procedure, readiness, onSubmit }) {
  const endoscopicOptions = html`
    <option value="events">Events only, from event labels</option>
    <option value="tools">Instruments only, with no labels</option>
  `;
  return html`
    <form class="fields" onSubmit=${onSubmit}>
      <${Field} label="What to learn">
        <select name="learn">
          <option value="skill" disabled=${!readiness.ready}>Skill, from ratings</option>
          ${!procedure.paths.behaviour && endoscopicOptions}
        </select>
      <//>
      <button class="primary">Start training</button>
    </form>
  `;
}

/** @param {{ procedure: Procedure }} props */
export function Training({ procedure }) {
  const { data: readiness, error: unready } = useApi(
    url(`/procedures/${procedure.name}/readiness`),
  );
  const runs = useApi(
    url("/training-runs", { procedure: procedure.name, limit: 1 }),
    undefined,
    FOLLOW,
  );
  const last = runs.data?.items[0];
  const run = useJob(last && unfinished(last) && last.id) ?? last;
  const [act, error] = useAction();
  if (!readiness || !runs.data) {
    return html`<${Card} title="Train a model"><${Waiting} error=${unready ?? runs.error} /><//>`;
  }

  /** @type {FormHandler} */
  const start = act(({ currentTarget: form }) =>
    call("POST", url("/training-runs"), { procedure: procedure.name, ...formValues(form) }),
  );
  const controls =
    run && unfinished(run)
      ? html`<${JobControls} job=${run} mayChange=${may()} />`
      : may() &&
        html`<${TrainingForm} procedure=${procedure} readiness=${readiness} onSubmit=${start} />`;
  const failure =
    run?.status === "failed" &&
    html`<p class="notice bad" role="alert">
      The last run failed. <${NamedCases} text=${run.error ?? ""} />
    </p>`;
  return html`
    <${Card} title="Train a model">
      <p>
        ${counted(readiness.learnable_cases, "rated case")} by
        ${counted(readiness.surgeons, "surgeon")}, and
        ${counted(readiness.cases_with_events, "case")} with event labels. ${readiness.message}
      </p>
      ${controls} ${failure}
      <${Problem} text=${error} />
    <//>
  `;
}
