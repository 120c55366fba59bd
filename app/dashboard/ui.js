// Small pieces that every page uses.
import { useEffect, useRef } from "./vendor/preact-hooks.js";
import { unfinished, url, useApi } from "./api.js";
import { html } from "./html.js";

export { navigate, replaceQuery, useCloseWarning, useLeaveWarning } from "./address.js";

/** @import { ComponentChildren } from "preact" */
/** @import { JobOut, Procedure } from "#schema" */
/** @import { Absent, PageQuery, SelectHandler } from "#types" */
/** @import { Paging } from "./api.js" */

/**
 * Okabe and Ito's palette, which colour-blind readers can tell apart. Each is also labelled.
 * @type {Record<string, { colour: string, about: string }>}
 */
export const PATHS = {
  visual: { colour: "#0072b2", about: "How the scene looks" },
  tool: { colour: "#d55e00", about: "Where the instruments are" },
  proxy: { colour: "#009e73", about: "Field clearness, or time taken" },
  event: { colour: "#cc79a7", about: "The course of events" },
  motion: { colour: "#8a6d00", about: "How the hands move" },
  economy: { colour: "#56b4e9", about: "Time and movement spent, for the case's difficulty" },
  behaviour: { colour: "#0072b2", about: "The behaviour metrics" },
  clips: { colour: "#cc79a7", about: "An LSTM on clips of the video" },
  skeleton: { colour: "#009e73", about: "A graph network on the poses" },
};

/** @param {number} number */
const twoDigits = (number) => String(number).padStart(2, "0");

/**
 * Returns "1:02:03" for 3723.
 * @param {number} seconds
 */
export function clock(seconds) {
  const whole = Math.floor(seconds + 0.001); // a video that is sent to 12 s may report 11.9999
  const minutes = Math.floor(whole / 60);
  return `${Math.floor(minutes / 60)}:${twoDigits(minutes % 60)}:${twoDigits(whole % 60)}`;
}

/**
 * Returns "Tool motion" for "tool_motion" or "ToolMotion".
 * @param {string} name
 */
export function words(name) {
  const spaced = name
    .replace(/([a-z])([A-Z])/g, (_, before, capital) => `${before} ${capital.toLowerCase()}`)
    .replaceAll("_", " ");
  return spaced[0].toUpperCase() + spaced.slice(1);
}

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/**
 * Returns "+0.4" or "−0.4".
 * @param {number} value
 * @param {number} decimals
 */
export const signed = (value, decimals) =>
  `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(decimals)}`;

