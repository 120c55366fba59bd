// The form with which a viewer reports a leak, and an admin hides or releases a stretch.
import { useAction } from "../api.js";
import { html } from "../html.js";
import { clock, Field, formValues, Problem } from "../ui.js";

/** @import { ComponentChildren } from "preact" */
/** @import { NewStretch } from "#schema" */
/** @import { FormHandler } from "#types" */

const CLOCK_PATTERN = String.raw`\s*(\d+:){0,2}\d+(\.\d+)?\s*`;
const AROUND_SECONDS = 5;

/**
 * Returns 3723 for "1:02:03", and 123 for "2:03".
 * @param {string} text
 */
const secondsOf = (text) => text.split(":").reduce((sum, part) => 60 * sum + Number(part), 0);

/**
 * @param {object} props
 * @param {number} props.time The form starts with the seconds around it.
 * @param {string} props.action The label of its button.
 * @param {(stretch: NewStretch) => Promise<unknown>} props.onSubmit
 * @param {ComponentChildren} [props.children] More buttons.
 */
export function StretchForm({ time, action, onSubmit, children }) {
  const [act, error] = useAction();
  /** @type {FormHandler} */
  const submit = act(({ currentTarget: form }) => {
    const { start = "", end = "", note = null } = formValues(form);
    return onSubmit({ start: secondsOf(start), end: secondsOf(end), note });
  });
  /**
   * @param {string} label
   * @param {string} name
   * @param {number} seconds
   */
  const timeField = (label, name, seconds) => html`
    <${Field} label=${label}>
      <input
        name=${name}
        defaultValue=${clock(seconds)}
        pattern=${CLOCK_PATTERN}
        title="Hours, minutes and seconds, as in 1:02:03"
        required
      />
    <//>
  `;
  return html`
    <form class="fields stretch" onSubmit=${submit}>
      ${timeField("From", "start", Math.max(0, time - AROUND_SECONDS))}
      ${timeField("Until", "end", Math.ceil(time) + AROUND_SECONDS)}
      <${Field} label="Why (name nobody)"><input name="note" maxlength=${200} /><//>
      <button class="primary">${action}</button>
      ${children}
    </form>
    <${Problem} text=${error} />
  `;
}
