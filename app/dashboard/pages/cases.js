// The list of cases, with its filters and the form that adds one.
import { useEffect, useState } from "../vendor/preact-hooks.js";
import { FOLLOW, may, session, unfinished, url, useApi, usePages } from "../api.js";
import { html } from "../html.js";
import { useProcedures } from "../parts/fields.js";
import { isBlind, ShortScore } from "../parts/score.js";
import { Upload } from "../parts/upload.js";
import {
  Card,
  caseName,
  Field,
  formValues,
  JobState,
  Listed,
  navigate,
  operationDay,
  Pager,
  ProcedureSelect,
  Table,
  Title,
} from "../ui.js";

/** @import { CaseSummary, JobOut, Procedure } from "#schema" */
/** @import { FormHandler, InputHandler, PageQuery } from "#types" */

/** @type {Record<JobOut["status"], string>} */
const STATUSES = {
  queued: "Waiting",
  running: "Running",
  succeeded: "Done",
  failed: "Failed",
  cancelled: "Cancelled",
};
const RATED = { true: "Rated", false: "Not rated" };

/**
 * A filter whose first option is "All".
 * @param {{ label: string, name: string, value?: string, options: Record<string, string> }} props
 */
function Choice({ label, name, value = "", options }) {
  const choices = Object.entries({ "": "All", ...options }).map(
    ([key, text]) => html`<option value=${key} selected=${key === value}>${text}</option>`,
  );
  return html`
    <${Field} label=${label}>
      <select name=${name}>
        ${choices}
      </select>
    <//>
  `;
}

/** @param {{ query: PageQuery, procedures: Procedure[] | undefined }} props */
function Filters({ query, procedures }) {
  const [search, setSearch] = useState(query.search ?? "");
  useEffect(() => setSearch(query.search ?? ""), [query.search]); // as after Back
  /** @type {FormHandler} */
  const filter = (event) => {
    event.preventDefault();
    const values = formValues(event.currentTarget);
    navigate("/cases", { ...values, search: values.search?.trim() });
  };
  /** @type {InputHandler} */
  const type = ({ currentTarget: input }) => {
    setSearch(input.value);
    // The box's own button for clearing it submits nothing.
    if (!input.value) input.form?.requestSubmit();
  };
  return html`
    <form class="fields" role="search" onSubmit=${filter} onChange=${filter}>
      <${Field} label="Search">
        <input
          type="search"
          name="search"
          maxlength=${200}
          value=${search}
          onInput=${type}
          placeholder="Reference or surgeon"
        />
      <//>
      <${ProcedureSelect} all=${procedures} value=${query.procedure} any />
      <${Choice} label="Analysis" name="status" value=${query.status} options=${STATUSES} />
      <${Choice} label="Ratings" name="rated" value=${query.rated} options=${RATED} />
    </form>
  `;
}

/**
 * What stands between this procedure and its first score.
 * @param {{ procedure: Procedure }} props
 */
function NextStep({ procedure }) {
  const readiness = useApi(url(`/procedures/${procedure.name}/readiness`)).data;
  const models = useApi(url("/models", { procedure: procedure.name, limit: 500 })).data;
  if (!readiness || !models) return null;
  if (models.items.some((model) => model.active && model.paths.length)) return null;
  const [section, label] = readiness.ready ? ["models", "Go to models"] : ["rate", "Rate cases"];
  return html`
    <p class="notice">
      <strong>${procedure.title} has no scores yet.</strong>
      ${readiness.message ?? "There are enough ratings to train and activate a model."}
      ${may("rater") && html`<a href="#/${section}?procedure=${procedure.name}">${label}</a>`}
    </p>
  `;
}

/** @param {{ summary: CaseSummary, procedures: Procedure[] | undefined }} props */
function CaseRow({ summary, procedures }) {
  const score =
    summary.score?.grs && isBlind(summary)
      ? html`<a href="#/rate/${summary.id}">Rate it first</a>`
      : html`<${ShortScore} score=${summary.score} />`;
  return html`
    <tr>
      <td><a href="#/cases/${summary.id}">${caseName(summary)}</a></td>
      <td>${summary.surgeon ?? html`<span class="quiet">Not named</span>`}</td>
      <td>${procedures?.find(({ name }) => name === summary.procedure)?.title}</td>
      <td class="nowrap">${operationDay(summary)}</td>
      <td><${JobState} job=${summary.job} /></td>
      <td>${score}</td>
    </tr>
  `;
}

/** @param {PageQuery} query */
function whyEmpty(query) {
  if (Object.keys(query).length) return "No case matches. Try fewer filters.";
  if (may("uploader")) return "There are no cases yet. Add the first one above.";
  return "There are no cases for you to see yet.";
}

/**
 * @param {object} props
 * @param {{ items?: CaseSummary[], error?: string }} props.page
 * @param {PageQuery} props.query
 * @param {Procedure[] | undefined} props.procedures
 */
function CaseTable({ page, query, procedures }) {
  const head = ["Case", "Surgeon", "Procedure", "Operated on", "Analysis", "Score (90% interval)"];
  const rows = page.items?.map(
    (each) => html`<${CaseRow} key=${each.id} summary=${each} procedures=${procedures} />`,
  );
  return html`
    <${Listed} list=${page} empty=${whyEmpty(query)}>
      <${Table} label="Cases" head=${head}>${rows}<//>
    <//>
  `;
}

/** @param {{ query: PageQuery }} props */
export function CasesPage({ query }) {
  const page = usePages("/cases", query, ({ job }) => unfinished(job), FOLLOW);
  const all = useProcedures();
  const reads = may("viewer", "rater");
  const exportLinks = ["csv", "xlsx"].map((format) => {
    const address = url("/exports/cases", { ...query, format });
    return html`<a class="button" download href=${address}>Export ${format.toUpperCase()}</a>`;
  });
  const listed = all?.find(({ name }) => name === (query.procedure ?? page.items?.[0]?.procedure));
  const nextStep = listed && html`<${NextStep} key=${listed.name} procedure=${listed} />`;
  return html`
    <${Title} text="Cases">${reads && exportLinks}<//>
    ${reads && !session.user?.surgeon && nextStep} ${may("uploader") && html`<${Upload} />`}
    <${Card}>
      <${Filters} query=${query} procedures=${all} />
      <${CaseTable} page=${page} query=${query} procedures=${all} />
      <${Pager} page=${page} />
    <//>
  `;
}
