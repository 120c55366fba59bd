// A model's card: what it has been shown to do, and on what.
import { useState } from "../vendor/preact-hooks.js";
import { FOLLOW, may, url, useApi } from "../api.js";
import { html } from "../html.js";
import { metricName } from "../parts/behaviour.js";
import { Activate, estimate, Standing } from "../parts/model-standing.js";
import { NamedCases } from "../parts/named-cases.js";
import { Card, moment, percent, Table, Title, Waiting, words } from "../ui.js";

/** @import { Accuracy, CrossValidation, ModelOut } from "#schema" */

const FIRST_FACTS = 10; // each may name a case, which takes a request

/** @type {Record<string, string>} */
const BASELINES = { duration_only: "Guessing from duration", mean_rating: "Guessing the mean" };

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

/** @param {{ facts: string[] }} props */
function Facts({ facts }) {
  const [count, setCount] = useState(FIRST_FACTS);
  const items = facts.slice(0, count).map((fact) => html`<li><${NamedCases} text=${fact} /></li>`);
  const more = html`<button onClick=${() => setCount(count + 5 * FIRST_FACTS)}>
    Show more (${facts.length - count})
  </button>`;
  return html`
    <${Card} title="More about it">
      <ul>
        ${items}
      </ul>
      ${facts.length > count && more}
    <//>
  `;
}

/** @param {{ id: string }} props */
export function ModelPage({ id }) {
  const { data: model, error } = useApi(url(`/models/${id}`), undefined, FOLLOW);
  if (!model) return html`<${Waiting} error=${error} />`;
  const validation = model.cross_validation;
  return html`
    <${Title} text="Model card">
      ${may() && html`<a class="button" download href=${url(`/models/${id}/bundle`)}>Export</a>`}
      <${Activate} model=${model} label="Activate" />
    <//>
    <p class="byline">
      ${model.definition.title} · trained ${moment(model.created_at)}
      <${Standing} model=${model} />
    </p>
    <${Verdict} model=${model} />
    ${validation && html`<${Validation} id=${id} validation=${validation} />`}
    <${MetricCorrelations} metrics=${model.metrics} />
    <${Facts} facts=${factsAbout(model)} />
  `;
}
