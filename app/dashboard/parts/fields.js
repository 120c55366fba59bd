// The fields of a case's details, for uploading it and for correcting it.
import { session, url, useApi } from "../api.js";
import { html } from "../html.js";
import { Field } from "../ui.js";

/** @import { TargetedEvent } from "preact" */

/**
 * A case's details as its fields hold them. What is not given is "".
 * @typedef {Record<"procedure" | "surgeon" | "reference" | "performed_on" | "difficulty", string>} Values
 */

/** @type {Values} */
export const BLANK = {
  procedure: "",
  surgeon: "",
  reference: "",
  performed_on: "",
  difficulty: "",
};

const LEVELS = ["Easy", "Fairly easy", "Usual", "Hard", "Very hard"];
const EARLIEST_DAY = "1980-01-01"; // as in the API

export const useProcedures = () => useApi(url("/procedures", { limit: 500 })).data?.items;

/**
 * Returns the values as the API takes them, with null for an empty one.
 * @param {Partial<Values>} values
 */
export const forApi = (values) =>
  Object.fromEntries(Object.entries(values).map(([name, text]) => [name, text.trim() || null]));

/** Returns the day in the user's own time zone, as a date field writes it. */
function today() {
  const now = new Date();
  now.setMinutes(now.getMinutes() - now.getTimezoneOffset());
  return now.toISOString().slice(0, "YYYY-MM-DD".length);
}

/** @param {string} value The present difficulty, which the API lets lie between two levels. */
function difficulties(value) {
  const levels = new Map(LEVELS.map((label, index) => [`${index + 1}`, `${index + 1}: ${label}`]));
  if (value && !levels.has(value)) levels.set(value, value);
  return [...levels].map(([level, text]) => html`<option value=${level}>${text}</option>`);
}

/**
 * @param {object} props
 * @param {Values} props.values
 * @param {(changes: Partial<Values>) => void} props.onChange
 * @param {Values} [props.stored] What the server holds, if the case exists.
 */
export function CaseFields({ values, onChange, stored }) {
  const procedures = useProcedures()?.map(
    ({ name, title }) => html`<option value=${name}>${title}</option>`,
  );
  /** @param {keyof Values} name */
  function bound(name) {
    /** @param {TargetedEvent<HTMLInputElement | HTMLSelectElement>} event */
    const onInput = (event) => onChange({ [name]: event.currentTarget.value });
    return { name, value: values[name], onInput };
  }
  const isSurgeon = Boolean(session.user?.surgeon);
  // An odd date that is stored already must not block a change to another field.
  const limits = values.performed_on !== stored?.performed_on && {
    min: EARLIEST_DAY,
    max: today(),
  };
  const surgeon = html`
    <${Field} label="Surgeon"><input maxlength=${200} ...${bound("surgeon")} /><//>
  `;
  const difficulty = html`
    <${Field} label="Difficulty">
      <select ...${bound("difficulty")}>
        <option value="">Not rated</option>
        ${difficulties(values.difficulty)}
      </select>
    <//>
  `;
  return html`
    <${Field} label="Procedure">
      <select required disabled=${isSurgeon && Boolean(stored)} ...${bound("procedure")}>
        <option value="" disabled>Choose one</option>
        ${procedures}
      </select>
    <//>
    ${!isSurgeon && surgeon}
    <${Field} label="Reference"><input maxlength=${200} ...${bound("reference")} /><//>
    <${Field} label="Date of operation">
      <input type="date" ...${limits} ...${bound("performed_on")} />
    <//>
    ${!isSurgeon && difficulty}
  `;
}
