// Training and activating models, and the card of each.
import { useState } from "../vendor/preact-hooks.js";
import { call, may, unfinished, url, useAction, useApi, useJob, usePages } from "../api.js";
import { html } from "../html.js";
import { metricName } from "../parts/behaviour.js";
import {
  Card,
  Empty,
  Field,
  formValues,
  JobState,
  moment,
  navigate,
  Pager,
  percent,
  Problem,
  ProcedureSelect,
  Table,
  Tag,
  Title,
  useProcedure,
  Waiting,
  words,
} from "../ui.js";

/** @import { Accuracy, CrossValidation, Estimate, ModelOut } from "#schema" */
/** @import { Procedure, Readiness } from "#schema" */
/** @import { FormHandler, PageQuery } from "#types" */

/** @type {Record<string, string>} */
const BASELINES = { duration_only: "Guessing from duration", mean_rating: "Guessing the mean" };

/**
 * A figure with its confidence interval.
 * @param {Estimate} figure
 * @param {number} decimals
 */
function estimate({ value, low, high }, decimals) {
  return html`
    <strong>${value.toFixed(decimals)}</strong>
    <span class="quiet nowrap">(${low.toFixed(decimals)} to ${high.toFixed(decimals)})</span>
  `;
}

/** @param {{ model: ModelOut }} props */
function Standing({ model }) {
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

/** @param {{ model: ModelOut, label: string, onDone: () => void }} props */
function Activate({ model, label, onDone }) {
  const [act, error] = useAction();
  const [jobId, setJobId] = useState(/** @type {string | null} */ (null));
  const job = useJob(jobId, onDone);
  if (job && job.status !== "succeeded") return html`<${JobState} job=${job} />`;
  if (!may()) return null;
  if (model.active) {
    const deactivate = act(async () => {
      if (!confirm("Deactivate this model? Cases will show no score until one is active.")) return;
      setJobId((await call("POST", url(`/models/${model.id}/deactivate`))).job_id);
    });
    return html`<button onClick=${deactivate}>Deactivate</button> <${Problem} text=${error} />`;
  }

  /** @param {{ force?: true }} query */
  const activate = async (query) => {
    const started = await call("POST", url(`/models/${model.id}/activate`, query));
    setJobId(started.job_id);
  };
  const force = () => {
    const question =
      "This model is not shown to be better. Its results will say so. Activate it anyway?";
    if (confirm(question)) act(() => activate({ force: true }))();
  };
  const unproven = model.cross_validation && !model.beats_baselines;
  // The API may refuse a proven model too, so a refusal offers to force it.
  const button =
    unproven || error
      ? html`<button onClick=${force}>Activate anyway</button>`
      : html`<button class="primary" onClick=${act(() => activate({}))}>${label}</button>`;
  return html`${button} <${Problem} text=${error} />`;
}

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

/** @param {{ procedure: Procedure, onTrained: () => void }} props */
function Training({ procedure, onTrained }) {
  const readiness = useApi(url(`/procedures/${procedure.name}/readiness`)).data;
  const runs = useApi(url("/training-runs", { procedure: procedure.name, limit: 1 }));
  const last = runs.data?.items[0];
  const live = useJob(last && unfinished(last) && last.id, () => {
    runs.reload();
    onTrained();
  });
  const run = live ?? last;
  const [act, error] = useAction();
  /** @type {FormHandler} */
  const start = act(async ({ currentTarget: form }) => {
    await call("POST", url("/training-runs"), { procedure: procedure.name, ...formValues(form) });
    runs.reload();
  });

  let controls = null;
  if (run && unfinished(run)) {
    const cancel = act(() => call("POST", url(`/jobs/${run.id}/cancel`)));
    controls = html`
      <div class="actions" role="status">
        <${JobState} job=${run} />
        ${may() && html`<button onClick=${cancel}>Cancel</button>`}
      </div>
    `;
  } else if (may() && readiness) {
    controls = html`
      <${TrainingForm} procedure=${procedure} readiness=${readiness} onSubmit=${start} />
    `;
  }
  const counts =
    readiness &&
    html`
      <p>
        ${readiness.learnable_cases} rated cases by ${readiness.surgeons} surgeons;
        ${readiness.cases_with_events} cases have event labels. ${readiness.message}
      </p>
    `;
  const failure = run?.status === "failed" && `The last run failed. ${run.error}`;
  return html`
    <${Card} title="Train a model">
      ${counts} ${controls}
      <${Problem} text=${error ?? failure} />
    <//>
  `;
}

/** @param {{ models?: ModelOut[], error?: string, onActivated: () => void }} props */
function ModelTable({ models, error, onActivated }) {
  if (!models) return html`<${Waiting} error=${error} />`;
  if (!models.length) return html`<${Empty}>No model has been trained for this procedure.<//>`;
  const active = models.find((model) => model.active);
  const rows = models.map((model) => {
    const validation = model.cross_validation;
    // Ids sort by the time at which they were made.
    const label = active && model.id < active.id ? "Roll back to this" : "Activate";
    return html`
      <tr key=${model.id}>
        <td><a href="#/models/${model.id}">${moment(model.created_at)}</a></td>
        <td><${Standing} model=${model} /></td>
        <td>${validation && estimate(validation.ranking ?? validation.spearman, 2)}</td>
        <td>${validation && estimate(validation.mean_absolute_error, 1)}</td>
        <td class="end"><${Activate} model=${model} label=${label} onDone=${onActivated} /></td>
      </tr>
    `;
  });
  const head = ["Trained", "Standing", "Correlation", "Mean error", ""];
  return html`<${Table} label="Models" head=${head}>${rows}<//>`;
}

/** @param {{ procedure: Procedure }} props */
function Models({ procedure }) {
  const page = usePages("/models", { procedure: procedure.name });
  return html`
    <${Training} procedure=${procedure} onTrained=${page.reload} />
    <${Card} title="Trained models">
      <${ModelTable} models=${page.items} error=${page.error} onActivated=${page.reload} />
      <${Pager} page=${page} />
    <//>
  `;
}

/** @param {{ query: PageQuery }} props */
export function ModelsPage({ query }) {
  const { all, chosen } = useProcedure(query);
  /** @param {string} procedure */
  const choose = (procedure) => navigate("/models", { procedure });
  return html`
    <${Title} text="Models">
      <${ProcedureSelect} all=${all} value=${chosen?.name} onChoose=${choose} />
    <//>
    ${chosen && html`<${Models} key=${chosen.name} procedure=${chosen} />`}
  `;
}

/**
 * @param {string} name
 * @param {Accuracy} accuracy
 */
function accuracyRow(name, { ranking, spearman, mean_absolute_error }) {
  return html`
    <tr>
      <td>${name}</td>
      <td>${estimate(ranking ?? spearman, 2)}</td>
      <td>${estimate(mean_absolute_error, 1)}</td>
    </tr>
  `;
}

/** @param {{ id: string, validation: CrossValidation }} props */
function Validation({ id, validation }) {
  const { baselines, paths, surgeons, predictions, interval_half_width } = validation;
  const accuracyHead = ["Scored by", "Rank correlation", "Mean error"];
  const accuracyRows = [
    accuracyRow("This model", validation),
    ...Object.entries(baselines).map(([name, each]) => accuracyRow(BASELINES[name], each)),
    ...Object.entries(paths).map(([name, each]) => accuracyRow(`${words(name)} path alone`, each)),
  ];
  const surgeonHead = ["Surgeon", "Cases", "Mean error", "Compared with the raters"];
  const surgeonRows = surgeons.map(
    ({ surgeon, cases, mean_absolute_error, bias }) => html`
      <tr>
        <td>${surgeon}</td>
        <td>${cases}</td>
        <td>${mean_absolute_error.toFixed(1)}</td>
        <td>${Math.abs(bias).toFixed(1)} ${bias < 0 ? "lower" : "higher"}</td>
      </tr>
    `,
  );
  return html`
    <div class="columns">
      <${Card} title="On surgeons that it had not seen">
        <p>
          From ${predictions.length} cases, each scored with its surgeon left out. A score's 90%
          interval is ±${interval_half_width.toFixed(1)} points. Brackets are 95% confidence
          intervals.
        </p>
        <${Table} label="Held-out figures" head=${accuracyHead}>${accuracyRows}<//>
      <//>
      <${Card} title="Scores against ratings">
        <img
          class="plot"
          src=${url(`/models/${id}/plot`)}
          alt="Each case's held-out score against its rating"
        />
      <//>
    </div>
    <${Card} title="By surgeon">
      <${Table} label="Error by surgeon" head=${surgeonHead}>${surgeonRows}<//>
    <//>
  `;
}

/** @param {{ metrics: ModelOut["metrics"] }} props */
function MetricCorrelations({ metrics }) {
  const rows = Object.entries(metrics).map(
    ([name, { spearman, share }]) => html`
      <tr>
        <td>${metricName(name)}</td>
        <td>${estimate(spearman, 2)}</td>
        <td>${percent(share)}</td>
      </tr>
    `,
  );
  if (!rows.length) return null;
  const head = ["Metric", "Rank correlation", "Share of the model"];
  return html`
    <${Card} title="The metrics and the ratings">
      <${Table} label="Metrics" head=${head}>${rows}<//>
    <//>
  `;
}

/** @param {ModelOut["rater_agreement"]} raters */
function describeAgreement(raters) {
  if (!raters) return "Too few cases have two raters to say how far raters agree.";
  const difference = raters.mean_absolute_difference.toFixed(1);
  const icc = raters.intraclass_correlation.toFixed(2);
  return `On ${raters.cases} cases, two raters differ by ${difference} points (ICC ${icc}).`;
}

/**
 * Returns what else a reader should know of a model, in sentences.
 * @param {ModelOut} model
 */
function factsAbout({ cross_validation, rater_agreement, events, extractors, backbone, notes }) {
  const facts = [];
  if (cross_validation) facts.push(describeAgreement(rater_agreement));
  if (events) {
    facts.push(
      `Its likeliest event is right for ${percent(events.accuracy)} of the time ` +
        `in ${events.cases.length} held-out cases.`,
    );
  }
  if (extractors.visual || extractors.clips?.includes(backbone)) {
    facts.push(`Its image network is ${backbone}.`);
  }
  return [...facts, ...notes];
}

/**
 * Says in plain words what the model has been shown to do, and what would show more.
 * @param {{ model: ModelOut }} props
 */
function Verdict({ model }) {
  const { beats_baselines, adds_to_duration, items, shares, definition } = model;
  const more = model.cross_validation?.more_data;
  if (!more) return null;
  let verdict = "It scores new surgeons better than duration alone does.";
  if (!beats_baselines) {
    verdict = "It is not clearly better than guessing the mean rating, or is worse than duration.";
  } else if (!adds_to_duration) {
    verdict = "It beats the mean rating, but has not been shown to add anything to duration.";
  }
  const advice = more.surgeons
    ? `About ${more.surgeons} more surgeons, with ${more.ratings} rated cases between them, ` +
      "would tell how well it ranks to within about 0.2. New surgeons help most."
    : "It has enough surgeons and ratings for its figures to be firm.";
  const paths = Object.entries(shares)
    .sort(([, a], [, b]) => b - a)
    .map(([name, share]) => `${name} ${percent(share)}`);
  const scored = Object.keys(items).map((name) => words(name).toLowerCase());
  const itemsLine = scored.length
    ? `These items passed the same test, and are scored: ${scored.join(", ")}.`
    : "No single item has passed the same test, so none is scored.";
  return html`
    <${Card} title="What it can do">
      <p><strong>${verdict}</strong> ${advice}</p>
      <p>Its paths count: ${paths.join(", ")}. ${definition.scale.items.length > 0 && itemsLine}</p>
    <//>
  `;
}

/** @param {{ id: string }} props */
export function ModelPage({ id }) {
  const { data: model, error, reload } = useApi(url(`/models/${id}`));
  if (!model) return html`<${Waiting} error=${error} />`;
  const validation = model.cross_validation;
  return html`
    <${Title} text="Model card">
      ${may() && html`<a class="button" download href=${url(`/models/${id}/bundle`)}>Export</a>`}
      <${Activate} model=${model} label="Activate" onDone=${reload} />
    <//>
    <p class="byline">
      ${model.definition.title} · trained ${moment(model.created_at)}
      <${Standing} model=${model} />
    </p>
    <${Verdict} model=${model} />
    ${validation && html`<${Validation} id=${id} validation=${validation} />`}
    <${MetricCorrelations} metrics=${model.metrics} />
    <${Card} title="More about it">
      <ul>
        ${factsAbout(model).map((fact) => html`<li>${fact}</li>`)}
      </ul>
    <//>
  `;
}