/** @param {string} date An ISO date, with or without a time. */
export function day(date) {
  // A bare date is read as midnight UTC, which is the day before in the Americas.
  const instant = date.length === "YYYY-MM-DD".length ? `${date}T12:00` : date;
  return new Date(instant).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/**
 * The day of a case's operation. The day of its upload is another thing, and never stands in for it.
 * @param {{ performed_on: string | null }} summary
 */
export const operationDay = ({ performed_on }) => (performed_on ? day(performed_on) : "No date");

/** @param {string} date */
export const moment = (date) =>
  new Date(date).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {{ reference: string | null } & ({ id: string } | { case_id: string })} named */
export function caseName(named) {
  const id = "case_id" in named ? named.case_id : named.id;
  return named.reference ?? `Case ${id.slice(-8)}`;
}

/**
 * Returns the text of each field that is filled in, by the field's name.
 * @param {HTMLFormElement} form
 */
export function formValues(form) {
  /** @type {Partial<Record<string, string>>} */
  const values = {};
  for (const [name, value] of new FormData(form)) {
    if (typeof value === "string" && value !== "") values[name] = value;
  }
  return values;
}

/**
 * The page's heading, which names the browser's tab too. Its children are the page's actions.
 * @param {{ text: string, children?: ComponentChildren }} props
 */
export function Title({ text, children }) {
  useEffect(() => {
    document.title = `${text} · Surgiscore`;
  }, [text]);
  return html`
    <div class="title">
      <h1>${text}</h1>
      <div class="actions">${children}</div>
    </div>
  `;
}

/** @param {{ title?: ComponentChildren, kind?: string, children: ComponentChildren }} props */
export function Card({ title, kind = "", children }) {
  return html`<section class="card ${kind}">
    ${title && html`<h2>${title}</h2>`} ${children}
  </section>`;
}

/** @param {{ text: string | Absent }} props */
export function Problem({ text }) {
  if (!text) return null;
  return html`<p class="notice bad" role="alert">${text}</p>`;
}

/** @param {{ error: string | undefined }} props */
export function Waiting({ error }) {
  if (error) return html`<${Problem} text=${error} />`;
  return html`<p class="quiet">Loading…</p>`;
}

/** @param {{ children: ComponentChildren }} props */
export function Empty({ children }) {
  return html`<p class="empty">${children}</p>`;
}

/**
 * Shows its children once a list has come and holds something. `empty` is only for a list that
 * came and holds nothing, never for one that could not be fetched.
 * @param {object} props
 * @param {{ items?: unknown[], error?: string }} props.list
 * @param {string} props.empty
 * @param {ComponentChildren} props.children
 */
export function Listed({ list: { items, error }, empty, children }) {
  if (!items) return html`<${Waiting} error=${error} />`;
  if (!items.length) return html`<${Empty}>${empty}<//>`;
  return children;
}

/** @param {{ label: string, children: ComponentChildren }} props */
export function Field({ label, children }) {
  return html`<label class="field"><span>${label}</span>${children}</label>`;
}

/** @param {{ kind?: "good" | "warn" | "bad", children: ComponentChildren }} props */
export function Tag({ kind, children }) {
  return html`<span class="tag ${kind ?? ""}">${children}</span>`;
}

/** @param {{ share: number, colour?: string }} props */
export function Bar({ share, colour }) {
  const style = { width: percent(share), background: colour };
  return html`<span class="bar" aria-hidden="true"><span style=${style}></span></span>`;
}

/**
 * An empty name in `head` is a column of buttons, which only screen readers need named. A `grid`
 * is read down its columns too, so it scrolls on a phone where another table is stacked.
 * @param {{ label: string, head: string[], grid?: boolean, children: ComponentChildren }} props
 */
export function Table({ label, head, grid, children }) {
  const headings = head.map(
    (name) => html`<th scope="col">${name || html`<span class="hidden">Actions</span>`}</th>`,
  );
  // On a phone, each row of a wide table is stacked, and the stylesheet labels its cells with these.
  const labels = Object.fromEntries(
    head.map((name, n) => [`--head-${n + 1}`, JSON.stringify(name)]),
  );
  const isWide = !grid && (head.length > 3 || head.includes(""));
  return html`
    <div class="scroll" tabindex=${0} role="group" aria-label=${label}>
      <table class=${isWide ? "wide" : ""} style=${labels}>
        <thead>
          <tr>
            ${headings}
          </tr>
        </thead>
        <tbody>
          ${children}
        </tbody>
      </table>
    </div>
  `;
}

/** @param {{ page: Paging }} props */
export function Pager({ page }) {
  if (!page.newer && !page.older) return null;
  return html`
    <div class="actions pager">
      <button disabled=${!page.newer} onClick=${page.newer}>Newer</button>
      <button disabled=${!page.older} onClick=${page.older}>Older</button>
    </div>
  `;
}

/** @param {{ job: JobOut, reason?: ComponentChildren }} props `reason` is why it failed. */
export function JobState({ job, reason = job.error }) {
  if (job.status === "failed") {
    return html`<${Tag} kind="bad">Failed<//> <span class="quiet">${reason}</span>`;
  }
  if (job.status === "succeeded") return html`<span>Done</span>`;
  if (!unfinished(job)) return html`<span>Cancelled</span>`;
  if (job.cancel_requested) return html`<span>Cancelling…</span>`;
  const left = job.eta_seconds ? `, ${clock(job.eta_seconds)} left` : "";
  const doing = job.status === "queued" ? "Waiting" : words(job.stage ?? "starting") + left;
  return html`
    <span class="job">
      <progress value=${job.progress} aria-label="Progress"></progress>
      <span class="quiet">${doing}</span>
    </span>
  `;
}

/**
 * The procedures, and the one that the address asks for or that the newest case belongs to.
 * @param {PageQuery} query
 */
export function useProcedure(query) {
  const procedures = useApi(url("/procedures", { limit: 500 }));
  const cases = useApi(url("/cases", { limit: 1 }));
  const all = procedures.data?.items;
  // Once only, or a colleague's upload would change the procedure under the user's hands.
  const newest = useRef(/** @type {string | undefined} */ (undefined));
  if (cases.data) newest.current ??= cases.data.items[0]?.procedure ?? "laparoscopy";
  const name = query.procedure ?? newest.current;
  const chosen = all?.find((each) => each.name === name);
  const unknown = all && name && !chosen ? `There is no procedure named ${name}.` : undefined;
  return { all, chosen, error: unknown ?? procedures.error ?? cases.error };
}

/**
 * @param {object} props
 * @param {Procedure[] | undefined} props.all
 * @param {string | undefined} props.value
 * @param {boolean} [props.any] Whether "All" is a choice.
 * @param {(name: string) => void} [props.onChoose]
 */
export function ProcedureSelect({ all, value, any, onChoose }) {
  /** @type {SelectHandler} */
  const choose = (event) => onChoose?.(event.currentTarget.value);
  const options = all?.map(
    ({ name, title }) => html`<option value=${name} selected=${name === value}>${title}</option>`,
  );
  return html`
    <${Field} label="Procedure">
      <select name="procedure" onChange=${choose}>
        ${any && html`<option value="">All</option>`} ${options}
      </select>
    <//>
  `;
}
