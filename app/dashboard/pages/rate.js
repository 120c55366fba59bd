import { useState } from "../vendor/preact-hooks.js";
import { call, session, url, useAction, useApi } from "../api.js";
import { Marking } from "../parts/marking.js";
import { Player, usePlayback } from "../parts/player.js";
import { ShortScore } from "../parts/score.js";
import { Card, caseName, Empty, Field, formValues, html, navigate, Problem, ProcedureSelect, Table, Title, useProcedure, Waiting, words } from "../ui.js";
import { Analysis, useCase } from "./case.js";

const MOST_BUTTONS = 7;

export function RatingQueuePage({ query }) {
  const { all, chosen } = useProcedure(query);
  const { data, error } = useApi(chosen && url("/rating-queue", { procedure: chosen.name }));
  const readiness = useApi(chosen && !session.user.surgeon && url(`/procedures/${chosen.name}/readiness`)).data;
  return html`<${Title} text="Cases to rate">
      <${ProcedureSelect} all=${all} value=${chosen?.name} onChange=${({ target }) => navigate("/rate", { procedure: target.value })} />
    </${Title}>
    ${readiness?.message && html`<p class="notice">${readiness.message}</p>`}
    <${Card}>
      ${!data ? html`<${Waiting} error=${error} />`
        : !data.length ? html`<${Empty}>Nothing is waiting for your rating. A case appears here once it is analysed and names its surgeon.</${Empty}>`
        : html`<${Table} label="Cases to rate" head=${["Case", "Why it would help", ""]}>
          ${data.map((each) => html`<tr key=${each.case_id}><td>${caseName(each)}</td><td>${each.reason}</td>
            <td class="end"><a class="button" href="#/rate/${each.case_id}" aria-label="Rate ${caseName(each)}">Rate</a></td></tr>`)}
        </${Table}>`}
    </${Card}>`;
}

function Grade({ name, label, low, high, value, required }) {
  if (!Number.isInteger(low) || !Number.isInteger(high) || high - low >= MOST_BUTTONS) {
    return html`<${Field} label="${label} (${+low.toFixed(2)} to ${+high.toFixed(2)})">
      <input type="number" name=${name} min=${low} max=${high} step="any" defaultValue=${value} required=${required} /></${Field}>`;
  }
  const grades = Array.from({ length: high - low + 1 }, (_, n) => low + n);
  return html`<div class="grade" role="radiogroup" aria-label=${label}><span>${label}</span>
    ${grades.map((grade) => html`<label><input type="radio" name=${name} value=${grade} defaultChecked=${grade === value} required=${required} /><span>${grade}</span></label>`)}
  </div>`;
}

function RatingForm({ summary, procedure: { scale, in_body }, own, onSaved }) {
  const [act, error] = useAction();
  const [saved, setSaved] = useState(own);
  const count = scale.items.length;
  const submit = act(async ({ target }) => {
    const given = formValues(target);
    const items = Object.fromEntries(scale.items.map((name, index) => [name, given[`item${index}`]]));
    setSaved(await call("POST", url(`/cases/${summary.id}/ratings`), { grs: given.grs, clearness: given.clearness, items }));
    onSaved();
  });
  return html`<${Card} title="Your rating"><form onSubmit=${submit}>
    <p class="quiet">Higher is better. The model's score stays hidden until you submit.</p>
    ${scale.items.map((name, index) => html`<${Grade} name="item${index}" label=${words(name)} low=${scale.low / count} high=${scale.high / count} value=${own?.items[name]} required />`)}
    ${!count && html`<${Grade} name="grs" label="Overall" low=${scale.low} high=${scale.high} value=${own?.grs} required />`}
    ${in_body && html`<${Grade} name="clearness" label="Field clearness (optional)" low=${1} high=${5} value=${own?.clearness} />`}
    <${Problem} text=${error} />
    <div class="actions">
      <button class="primary">${saved ? "Update rating" : "Submit rating"}</button>
      ${saved && html`<a class="button" href="#/rate?procedure=${summary.procedure}">Next case</a>`}
    </div>
    <div role="status">${saved?.grs != null && html`<p class="notice">
      Saved: you gave <strong>${saved.grs}</strong>. The model: <${ShortScore} score=${summary.score} /> <a href="#/cases/${summary.id}">Open the case</a></p>`}</div>
  </form></${Card}>`;
}

function Rating({ summary, procedure, assessment: { coverage }, reload }) {
  const playback = usePlayback(summary.id);
  const ratings = useApi(url(`/cases/${summary.id}/ratings`, { limit: 500 }));
  const own = ratings.data?.items.find(({ rater }) => rater === session.user.name);
  return html`<div class="stage rating">
      <div><${Player} playback=${playback} coverage=${coverage} /></div>
      ${ratings.data ? html`<${RatingForm} summary=${summary} procedure=${procedure} own=${own} onSaved=${reload} />` : html`<${Waiting} error=${ratings.error} />`}
    </div>
    ${procedure.events.length > 0 && html`<${Marking} procedure=${procedure} coverage=${coverage} playback=${playback} />`}`;
}

/** The surgeon's name is left off this page, as it would sway the rating. */
export function RatePage({ id }) {
  const loaded = useCase(id);
  if (!loaded.ready) return html`<${Waiting} error=${loaded.error} />`;
  return html`<${Title} text="Rate ${caseName(loaded.summary)}" />
    <p class="byline">${loaded.procedure.title}</p>
    ${loaded.assessment ? html`<${Rating} ...${loaded} />` : html`<${Analysis} ...${loaded} />`}`;
}
