import { useState } from "../vendor/preact-hooks.js";
import { call, may, unfinished, url, useAction, useApi, useJob, usePages } from "../api.js";
import { metricName } from "../parts/behaviour.js";
import { Card, Empty, Field, formValues, html, JobState, moment, navigate, Pager, percent, Problem, ProcedureSelect, Table, Tag, Title, useProcedure, Waiting, words } from "../ui.js";

const BASELINES = { duration_only: "Guessing from duration", mean_rating: "Guessing the mean" };
const estimate = ({ value, low, high }, decimals) =>
  html`<strong>${value.toFixed(decimals)}</strong> <span class="quiet nowrap">(${low.toFixed(decimals)} to ${high.toFixed(decimals)})</span>`;

const Standing = ({ model }) => html`
  ${model.active && html`<${Tag} kind="good">Active</${Tag}>`}
  ${model.synthetic && html`<${Tag} kind="warn">Synthetic</${Tag}>`}
  ${!model.paths.length ? html`<${Tag}>Gives no score</${Tag}>` : !model.beats_baselines && html`<${Tag} kind="warn">No better than guessing</${Tag}>`}`;

function Activate({ model, label, onDone }) {
  const [act, error] = useAction();
  const [jobId, setJobId] = useState(null);
  const job = useJob(jobId, onDone);
  const activate = (force) => act(async () => setJobId((await call("POST", url(`/models/${model.id}/activate`, { force }))).job_id));
  if (job && job.status !== "succeeded") return html`<${JobState} job=${job} />`;
  if (!may() || model.active) return null;
  const unproven = model.cross_validation && !model.beats_baselines;
  const forced = (event) => confirm("This model is not shown to be better. Its results will say so. Activate it anyway?") && activate(true)(event);
  return html`${unproven || error ? html`<button onClick=${forced}>Activate anyway</button>` : html`<button class="primary" onClick=${activate(null)}>${label}</button>`}
    <${Problem} text=${error} />`;
}

function Training({ procedure, onTrained }) {
  const readiness = useApi(url(`/procedures/${procedure.name}/readiness`)).data;
  const runs = useApi(url("/training-runs", { procedure: procedure.name, limit: 1 }));
  const last = runs.data?.items[0];
  const live = useJob(last && unfinished(last) && last.id, () => [runs.reload(), onTrained()]);
  const [act, error] = useAction();
  const start = act(({ target }) => call("POST", url("/training-runs"), { procedure: procedure.name, ...formValues(target) }).then(runs.reload));
  const run = live ?? last;
  return html`<${Card} title="Train a model">
    ${readiness && html`<p>${readiness.rated_cases} rated cases by ${readiness.surgeons} surgeons; ${readiness.cases_with_events} cases have event labels. ${readiness.message}</p>`}
    ${run && unfinished(run)
      ? html`<div class="actions" role="status"><${JobState} job=${run} />
          ${may() && html`<button onClick=${act(() => call("POST", url(`/jobs/${run.id}/cancel`)))}>Cancel</button>`}</div>`
      : may() && readiness && html`<form class="fields" onSubmit=${start}>
          <${Field} label="What to learn"><select name="learn">
            <option value="skill" disabled=${!readiness.ready}>Skill, from ratings</option>
            ${!procedure.paths.behaviour && html`<option value="events">Events only, from event labels</option>
              <option value="tools">Instruments only, with no labels</option>`}
          </select></${Field}>
          <button class="primary">Start training</button>
        </form>`}
    <${Problem} text=${error ?? (run?.status === "failed" && `The last run failed. ${run.error}`)} />
  </${Card}>`;
}

export function ModelsPage({ query }) {
  const { all, chosen } = useProcedure(query);
  return html`<${Title} text="Models">
      <${ProcedureSelect} all=${all} value=${chosen?.name} onChange=${({ target }) => navigate("/models", { procedure: target.value })} />
    </${Title}>
    ${chosen && html`<${Models} key=${chosen.name} procedure=${chosen} />`}`;
}

