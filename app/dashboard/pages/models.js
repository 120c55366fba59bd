// A procedure's models: training one, and choosing which is active.
import { FOLLOW, usePages } from "../api.js";
import { html } from "../html.js";
import { Activate, estimate, Standing } from "../parts/model-standing.js";
import { Training } from "../parts/training.js";
import {
  Card,
  Listed,
  moment,
  navigate,
  Pager,
  ProcedureSelect,
  Table,
  Title,
  useProcedure,
  Waiting,
} from "../ui.js";

/** @import { ModelOut, Procedure } from "#schema" */
/** @import { PageQuery } from "#types" */

/** @param {{ models: ModelOut[] }} props */
function ModelTable({ models }) {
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
        <td class="end"><${Activate} model=${model} label=${label} /></td>
      </tr>
    `;
  });
  const head = ["Trained", "Standing", "Correlation", "Mean error", ""];
  return html`<${Table} label="Models" head=${head}>${rows}<//>`;
}

/** @param {{ procedure: Procedure }} props */
function Models({ procedure }) {
  const page = usePages("/models", { procedure: procedure.name }, undefined, FOLLOW);
  return html`
    <${Training} procedure=${procedure} />
    <${Card} title="Trained models">
      <${Listed} list=${page} empty="No model has been trained for this procedure.">
        <${ModelTable} models=${page.items ?? []} />
      <//>
      <${Pager} page=${page} />
    <//>
  `;
}

/** @param {{ query: PageQuery }} props */
export function ModelsPage({ query }) {
  const { all, chosen, error } = useProcedure(query);
  /** @param {string} procedure */
  const choose = (procedure) => navigate("/models", { procedure });
  return html`
    <${Title} text="Models">
      <${ProcedureSelect} all=${all} value=${chosen?.name} onChoose=${choose} />
    <//>
    ${chosen ? html`<${Models} key=${chosen.name} procedure=${chosen} />` : html`<${Waiting} error=${error} />`}
  `;
}
