// How hard a case was, which a model may allow for.
import { call, may, session, url, useAction } from "../api.js";
import { html } from "../html.js";
import { Card, Field, formValues, Problem } from "../ui.js";

/** @import { CaseSummary } from "#schema" */
/** @import { FormHandler } from "#types" */

const LEVELS = ["Easy", "Fairly easy", "Usual", "Hard", "Very hard"];

/** @param {{ value?: number | null }} props */
export function DifficultyField({ value }) {
  const options = LEVELS.map((label, index) => {
    const level = index + 1;
    const selected = level === Math.round(value ?? 0);
    return html`<option value=${level} selected=${selected}>${level}: ${label}</option>`;
  });
  return html`
    <${Field} label="Difficulty">
      <select name="difficulty">
        <option value="">Not rated</option>
        ${options}
      </select>
    <//>
  `;
}

/** @param {{ summary: CaseSummary, onChange: () => void }} props */
export function Difficulty({ summary: { id, difficulty }, onChange }) {
  const [act, error] = useAction();
  if (!may("uploader") || session.user?.surgeon) return null;
  /** @type {FormHandler} */
  const save = act(async ({ currentTarget: form }) => {
    await call("PATCH", url(`/cases/${id}`), { difficulty: formValues(form).difficulty ?? null });
    onChange();
  });
  return html`
    <${Card} title="How hard the case was" kind="no-print">
      <form class="fields" onSubmit=${save}>
        <${DifficultyField} key=${difficulty} value=${difficulty} />
        <button>Save difficulty</button>
      </form>
      <${Problem} text=${error} />
    <//>
  `;
}
