// Small pieces that every page uses. Preact sets all values as text, never as markup.
import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";
import { useEffect } from "./vendor/preact-hooks.js";
import { unfinished, url, useApi } from "./api.js";

export const html = htm.bind(h);

// Okabe and Ito's palette, which colour-blind readers can tell apart. Each is also labelled.
export const PATHS = {
  visual: { colour: "#0072b2", about: "How the scene looks" },
  tool: { colour: "#d55e00", about: "Where the instruments are" },
  proxy: { colour: "#009e73", about: "Field clearness, or time taken" },
  event: { colour: "#cc79a7", about: "The course of events" },
  motion: { colour: "#8a6d00", about: "Economy of movement" },
  behaviour: { colour: "#0072b2", about: "The behaviour metrics" },
  clips: { colour: "#cc79a7", about: "An LSTM on clips of the video" },
  skeleton: { colour: "#009e73", about: "A graph network on the poses" },
};

export function clock(seconds) {
  const whole = Math.floor(seconds + 0.001);
  const two = (number) => String(number).padStart(2, "0");
  return `${Math.floor(whole / 3600)}:${two(Math.floor(whole / 60) % 60)}:${two(whole % 60)}`;
}

export function words(name) {
  const spaced = name.replace(/([a-z])([A-Z])/g, (_, a, b) => `${a} ${b.toLowerCase()}`).replaceAll("_", " ");
  return spaced[0].toUpperCase() + spaced.slice(1);
}

export const percent = (share) => `${Math.round(100 * share)}%`;
export const day = (date) => new Date(date.length === 10 ? `${date}T12:00` : date).toLocaleDateString(undefined, { dateStyle: "medium" });
export const moment = (date) => new Date(date).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const caseName = ({ reference, id, case_id }) => reference ?? `Case ${(case_id ?? id).slice(-8)}`;
export const formValues = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));

export function navigate(path, query = {}) {
  location.hash = url(path, query).slice("/v1".length);
}

export function Title({ text, children }) {
  useEffect(() => void (document.title = `${text} · Surgiscore`), [text]);
  return html`<div class="title"><h1>${text}</h1><div class="actions">${children}</div></div>`;
}

export const Card = ({ title, kind = "", children }) =>
  html`<section class="card ${kind}">${title && html`<h2>${title}</h2>`}${children}</section>`;
export const Problem = ({ text }) => text && html`<p class="notice bad" role="alert">${text}</p>`;
export const Waiting = ({ error }) => (error ? html`<${Problem} text=${error} />` : html`<p class="quiet">Loading…</p>`);
export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;
export const Field = ({ label, children }) => html`<label class="field"><span>${label}</span>${children}</label>`;
export const Tag = ({ kind = "", children }) => html`<span class="tag ${kind}">${children}</span>`;
export const Bar = ({ share, colour }) =>
  html`<span class="bar" aria-hidden="true"><span style=${{ width: percent(share), background: colour }}></span></span>`;

export function Table({ label, head, children }) {
  return html`<div class="scroll" tabindex="0" role="group" aria-label=${label}>
    <table>
      <thead><tr>${head.map((name) => html`<th scope="col">${name || html`<span class="hidden">Actions</span>`}</th>`)}</tr></thead>
      <tbody>${children}</tbody>
    </table>
  </div>`;
}

export const Pager = ({ page }) =>
  (page.newer || page.older) &&
  html`<div class="actions pager">
    <button disabled=${!page.newer} onClick=${page.newer}>Newer</button>
    <button disabled=${!page.older} onClick=${page.older}>Older</button>
  </div>`;

export function JobState({ job }) {
  if (job.status === "failed") return html`<${Tag} kind="bad">Failed</${Tag}> <span class="quiet">${job.error}</span>`;
  if (!unfinished(job)) return html`<span>${job.status === "succeeded" ? "Done" : "Cancelled"}</span>`;
  const left = job.eta_seconds ? `, ${clock(job.eta_seconds)} left` : "";
  return html`<span class="job">
    <progress value=${job.progress} aria-label="Progress"></progress>
    <span class="quiet">${job.status === "queued" ? "Waiting" : `${words(job.stage ?? "starting")}${left}`}</span>
  </span>`;
}

/** The procedures, and the one that the address asks for or that the newest case belongs to. */
export function useProcedure(query) {
  const all = useApi(url("/procedures", { limit: 500 })).data?.items;
  const newest = useApi(url("/cases", { limit: 1 })).data?.items;
  const name = query.procedure ?? (newest && (newest[0]?.procedure ?? "laparoscopy"));
  return { all, chosen: all?.find((each) => each.name === name) };
}

export const ProcedureSelect = ({ all, value, any, ...rest }) => html`<${Field} label="Procedure">
  <select name="procedure" ...${rest}>
    ${any && html`<option value="">All</option>`}
    ${all?.map((each) => html`<option value=${each.name} selected=${each.name === value}>${each.title}</option>`)}
  </select>
</${Field}>`;
