// The cases that are being uploaded, or have just been. Every page shows them.
import { useEffect, useRef, useState } from "../vendor/preact-hooks.js";
import { url, useApi, useJob } from "../api.js";
import { html } from "../html.js";
import { day, JobState, percent, Problem, useCloseWarning } from "../ui.js";
import { useProcedures } from "./fields.js";
import { giveBack, remove, resume, setEditing, useOutbox } from "./outbox.js";
import { totalBytes } from "./sending.js";
import { CaseForm, DropZone, fileSize } from "./upload.js";

/** @import { Outgoing } from "./outbox.js" */
/** @import { Part } from "./sending.js" */

const CANCEL_QUESTION = "Cancel this upload? What has been sent of it will be thrown away.";

/** @param {Outgoing} upload */
const nameOf = ({ details, parts }) =>
  details.reference.trim() || (parts[0]?.file?.name ?? "A case with no reference");

/** @param {{ upload: Outgoing }} props */
function Byline({ upload: { details, parts } }) {
  const facts = [
    useProcedures()?.find(({ name }) => name === details.procedure)?.title,
    details.surgeon,
    details.performed_on && day(details.performed_on),
    details.difficulty && `difficulty ${details.difficulty}`,
    parts.length > 1 && `${parts.length} files`,
    fileSize(totalBytes(parts)),
  ];
  return html`<span class="quiet block">${facts.filter(Boolean).join(" · ")}</span>`;
}

/** @param {NonNullable<Outgoing["made"]>} made */
function outcome({ duplicate, restored, otherDetails }) {
  if (!duplicate) return "Uploaded.";
  const found = restored
    ? "This was a case whose video had been removed. The video is back."
    : "This video was already a case, so nothing was added.";
  return otherDetails ? `${found} That case has other details: open it to correct them.` : found;
}

/** @param {{ upload: Outgoing, made: NonNullable<Outgoing["made"]> }} props */
function Finished({ upload, made }) {
  const job = useJob(made.job_id);
  const dismiss = () => remove(upload);
  const reference = upload.details.reference.trim();
  const sameReference = useApi(reference && url("/cases", { reference, limit: 2 })).data?.items;
  const twin = sameReference?.find(({ id }) => id !== made.id);
  const twinNotice =
    twin &&
    html`
      <span>
        <a href="#/cases/${twin.id}">Another case</a> has the same reference. If it is the same
        operation, delete one, or it counts twice.
      </span>
    `;
  const needsNoAttention = !made.duplicate && !twin && job?.status === "succeeded";
  // It goes with the page, and not sooner, so that nothing moves under the pointer.
  useEffect(() => {
    if (!needsNoAttention) return;
    const leave = () => remove(upload);
    addEventListener("hashchange", leave);
    return () => removeEventListener("hashchange", leave);
  }, [needsNoAttention, upload]);
  return html`
    <div class="state">
      <span role="status">${outcome(made)}</span>
      ${twinNotice}
      ${job && job.status !== "succeeded" && html`<span>Analysis: <${JobState} job=${job} /></span>`}
    </div>
    <div class="actions">
      <a class="button" href="#/cases/${made.id}" onClick=${dismiss}>Open case</a>
      <button onClick=${dismiss}>Dismiss</button>
    </div>
  `;
}

/** @param {{ upload: Outgoing }} props */
function State({ upload: { state, parts, bytes = 0, problem } }) {
  if (state === "failed") return html`<${Problem} text="Not uploaded. ${problem}" />`;
  if (state === "interrupted") return html`<${Problem} text="Not uploaded: it was interrupted." />`;
  if (state === "waiting") return html`<span>Waiting for its turn.</span>`;
  if (state === "sent") return html`<span>Sent. It becomes a case when you press Done.</span>`;
  if (state === "filing") return html`<span>Sent. Making the case…</span>`;
  const share = Math.min(1, bytes / totalBytes(parts));
  return html`
    <span class="job">
      <progress value=${share} aria-label="Upload"></progress>
      ${percent(share)}
    </span>
    <${Problem} text=${problem && `${problem} Trying again…`} />
  `;
}

