import { may, session, unfinished, url, useApi, usePages } from "../api.js";
import { isBlind, ShortScore } from "../parts/score.js";
import { Upload } from "../parts/upload.js";
import { Card, caseName, day, Empty, Field, formValues, html, JobState, navigate, Pager, ProcedureSelect, Table, Title, useProcedure, Waiting } from "../ui.js";

const Choice = ({ label, name, value, options }) => html`<${Field} label=${label}><select name=${name}>
  ${Object.entries({ "": "All", ...options }).map(([key, text]) => html`<option value=${key} selected=${key === (value ?? "")}>${text}</option>`)}
</select></${Field}>`;

/** What stands between this procedure and its first score. */
function NextStep({ procedure }) {
  const readiness = useApi(url(`/procedures/${procedure.name}/readiness`)).data;
  const models = useApi(url("/models", { procedure: procedure.name, limit: 500 })).data;
  if (!readiness || !models || models.items.some((model) => model.active && model.paths.length)) return null;
  const [section, label] = readiness.ready ? ["models", "Go to models"] : ["rate", "Rate cases"];
  return html`<p class="notice">
    <strong>${procedure.title} has no scores yet.</strong> ${readiness.message ?? "There are enough ratings to train and activate a model."}
    ${" "}${may("rater") && html`<a href="#/${section}?procedure=${procedure.name}">${label}</a>`}
  </p>`;
}

export function CasesPage({ query }) {
  const page = usePages("/cases", query, ({ job }) => unfinished(job));
  const { all, chosen } = useProcedure(query);
  const filter = (event) => {
    event.preventDefault();
    navigate("/cases", formValues(event.currentTarget));
  };
  const reads = may("viewer", "rater");
  const filtered = Object.keys(query).length > 0;
  const current = all?.find(({ name }) => name === (query.procedure ?? page.items?.[0]?.procedure));
  return html`<${Title} text="Cases">
      ${reads && ["csv", "xlsx"].map((format) => html`<a class="button" download href=${url("/exports/cases", { ...query, format })}>Export ${format.toUpperCase()}</a>`)}
    </${Title}>
    ${current && reads && !session.user.surgeon && html`<${NextStep} key=${current.name} procedure=${current} />`}
    ${may("uploader") && chosen && html`<${Upload} procedures=${all} procedure=${chosen.name} onDone=${page.reload} />`}
    <${Card}>
      <form class="fields" role="search" onSubmit=${filter} onChange=${filter}>
        <${Field} label="Search"><input type="search" name="search" defaultValue=${query.search} placeholder="Reference or surgeon" /></${Field}>
        <${ProcedureSelect} all=${all} value=${query.procedure} any />
        <${Choice} label="Analysis" name="status" value=${query.status}
          options=${{ queued: "Waiting", running: "Running", succeeded: "Done", failed: "Failed", cancelled: "Cancelled" }} />
        <${Choice} label="Ratings" name="rated" value=${query.rated} options=${{ true: "Rated", false: "Not rated" }} />
      </form>
      ${!page.items ? html`<${Waiting} error=${page.error} />`
        : !page.items.length ? html`<${Empty}>${filtered ? "No case matches. Try fewer filters."
            : may("uploader") ? "There are no cases yet. Add the first one above." : "There are no cases for you to see yet."}</${Empty}>`
        : html`<${Table} label="Cases" head=${["Case", "Surgeon", "Procedure", "Date", "Analysis", "Score (90% interval)"]}>
          ${page.items.map((each) => html`<tr key=${each.id}>
            <td><a href="#/cases/${each.id}">${caseName(each)}</a></td>
            <td>${each.surgeon ?? html`<span class="quiet">Not named</span>`}</td>
            <td>${all?.find(({ name }) => name === each.procedure)?.title}</td>
            <td class="nowrap">${day(each.performed_on ?? each.created_at)}</td>
            <td><${JobState} job=${each.job} /></td>
            <td>${each.score?.grs && isBlind(each) ? html`<a href="#/rate/${each.id}">Rate it first</a>` : html`<${ShortScore} score=${each.score} />`}</td>
          </tr>`)}
        </${Table}>`}
      <${Pager} page=${page} />
    </${Card}>`;
}