function Models({ procedure }) {
  const page = usePages("/models", { procedure: procedure.name });
  const active = page.items?.find((model) => model.active);
  return html`<${Training} procedure=${procedure} onTrained=${page.reload} />
    <${Card} title="Trained models">
      ${!page.items ? html`<${Waiting} error=${page.error} />`
        : !page.items.length ? html`<${Empty}>No model has been trained for this procedure.</${Empty}>`
        : html`<${Table} label="Models" head=${["Trained", "Standing", "Correlation", "Mean error", ""]}>
          ${page.items.map((model) => html`<tr key=${model.id}>
            <td><a href="#/models/${model.id}">${moment(model.created_at)}</a></td>
            <td><${Standing} model=${model} /></td>
            <td>${model.cross_validation && estimate(model.cross_validation.spearman, 2)}</td>
            <td>${model.cross_validation && estimate(model.cross_validation.mean_absolute_error, 1)}</td>
            <td class="end"><${Activate} model=${model} label=${model.id < active?.id ? "Roll back to this" : "Activate"} onDone=${page.reload} /></td>
          </tr>`)}
        </${Table}>`}
      <${Pager} page=${page} />
    </${Card}>`;
}

function Validation({ model: { id, cross_validation: figures } }) {
  const rows = [
    ["This model", figures],
    ...Object.entries(figures.baselines).map(([name, each]) => [BASELINES[name], each]),
    ...Object.entries(figures.paths).map(([name, each]) => [`${words(name)} path alone`, each]),
  ];
  return html`<div class="columns">
      <${Card} title="On surgeons that it had not seen">
        <p>From ${figures.predictions.length} cases, each scored with its surgeon left out. A score's 90% interval is ±${figures.interval_half_width.toFixed(1)} points. Brackets are 95% confidence intervals.</p>
        <${Table} label="Held-out figures" head=${["Scored by", "Rank correlation", "Mean error"]}>
          ${rows.map(([name, each]) => html`<tr><td>${name}</td><td>${estimate(each.spearman, 2)}</td><td>${estimate(each.mean_absolute_error, 1)}</td></tr>`)}
        </${Table}>
      </${Card}>
      <${Card} title="Scores against ratings"><img class="plot" src=${url(`/models/${id}/plot`)} alt="Each case's held-out score against its rating" /></${Card}>
    </div>
    <${Card} title="By surgeon"><${Table} label="Error by surgeon" head=${["Surgeon", "Cases", "Mean error", "Compared with the raters"]}>
      ${figures.surgeons.map((each) => html`<tr><td>${each.surgeon}</td><td>${each.cases}</td><td>${each.mean_absolute_error.toFixed(1)}</td>
        <td>${Math.abs(each.bias).toFixed(1)} ${each.bias < 0 ? "lower" : "higher"}</td></tr>`)}
    </${Table}></${Card}>`;
}

export function ModelPage({ id }) {
  const { data: model, error, reload } = useApi(url(`/models/${id}`));
  if (!model) return html`<${Waiting} error=${error} />`;
  const { rater_agreement: raters, events } = model;
  return html`<${Title} text="Model card">
      ${may() && html`<a class="button" download href=${url(`/models/${id}/bundle`)}>Export</a>`}
      <${Activate} model=${model} label="Activate" onDone=${reload} />
    </${Title}>
    <p class="byline">${model.definition.title} · trained ${moment(model.created_at)} <${Standing} model=${model} /></p>
    ${model.cross_validation && html`<${Validation} model=${model} />`}
    ${Object.keys(model.metrics).length > 0 && html`<${Card} title="The metrics and the ratings">
      <${Table} label="Metrics" head=${["Metric", "Rank correlation", "Share of the model"]}>
        ${Object.entries(model.metrics).map(([name, each]) => html`<tr><td>${metricName(name)}</td><td>${estimate(each.spearman, 2)}</td><td>${percent(each.share)}</td></tr>`)}
      </${Table}>
    </${Card}>`}
    <${Card} title="More about it"><ul>
      ${model.cross_validation && html`<li>${raters
        ? `On ${raters.cases} cases, two raters differ by ${raters.mean_absolute_difference.toFixed(1)} points (ICC ${raters.intraclass_correlation.toFixed(2)}). No model can agree with them better than that.`
        : "Too few cases have two raters to say how far raters agree."}</li>`}
      ${events && html`<li>Its likeliest event is right for ${percent(events.accuracy)} of the time in ${events.cases.length} held-out cases.</li>`}
      ${(model.extractors.visual || model.extractors.clips?.includes(model.backbone)) && html`<li>Its image network is ${model.backbone}.</li>`}
      ${model.notes.map((note) => html`<li>${note}</li>`)}
    </ul></${Card}>`;
}