/**
 * A browser may not keep files across a reload, so the user has to choose them again.
 * @param {{ upload: Outgoing }} props
 */
function ChooseAgain({ upload }) {
  const [strays, setStrays] = useState("");
  const lacking = upload.parts.filter(({ file }) => !file).map(({ size }) => fileSize(size));
  /** @param {Part[]} chosen */
  function take(chosen) {
    const isOwn = (/** @type {Part} */ part) =>
      upload.parts.some(({ content }) => content === part.content);
    const others = chosen.filter((part) => !giveBack(part) && !isOwn(part));
    setStrays(others.map(({ file }) => file?.name).join(", "));
  }
  const heading = `Choose the same ${lacking.length > 1 ? "files" : "file"} to carry on`;
  return html`
    <${DropZone} heading=${heading} hint=${lacking.join(", ")} slim onChoose=${take} />
    <${Problem} text=${strays && `Not part of this upload: ${strays}. Edit changes its files.`} />
  `;
}

/** @param {{ upload: Outgoing }} props */
function Unfinished({ upload }) {
  const { state, editing } = upload;
  const cancel = () => confirm(CANCEL_QUESTION) && remove(upload);
  const actions = html`
    ${state === "failed" && html`<button onClick=${() => resume(upload)}>Try again</button>`}
    ${!editing && html`<button onClick=${() => setEditing(upload, true)}>Edit</button>`}
    <button onClick=${cancel}>Cancel upload</button>
  `;
  const editor = html`
    <${CaseForm}
      target=${upload}
      label="Edit the upload"
      action="Done"
      onSubmit=${() => setEditing(upload, false)}
    />
  `;
  return html`
    <div class="state"><${State} upload=${upload} /></div>
    <div class="actions">${state !== "filing" && actions}</div>
    <div class="more">
      ${editing ? editor : state === "interrupted" && html`<${ChooseAgain} upload=${upload} />`}
    </div>
  `;
}

/** @param {{ upload: Outgoing }} props */
function Row({ upload }) {
  const row = useRef(/** @type {HTMLDivElement | null} */ (null));
  // On a phone, the form's button is a screen below the row that it adds.
  useEffect(() => {
    row.current?.scrollIntoView({ block: "nearest" });
  }, []);
  const progress = upload.made
    ? html`<${Finished} upload=${upload} made=${upload.made} />`
    : html`<${Unfinished} upload=${upload} />`;
  return html`
    <div ref=${row} class="outgoing" role="group" aria-label=${nameOf(upload)}>
      <div><strong>${nameOf(upload)}</strong><${Byline} upload=${upload} /></div>
      ${progress}
    </div>
  `;
}

/** A file that misses the drop zone would be opened by the browser, in place of the dashboard. */
function useIgnoreStrayDrops() {
  useEffect(() => {
    /** @param {DragEvent} event */
    const ignore = (event) => {
      const isFileField = event.target instanceof HTMLInputElement && event.target.type === "file";
      if (event.dataTransfer?.types.includes("Files") && !isFileField) event.preventDefault();
    };
    const listening = new AbortController();
    addEventListener("dragover", ignore, { signal: listening.signal });
    addEventListener("drop", ignore, { signal: listening.signal });
    return () => listening.abort();
  }, []);
}

export function Uploads() {
  const { outgoing } = useOutbox();
  const underWay = outgoing.some(({ state }) => !["done", "interrupted"].includes(state));
  useCloseWarning(underWay);
  useIgnoreStrayDrops();
  if (!outgoing.length) return null;
  const rows = outgoing.map((upload) => html`<${Row} key=${upload.key} upload=${upload} />`);
  return html`<section class="card uploads no-print" aria-label="Uploads">${rows}</section>`;
}
