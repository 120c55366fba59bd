// The form in which a rater grades a case.
import { useLayoutEffect, useState } from "../vendor/preact-hooks.js";
import { call, url, useAction } from "../api.js";
import { html } from "../html.js";
import { Card, Field, navigate, useLeaveWarning, words } from "../ui.js";
import { NotSaved } from "./not-saved.js";
import { gradeText } from "./ratings.js";
import { ShortScore } from "./score.js";

/** @import { TargetedMouseEvent } from "preact" */
/** @import { CaseSummary, Procedure, RatingOut } from "#schema" */
/** @import { InputHandler } from "#types" */

/**
 * One thing that a rater is asked to grade.
 * @typedef {object} Question
 * @property {string} name "grs", "clearness", or "item" and the item's position.
 * @property {string} label
 * @property {number} low
 * @property {number} high
 * @property {number | null | undefined} saved
 * @property {boolean} [optional]
 */

const MOST_BUTTONS = 7;

/**
 * Returns the scale's items, or one overall grade if it has none, and then the field's clearness.
 * @param {Procedure} procedure
 * @param {RatingOut | undefined} saved
 */
function questionsOf({ scale: { items, low, high }, in_body }, saved) {
  /** @type {Question[]} */
  const questions = items.map((item, position) => ({
    name: `item${position}`,
    label: words(item),
    low: low / items.length,
    high: high / items.length,
    saved: saved?.items[item],
  }));
  if (!items.length)
    questions.push({ name: "grs", label: "Overall", low, high, saved: saved?.grs });
  if (in_body) {
    const clearness = { name: "clearness", label: "Field clearness", low: 1, high: 5 };
    questions.push({ ...clearness, saved: saved?.clearness, optional: true });
  }
  return questions;
}

/**
 * A button for each grade where they are few and whole, and a number field otherwise.
 * @param {{ question: Question, value: string, onChange: (value: string) => void }} props
 */
function Grade({ question: { name, label, low, high, optional }, value, onChange }) {
  /** @type {InputHandler} */
  const change = (event) => onChange(event.currentTarget.value);
  if (!Number.isInteger(low) || !Number.isInteger(high) || high - low >= MOST_BUTTONS) {
    // The browser keeps the text: written back, a half-typed "2." would lose its point.
    return html`
      <${Field} label="${label} (${gradeText(low)} to ${gradeText(high)})">
        <input
          type="number"
          min=${low}
          max=${high}
          step="any"
          defaultValue=${value}
          required=${!optional}
          onInput=${change}
        />
      <//>
    `;
  }
  const grades = Array.from({ length: high - low + 1 }, (_, n) => String(low + n));
  const buttons = grades.map(
    (grade) => html`
      <label>
        <input
          type="radio"
          name=${name}
          value=${grade}
          checked=${grade === value}
          required=${!optional && !value}
          onChange=${change}
        />
        <span>${grade}</span>
      </label>
    `,
  );
  // An imported rating may hold a grade, such as 3.5, that has no button.
  const between = value && !grades.includes(value) && html`<strong>${value}</strong>`;
  const clear = html`<button type="button" class="link" onClick=${() => onChange("")}>
    Clear
  </button>`;
  const omission = value ? clear : html`<span class="quiet">optional</span>`;
  return html`
    <div class="grade" role="radiogroup" aria-label=${label}>
      <span>${label} ${between} ${optional && omission}</span> ${buttons}
    </div>
  `;
}

/** @param {{ summary: CaseSummary, saved: RatingOut | undefined }} props */
function Confirmation({ summary, saved }) {
  if (saved?.grs == null) return null;
  return html`
    <p class="notice">
      Saved: you gave <strong>${gradeText(saved.grs)}</strong>. The model:
      <${ShortScore} score=${summary.score} />
      <a href="#/cases/${summary.id}">Open the case</a>
    </p>
  `;
}

/**
 * @param {object} props
 * @param {CaseSummary} props.summary
 * @param {Procedure} props.procedure
 * @param {RatingOut | undefined} props.own The rating by this user that the server holds.
 */
export function RatingForm({ summary, procedure, own }) {
  const [act, error, running] = useAction();
  const [saved, setSaved] = useState(own); // it is ahead of `own` just after a save
  useLayoutEffect(() => setSaved(own), [own]);
  const [given, setGiven] = useState(/** @type {Partial<Record<string, string>>} */ ({}));
  const questions = questionsOf(procedure, saved);
  /** @param {Question} question */
  const textOf = (question) => given[question.name] ?? String(question.saved ?? "");
  /** @param {Question} question */
  const gradeOf = (question) => (textOf(question) === "" ? null : Number(textOf(question)));
  const dirty = questions.some((question) => gradeOf(question) !== (question.saved ?? null));
  useLeaveWarning(dirty);

  const save = async () => {
    const grades = Object.fromEntries(questions.map((each) => [each.name, gradeOf(each)]));
    const items = procedure.scale.items.map((item, n) => [item, grades[`item${n}`]]);
    const { grs, clearness } = grades;
    const rating = { grs, clearness, items: Object.fromEntries(items) };
    setSaved(await call("POST", url(`/cases/${summary.id}/ratings`), rating));
  };
  const saveAndGoOn = act(async (/** @type {TargetedMouseEvent<HTMLElement>} */ click) => {
    const form = click.currentTarget.closest("form");
    if (!form?.reportValidity()) return;
    await save();
    if (form.isConnected) navigate("/rate", { procedure: procedure.name });
  });
  const nextCase = html`
    <a
      class="button"
      href="#/rate?procedure=${procedure.name}"
      onClick=${dirty ? saveAndGoOn : undefined}
    >
      Next case
    </a>
  `;
  const grades = questions.map(
    (question) => html`
      <${Grade}
        key=${question.name}
        question=${question}
        value=${textOf(question)}
        onChange=${(/** @type {string} */ value) => setGiven({ ...given, [question.name]: value })}
      />
    `,
  );

  let state = html`<${Confirmation} summary=${summary} saved=${saved} />`;
  if (running) {
    state = html`<p class="notice">Saving…</p>`;
  } else if (dirty && saved) {
    state = html`<p class="notice warn">Your changes are not saved yet.</p>`;
  }
  return html`
    <${Card} title="Your rating" kind="grading">
      <form onSubmit=${act(save)}>
        <p class="quiet">Higher is better. The model's score stays hidden until you submit.</p>
        ${grades}
        <${NotSaved} error=${error} />
        <div class="actions">
          <button class="primary">${saved ? "Update rating" : "Submit rating"}</button>
          ${saved && nextCase}
        </div>
        <div role="status">${state}</div>
      </form>
    <//>
  `;
}
