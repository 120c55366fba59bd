// Loads a case with all that its pages need, and keeps that up to date.
import { useRef } from "../vendor/preact-hooks.js";
import { FOLLOW, unfinished, url, useApi } from "../api.js";

/** @import { AssessmentOut, CaseSummary, Procedure } from "#schema" */
/** @import { Loaded } from "../api.js" */

/**
 * @typedef {object} LoadedCase
 * @property {CaseSummary} summary
 * @property {Procedure} procedure
 * @property {AssessmentOut | undefined} assessment Undefined until the case has been analysed.
 */

/**
 * A case with its procedure and, once it has one, its current assessment.
 * @param {string} id
 * @returns {Loaded<LoadedCase>}
 */
export function useCase(id) {
  const found = useApi(url(`/cases/${id}`), ({ job }) => unfinished(job), FOLLOW);
  const summary = found.data;
  const procedure = useApi(summary && url(`/procedures/${summary.procedure}`));
  // On a slow link, a job may start and end between two answers, so its states cannot be relied on.
  const version = JSON.stringify([summary?.job.id, summary?.job.finished_at, summary?.score]);
  const assessment = useApi(summary?.score && url(`/cases/${id}/assessment`), undefined, {
    version,
  });
  // A colleague's change may withdraw the assessment, which the next summary will show.
  const withdrawn = assessment.status === 404;
  const error = found.error ?? procedure.error ?? (withdrawn ? undefined : assessment.error);

  // Only the first answer is awaited. Later ones must not take the page, and its forms, away.
  const shown = useRef(/** @type {Procedure | undefined} */ (undefined));
  if (procedure.data && (shown.current || assessment.data || !summary?.score)) {
    shown.current = procedure.data;
  }
  if (!summary || !shown.current) return { error };
  const data = {
    summary,
    procedure: shown.current,
    assessment: assessment.data,
  };
  return { data, error };
}
