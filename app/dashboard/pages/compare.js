// Two cases side by side, the earlier one first.
import { isId } from "../address.js";
import { html } from "../html.js";
import { useCase } from "../parts/case-data.js";
import { Assessed, Byline } from "../parts/review.js";
import { caseName, Problem, Title, Waiting } from "../ui.js";

/** @import { PageQuery } from "#types" */
/** @import { LoadedCase } from "../parts/case-data.js" */

/**
 * Orders cases as the learning curve does, where one with no date stands at its upload.
 * @param {LoadedCase} loaded
 */
const orderOf = ({ summary }) =>
  `${summary.performed_on ?? summary.created_at.slice(0, 10)} ${summary.id}`;

/**
 * Returns why a difference could be the models' and not the surgeon's, or null if it could not.
 * @param {LoadedCase[]} sides
 */
function whyNotComparable([a, b]) {
  if (a.summary.procedure !== b.summary.procedure) {
    return "These cases are of different procedures, so their scores cannot be compared.";
  }
  if (a.assessment && b.assessment && a.assessment.model?.id !== b.assessment.model?.id) {
    return "The active model has not scored both cases yet. They are shown here once it has.";
  }
  return null;
}

/** @param {{ ids: string[] }} props */
function Sides({ ids }) {
  const [a, b] = [useCase(ids[0]), useCase(ids[1])];
  if (!a.data || !b.data) return html`<${Waiting} error=${a.error ?? b.error} />`;
  const sides = [a.data, b.data].toSorted((x, y) => orderOf(x).localeCompare(orderOf(y)));
  const obstacle = whyNotComparable(sides);
  const columns = sides.map(
    (loaded) => html`
      <div class="side" key=${loaded.summary.id}>
        <h2><a href="#/cases/${loaded.summary.id}">${caseName(loaded.summary)}</a></h2>
        <${Byline} ...${loaded} />
        ${!loaded.summary.score && html`<p class="notice">This case has no assessment yet.</p>`}
        ${!obstacle && html`<${Assessed} ...${loaded} error=${a.error ?? b.error} narrow />`}
      </div>
    `,
  );
  return html`
    ${obstacle && html`<p class="notice warn" role="status">${obstacle}</p>`}
    <div class="columns">${columns}</div>
  `;
}

/** @param {{ query: PageQuery }} props */
export function ComparePage({ query: { a = "", b = "" } }) {
  const content =
    isId(a) && isId(b) && a !== b
      ? html`<${Sides} key="${a} ${b}" ids=${[a, b]} />`
      : html`<${Problem} text="Choose two cases on the Surgeons page." />`;
  return html`<${Title} text="Two cases side by side" /> ${content}`;
}
