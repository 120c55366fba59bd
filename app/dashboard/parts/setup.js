// Says how a case of open surgery was filmed, and corrects what the analysis found.
import { useRef, useState } from "../vendor/preact-hooks.js";
import { call, refresh, request, url, useAction } from "../api.js";
import { html } from "../html.js";
import { bodyOf } from "../http.js";
import { Card, Field, useLeaveWarning } from "../ui.js";
import { NotSaved } from "./not-saved.js";

/** @import { TargetedEvent } from "preact" */
/** @import { CaseSummary, ViewSetup } from "#schema" */
/** @import { FormHandler, InputHandler } from "#types" */

/** @typedef {NonNullable<CaseSummary["setup"]>} CaseSetup */
/** @typedef {{ camera?: string, file?: File, hand?: string, times?: string }} Edits */

/** @type {CaseSetup} */
const NO_SETUP = { views: [], dominant_hand: null, stitch_times: null };
const TIME = /^(\d+:){0,2}\d+(\.\d+)?$/;

/**
 * Returns the views of a case that one camera filmed, in one file or in several in a row.
 * @param {string} camera "fixed" or "head"
 * @param {CaseSummary} summary
 * @returns {Partial<ViewSetup>[]}
 */
function viewsOfOneCamera(camera, { setup, score, files }) {
  const views = setup?.views ?? [];
  const head_mounted = camera === "head";
  // A view that has been assessed has the right files. Another file may be keypoints, and no video.
  if (files.length === 1 || (score && views.length <= 1)) return [{ ...views[0], head_mounted }];
  return [{ head_mounted, files: [...files.keys()] }];
}

/** @param {ViewSetup[]} views */
function describeViews(views = []) {
  if (views.length > 1) return `${views.length} views`;
  return views[0]?.head_mounted ? "head-mounted" : "fixed";
}

/**
 * Returns the times in seconds, or null for none. Each is typed in seconds or as the page shows it.
 * @param {string} text
 */
function readTimes(text) {
  // A comma separates only before a space: "1,5" may be a decimal, and is not read as two times.
  const times = text.split(/,\s|,$|[\s;]+/).filter(Boolean);
  const wrong = times.find((time) => !TIME.test(time));
  if (wrong) {
    throw new Error(`"${wrong}" is not a time. Put spaces between times, as in 4 21.5 0:01:05.`);
  }
  if (!times.length) return null;
  return times.map((time) => time.split(":").reduce((sum, part) => 60 * sum + Number(part), 0));
}

/**
 * Returns the fields of the set-up that the user has changed. The API checks those from a file.
 * @param {Edits} edits
 * @param {CaseSummary} summary
 * @returns {Promise<object>}
 */
async function changedFields({ camera, file, hand, times }, summary) {
  const fields = {
    ...(camera && { views: viewsOfOneCamera(camera, summary) }),
    ...(hand !== undefined && { dominant_hand: hand || null }),
    ...(times !== undefined && { stitch_times: readTimes(times) }),
  };
  try {
    return { ...fields, ...(file && JSON.parse(await file.text())) };
  } catch (cause) {
    throw new Error("The file is not JSON.", { cause });
  }
}

/**
 * Says what another person has saved in any of the `fields`, or returns "" if they are as `seen`.
 * @param {object} fields
 * @param {CaseSetup} seen
 * @param {CaseSetup} stored
 */
function describeClashes(fields, seen, stored) {
  const sentences = {
    views: `The camera is now: ${describeViews(stored.views)}.`,
    dominant_hand: `The hand is now: ${stored.dominant_hand ?? "found by the analysis"}.`,
    stitch_times: `The times are now: ${stored.stitch_times?.join(" ") ?? "found by the analysis"}.`,
  };
  return /** @type {(keyof CaseSetup)[]} */ (Object.keys(sentences))
    .filter((name) => name in fields && JSON.stringify(seen[name]) !== JSON.stringify(stored[name]))
    .map((name) => sentences[name])
    .join(" ");
}

/**
 * Only the fields that the user changes are sent, so a colleague's change to another one stays.
 * @param {{ summary: CaseSummary }} props
 */
export function Setup({ summary }) {
  const setup = summary.setup ?? NO_SETUP;
  const [act, error, running] = useAction();
  const [edits, setEdits] = useState(/** @type {Edits} */ ({}));
  const dirty = Object.keys(edits).length > 0;
  useLeaveWarning(dirty);
  const seen = useRef(setup); // the set-up as it was when the user began to change it
  if (!dirty) seen.current = setup;

  /** @type {FormHandler} */
  const save = act(async ({ currentTarget: form }) => {
    const fields = await changedFields(edits, summary);
    const address = url(`/cases/${summary.id}/setup`);
    const response = await request("GET", address);
    const stored = await bodyOf(response);
    const clashes = describeClashes(fields, seen.current, stored);
    if (clashes) {
      seen.current = stored;
      throw new Error(`Someone else has changed this. ${clashes} Save again to replace that.`);
    }
    await call("PATCH", address, fields, { "If-Match": response.headers.get("ETag") ?? "*" });
    await refresh();
    /** @type {HTMLInputElement} */ (form.elements.namedItem("file")).value = "";
    setEdits({});
  });
  /** @param {TargetedEvent<HTMLInputElement | HTMLSelectElement>} event */
  const edit = ({ currentTarget: { name, value } }) => setEdits({ ...edits, [name]: value });
  /** @type {InputHandler} */
  const chooseFile = (event) => setEdits({ ...edits, file: event.currentTarget.files?.[0] });
  return html`
    <${Card} title="Set-up" kind="no-print">
      <form onSubmit=${save}>
        <fieldset class="fields setup" disabled=${running}>
          <${Field} label="Camera">
            <select name="camera" value=${edits.camera ?? ""} onInput=${edit}>
              <option value="">As it is (${describeViews(setup.views)})</option>
              <option value="fixed">One fixed camera</option>
              <option value="head">One head-mounted camera</option>
            </select>
          <//>
          <${Field} label="Or views and calibration, as JSON">
            <input name="file" type="file" accept=".json" onChange=${chooseFile} />
          <//>
          <${Field} label="Hand that pulls the thread">
            <select name="hand" value=${edits.hand ?? setup.dominant_hand ?? ""} onInput=${edit}>
              <option value="">Find it</option>
              <option value="left">left</option>
              <option value="right">right</option>
            </select>
          <//>
          <${Field} label="Stitch starts and last end (s)">
            <input
              name="times"
              placeholder="Find them"
              autocomplete="off"
              value=${edits.times ?? setup.stitch_times?.join(" ") ?? ""}
              onInput=${edit}
            />
          <//>
          <button disabled=${!dirty}>Save and assess again</button>
        </fieldset>
      </form>
      <${NotSaved} error=${error} />
    <//>
  `;
}
