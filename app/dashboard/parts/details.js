// Corrects a case's details. Only what was changed is sent, so a colleague's correction stays.
import { useState } from "../vendor/preact-hooks.js";
import { ApiError, call, may, refresh, url, useAction } from "../api.js";
import { html } from "../html.js";
import { Card, Problem, useLeaveWarning } from "../ui.js";
import { CaseFields, forApi } from "./fields.js";

/** @import { CaseSummary } from "#schema" */
/** @import { Values } from "./fields.js" */

/**
 * @param {CaseSummary} summary
 * @returns {Values}
 */
const valuesOf = ({ procedure, surgeon, reference, performed_on, difficulty }) => ({
  procedure,
  surgeon: surgeon ?? "",
  reference: reference ?? "",
  performed_on: performed_on ?? "",
  difficulty: String(difficulty ?? ""),
});

/**
 * Returns those of `values` that `others` does not have too.
 * @param {Partial<Values>} values
 * @param {Partial<Record<string, string>>} others
 * @returns {Partial<Values>}
 */
const differing = (values, others) =>
  Object.fromEntries(Object.entries(values).filter(([name, text]) => text !== others[name]));

/**
 * Saves changes, asking first if they delete anyone's work. Returns whether they were saved.
 * @param {string} id
 * @param {Partial<Values>} changes
 */
async function saveChanges(id, changes) {
  try {
    await call("PATCH", url(`/cases/${id}`), forApi(changes));
  } catch (failure) {
    if (!(failure instanceof ApiError && failure.code === "would_discard")) throw failure;
    if (!confirm(`${failure.message} This cannot be undone. Move it anyway?`)) return false;
    await call("PATCH", url(`/cases/${id}`, { discard: true }), forApi(changes));
  }
  return true;
}

/** @param {{ summary: CaseSummary }} props */
export function Details({ summary }) {
  const [edits, setEdits] = useState(/** @type {Partial<Values>} */ ({}));
  const [saved, setSaved] = useState(false);
  const [act, error, saving] = useAction();
  const stored = valuesOf(summary);
  const changes = differing(edits, stored);
  const dirty = Object.keys(changes).length > 0;
  useLeaveWarning(dirty && !saving);
  if (!may("uploader")) return null;

  /** @param {Partial<Values>} typed */
  function edit(typed) {
    setSaved(false);
    // While a save is on its way, even what is stored may be a change from what was sent.
    setEdits((before) => differing({ ...before, ...typed }, saving ? {} : stored));
  }
  const save = act(async () => {
    if (!(await saveChanges(summary.id, changes))) return;
    await refresh();
    setEdits((latest) => differing(latest, changes));
    setSaved(true);
  });
  const moveNotice = html`
    <p class="notice">
      The case will be analysed again as this procedure, and its present scores withdrawn.
    </p>
  `;
  return html`
    <${Card} title="Details" kind="no-print">
      <form class="fields details" aria-label="Details" onSubmit=${save}>
        <${CaseFields} values=${{ ...stored, ...edits }} stored=${stored} onChange=${edit} />
        <button disabled=${!dirty || saving}>Save details</button>
      </form>
      <div role="status">
        ${changes.procedure && moveNotice} ${dirty ? "Not saved yet." : saved && "Saved."}
      </div>
      <${Problem} text=${error} />
    <//>
  `;
}
