// Resumable upload of one case's files.
import { useState } from "../vendor/preact-hooks.js";
import { call, csrfHeader, request, session, url, useAction } from "../api.js";
import { html } from "../html.js";
import { DifficultyField } from "./difficulty.js";
import { Card, Field, formValues, percent, Problem, ProcedureSelect } from "../ui.js";

/** @import { DetailedError } from "tus-js-client" */
/** @import { Procedure } from "#schema" */
/** @import { FormHandler, InputHandler } from "#types" */

const CHUNK_BYTES = 32 * 2 ** 20;
const RETRY_DELAYS = [0, 1000, 3000, ...Array(60).fill(10000)];

/**
 * Sorts by name, with "part2" before "part10".
 * @param {FileList | null | undefined} files
 */
function inOrder(files) {
  return [...(files ?? [])].sort((a, b) =>
    a.name.localeCompare(b.name, undefined, { numeric: true }),
  );
}

/**
 * Finds an interrupted upload again, with nothing kept in the browser and no file name sent.
 * @param {File} file
 * @param {File[]} files All the files of the case.
 */
async function fingerprint(file, files) {
  const ends = await new Blob([file.slice(0, 65536), file.slice(-65536)]).arrayBuffer();
  const hash = new Uint8Array(ends).reduce((sum, byte) => (Math.imul(sum, 31) + byte) >>> 0, 7);
  return [hash, file.size, file.lastModified, files.length, files[0].size].join("-");
}

/**
 * Returns the server's reason for a failed upload, if it gave one.
 * @param {Error | DetailedError} error
 * @returns {string}
 */
function reasonFor(error) {
  const body = "originalResponse" in error ? error.originalResponse?.getBody() : undefined;
  if (body?.startsWith("{")) return JSON.parse(body).detail;
  return "The connection was lost. Upload again to resume.";
}

/**
 * Sends one file, or what is left of it, and returns the id of its upload.
 * @param {File} file
 * @param {File[]} files All the files of the case.
 * @param {(bytes: number) => void} onProgress
 */
async function send(file, files, onProgress) {
  const created = await request("POST", url("/uploads"), null, {
    "Tus-Resumable": "1.0.0",
    "Upload-Length": String(file.size),
    "Upload-Metadata": "hold",
    "Idempotency-Key": await fingerprint(file, files),
  });
  const address = created.headers.get("Location");
  if (!address) throw new Error("The server did not say where to send the file.");
  await new Promise((resolve, reject) => {
    const upload = new tus.Upload(file, {
      uploadUrl: address,
      headers: csrfHeader(),
      chunkSize: CHUNK_BYTES,
      retryDelays: RETRY_DELAYS,
      storeFingerprintForResuming: false,
      onProgress,
      onSuccess: resolve,
      onError: (error) => reject(new Error(reasonFor(error))),
    });
    upload.start();
  });
  return address.split("/").pop();
}

/** @param {File[]} files */
const totalBytes = (files) => files.reduce((sum, file) => sum + file.size, 0);

/** @param {{ files: File[], onChoose: (files: File[]) => void }} props */
function DropZone({ files, onChoose }) {
  const [hovering, setHovering] = useState(false);
  /** @param {DragEvent} event */
  const drag = (event) => {
    event.preventDefault(); // or the browser would open the file itself
    setHovering(event.type === "dragover");
    if (event.type === "drop") onChoose(inOrder(event.dataTransfer?.files));
  };
  /** @type {InputHandler} */
  const choose = ({ currentTarget: input }) => {
    onChoose(inOrder(input.files));
    input.value = ""; // so that the same file can be chosen again
  };

  let heading = "Drop a video here, or choose one";
  let detail = "Several files make one operation.";
  if (files.length) {
    const size = `${(totalBytes(files) / 1e6).toFixed(1)} MB`;
    heading = files.map((file) => file.name).join(", ");
    detail = files.length > 1 ? `One case, in this order. ${size}` : size;
  }
  return html`
    <label
      class="drop ${hovering ? "hovering" : ""}"
      onDragOver=${drag}
      onDragLeave=${drag}
      onDrop=${drag}
    >
      <input type="file" class="hidden" multiple onChange=${choose} />
      <strong>${heading}</strong>
      <span class="quiet">${detail}</span>
    </label>
  `;
}

/** @param {{ procedures: Procedure[] | undefined, procedure: string, onDone: () => void }} props */
export function Upload({ procedures, procedure, onDone }) {
  const [files, setFiles] = useState(/** @type {File[]} */ ([]));
  const [progress, setProgress] = useState(/** @type {number | null} */ (null));
  const [outcome, setOutcome] = useState("");
  const [act, error] = useAction();

  /** @type {FormHandler} */
  const submit = act(async ({ currentTarget: form }) => {
    const details = formValues(form);
    const total = totalBytes(files);
    const uploads = [];
    let sent = 0;
    setOutcome("");
    setProgress(0);
    try {
      for (const file of files) {
        uploads.push(await send(file, files, (bytes) => setProgress((sent + bytes) / total)));
        sent += file.size;
      }
      const made = await call("POST", url("/cases/from-uploads"), { ...details, uploads });
      setOutcome(
        made.duplicate
          ? "That video was already a case, so nothing was added."
          : "Uploaded. The case is in the list below.",
      );
    } finally {
      setProgress(null);
    }
    // The surgeon and the date stay, as the next case often shares them.
    setFiles([]);
    for (const name of ["reference", "difficulty"]) {
      const field = /** @type {HTMLInputElement | null} */ (form.elements.namedItem(name));
      if (field) field.value = "";
    }
    onDone();
  });

  const surgeonField = html`
    <${Field} label="Surgeon"><input name="surgeon" maxlength=${200} /><//>
  `;
  const progressBar =
    progress !== null &&
    html`
      <span class="job">
        <progress value=${progress} aria-label="Upload"></progress>
        ${percent(progress)}
      </span>
    `;
  return html`
    <${Card} title="Add a case">
      <form class="upload" onSubmit=${submit}>
        <${DropZone} files=${files} onChoose=${setFiles} />
        <div class="fields">
          <${ProcedureSelect} all=${procedures} value=${procedure} />
          ${!session.user?.surgeon && surgeonField}
          <${Field} label="Reference"><input name="reference" maxlength=${200} /><//>
          <${Field} label="Date"><input name="performed_on" type="date" /><//>
          ${!session.user?.surgeon && html`<${DifficultyField} />`}
          <button class="primary" disabled=${!files.length || progress !== null}>Upload</button>
        </div>
        <div class="whole" role="status">
          ${progressBar} ${outcome}
          <${Problem} text=${error} />
        </div>
      </form>
    <//>
  `;
}
