// For admins: the audit log. Its filters are in the page's address.
import { isId } from "../address.js";
import { usePages } from "../api.js";
import { html } from "../html.js";
import {
  Card,
  Field,
  formValues,
  Listed,
  moment,
  navigate,
  Pager,
  Table,
  Tag,
  words,
} from "../ui.js";

/** @import { AuditEntryOut } from "#schema" */
/** @import { FormHandler, PageQuery, Query } from "#types" */

/**
 * Returns the instant at which a day begins for the user, or at which a later day does.
 * @param {string | undefined} day
 * @param {number} daysLater
 */
function midnight(day, daysLater) {
  if (!day) return null;
  const instant = new Date(`${day}T00:00`);
  instant.setDate(instant.getDate() + daysLater);
  return instant.toJSON() ?? day; // the API refuses what is not a day, and says why
}

/** @param {{ entry: AuditEntryOut }} props */
function Target({ entry: { id, action, target_id, reference } }) {
  if (target_id) {
    const name = reference ?? `…${target_id.slice(-8)}`;
    return html`<a href="#/admin?about=${target_id}" title="All entries about this">${name}</a>`;
  }
  if (action === "export_cases") return html`<a href="#/admin?export=${id}">Its cases</a>`;
  return null;
}

/** @param {{ query: PageQuery }} props */
function Filters({ query }) {
  /** @type {FormHandler} */
  const filter = (event) => {
    event.preventDefault();
    navigate("/admin", formValues(event.currentTarget));
  };
  return html`
    <form class="fields" role="search" aria-label="Audit log" onSubmit=${filter}>
      <${Field} label="Person (whole name)"><input name="person" defaultValue=${query.person} /><//>
      <${Field} label="Case (whole reference) or id">
        <input name="about" defaultValue=${query.about} />
      <//>
      <${Field} label="First day"><input name="from" type="date" defaultValue=${query.from} /><//>
      <${Field} label="Last day"><input name="until" type="date" defaultValue=${query.until} /><//>
      <button>Search</button>
      ${Object.keys(query).length > 0 && html`<a class="button" href="#/admin">Show all</a>`}
    </form>
  `;
}

/**
 * Returns the API's filters for those of the page.
 * @param {PageQuery} query
 * @returns {Query}
 */
function filtersOf(query) {
  const about = query.about?.trim() ?? "";
  return {
    actor: query.person?.trim(),
    [isId(about) ? "target_id" : "reference"]: about,
    since: midnight(query.from, 0),
    before: midnight(query.until, 1),
    part_of: query.export,
  };
}

/** @param {{ query: PageQuery }} props */
export function AuditLog({ query }) {
  const page = usePages("/audit", { limit: 15, ...filtersOf(query) });
  const rows = page.items?.map(
    (entry) => html`
      <tr key=${entry.id}>
        <td class="nowrap">${moment(entry.created_at)}</td>
        <td>${entry.actor}</td>
        <td>
          ${words(entry.action)} ${entry.status === 403 && html`<${Tag} kind="bad">Refused<//>`}
        </td>
        <td><${Target} entry=${entry} /></td>
        <td>${entry.address}</td>
      </tr>
    `,
  );
  return html`
    <${Card} title="Audit log">
      <${Filters} key=${JSON.stringify(query)} query=${query} />
      <${Listed} list=${page} empty="No entry matches.">
        <${Table} label="Audit log" head=${["When", "Who", "Did", "To", "From"]}>${rows}<//>
      <//>
      <${Pager} page=${page} />
    <//>
  `;
}
