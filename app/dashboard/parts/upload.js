// Resumable upload of one case's files.
import { useState } from "../vendor/preact-hooks.js";
import { call, csrfHeader, request, session, url, useAction } from "../api.js";
import { Card, Field, formValues, html, percent, Problem, ProcedureSelect } from "../ui.js";

const CHUNK_BYTES = 32 * 2 ** 20;
const RETRY_DELAYS = [0, 1000, 3000, ...Array(60).fill(10000)];
const inOrder = (files) => [...files].sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));

/** Finds an interrupted upload again, with nothing kept in the browser and no file name sent. */
async function fingerprint(file, files) {
  const ends = await new Blob([file.slice(0, 65536), file.slice(-65536)]).arrayBuffer();
  const hash = new Uint8Array(ends).reduce((sum, byte) => (Math.imul(sum, 31) + byte) >>> 0, 7);
  return [hash, file.size, file.lastModified, files.length, files[0].size].join("-");
}

async function send(file, files, onBytes) {
  const created = await request("POST", url("/uploads"), null, {
    "Tus-Resumable": "1.0.0",
    "Upload-Length": file.size,
    "Upload-Metadata": "hold",
    "Idempotency-Key": await fingerprint(file, files),
  });
  const address = created.headers.get("Location");
  await new Promise((onSuccess, reject) => {
    const onError = (error) => {
      const body = error.originalResponse?.getBody();
      reject(new Error(body?.startsWith("{") ? JSON.parse(body).detail : "The connection was lost. Upload again to resume."));
    };
    const options = { chunkSize: CHUNK_BYTES, retryDelays: RETRY_DELAYS, storeFingerprintForResuming: false };
    new tus.Upload(file, { uploadUrl: address, headers: csrfHeader(), onProgress: onBytes, onSuccess, onError, ...options }).start();
  });
  return address.split("/").pop();
}

export function Upload({ procedures, procedure, onDone }) {
  const [files, setFiles] = useState([]);
  const [share, setShare] = useState(null);
  const [hovering, setHovering] = useState(false);
  const [outcome, setOutcome] = useState(null);
  const [act, error] = useAction();
  const total = files.reduce((sum, file) => sum + file.size, 0);

  const submit = act(async ({ target }) => {
    const details = formValues(target);
    const uploads = [];
    let sent = 0;
    setOutcome(null);
    setShare(0);
    try {
      for (const file of files) {
        uploads.push(await send(file, files, (bytes) => setShare((sent + bytes) / total)));
        sent += file.size;
      }
      const made = await call("POST", url("/cases/from-uploads"), { ...details, uploads });
      setOutcome(made.duplicate ? "That video was already a case, so nothing was added." : "Uploaded. The case is in the list below.");
    } finally {
      setShare(null);
    }
    setFiles([]);
    target.elements.reference.value = "";
    onDone();
  });
  const drag = (over, then) => (event) => {
    event.preventDefault();
    setHovering(over);
    then?.(event);
  };
  const choose = ({ target }) => {
    setFiles(inOrder(target.files));
    target.value = "";
  };

  return html`<${Card} title="Add a case"><form class="upload" onSubmit=${submit}>
    <label class="drop ${hovering ? "hovering" : ""}" onDragOver=${drag(true)} onDragLeave=${drag(false)}
      onDrop=${drag(false, ({ dataTransfer }) => setFiles(inOrder(dataTransfer.files)))}>
      <input type="file" class="hidden" multiple onChange=${choose} />
      ${files.length
        ? html`<strong>${files.map((file) => file.name).join(", ")}</strong>
            <span class="quiet">${files.length > 1 && "One case, in this order. "}${(total / 1e6).toFixed(1)} MB</span>`
        : html`<strong>Drop a video here, or choose one</strong><span class="quiet">Several files make one operation.</span>`}
    </label>
    <div class="fields">
      <${ProcedureSelect} all=${procedures} value=${procedure} />
      ${!session.user.surgeon && html`<${Field} label="Surgeon"><input name="surgeon" maxlength="200" /></${Field}>`}
      <${Field} label="Reference"><input name="reference" maxlength="200" /></${Field}>
      <${Field} label="Date"><input name="performed_on" type="date" /></${Field}>
      <button class="primary" disabled=${!files.length || share !== null}>Upload</button>
    </div>
    <div class="whole" role="status">
      ${share !== null && html`<span class="job"><progress value=${share} aria-label="Upload"></progress>${percent(share)}</span>`}
      ${outcome}
      <${Problem} text=${error} />
    </div>
  </form></${Card}>`;
}
