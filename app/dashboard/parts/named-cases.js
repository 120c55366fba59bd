// Stored texts name cases by id, as a reference must not outlive its case. People get the reference.
import { url, useApi } from "../api.js";
import { html } from "../html.js";
import { caseName } from "../ui.js";

const CASE_ID = /(?:\b[Cc]ase )?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/;

/** @param {{ id: string }} props */
function CaseLink({ id }) {
  const { data: summary, status } = useApi(url(`/cases/${id}`));
  if (status === 404) return html`<span>(a case that this site does not hold)</span>`;
  return html`<a href="#/cases/${id}">${caseName(summary ?? { id, reference: null })}</a>`;
}

/**
 * A text in which each case's id has become a link with the case's name.
 * @param {{ text: string }} props
 */
export function NamedCases({ text }) {
  // Splitting by a pattern with a group puts what the group matched at the odd places.
  return text.split(CASE_ID).map((part, n) => (n % 2 ? html`<${CaseLink} id=${part} />` : part));
}
