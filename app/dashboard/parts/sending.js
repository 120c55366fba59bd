// Sends files over tus, and makes a case of them.
import { call } from "../api.js";
import { ApiError, csrfHeader, send, url } from "../http.js";
import { forApi } from "./fields.js";

/** @import { DetailedError } from "tus-js-client" */
/** @import { Values } from "./fields.js" */

/**
 * One of a case's files.
 * @typedef {object} Part
 * @property {string} content Stands for the file's bytes.
 * @property {string} fingerprint Also changes whenever the file is written.
 * @property {number} size
 * @property {File} [file] A reload takes it away, until the user chooses it again.
 * @property {string} [address] Its upload on the server, once that has begun.
 */

const TUS = { "Tus-Resumable": "1.0.0" };
const CHUNK_BYTES = 32 * 2 ** 20;
const SAMPLE_BYTES = 65536;

/**
 * Describes a file by a fingerprint that holds nothing of its name, which may identify a patient.
 * @param {File} file
 * @returns {Promise<Part>}
 */
export async function partOf(file) {
  const ends = new Blob([file.slice(0, SAMPLE_BYTES), file.slice(-SAMPLE_BYTES)]);
  const bytes = new Uint8Array(await ends.arrayBuffer().catch(() => new ArrayBuffer(0)));
  if (!bytes.length) throw new Error(`${file.name} is empty, is a folder, or cannot be read.`);
  const hash = bytes.reduce((sum, byte) => (Math.imul(sum, 31) + byte) >>> 0, 7);
  const content = `${hash}-${file.size}`;
  return { file, size: file.size, content, fingerprint: `${content}-${file.lastModified}` };
}

/** @param {Part[]} parts */
export const totalBytes = (parts) => parts.reduce((sum, part) => sum + part.size, 0);

/** @param {Error | DetailedError} error */
function asApiError(error) {
  const response = "originalResponse" in error ? error.originalResponse : null;
  const isProblem = response?.getHeader("Content-Type") === "application/problem+json";
  const body = isProblem && response?.getBody();
  return new ApiError(response?.getStatus() ?? 0, body ? JSON.parse(body) : {});
}

/**
 * Sends what the server lacks of a file. The server finds an earlier try by its fingerprint.
 * @param {Part} part
 * @param {AbortSignal} signal
 * @param {(bytes: number) => void} onProgress
 */
export async function sendPart(part, signal, onProgress) {
  const { file, size, fingerprint } = part;
  if (!file) throw new Error("Choose the files again.");
  await partOf(file); // or a disk that was pulled out would look like a lost connection
  const headers = {
    ...TUS,
    "Upload-Length": String(size),
    "Upload-Metadata": "hold",
    "Idempotency-Key": fingerprint,
  };
  const created = await send("POST", url("/uploads"), { headers, signal });
  part.address = created.headers.get("Location") ?? undefined;
  signal.throwIfAborted();
  await new Promise((resolve, reject) => {
    const upload = new tus.Upload(file, {
      uploadUrl: part.address,
      headers: csrfHeader(),
      chunkSize: CHUNK_BYTES,
      retryDelays: null, // the caller tries again, and says that it does
      storeFingerprintForResuming: false,
      onProgress,
      onSuccess: resolve,
      onError: (error) => reject(asApiError(error)),
    });
    signal.addEventListener("abort", () => upload.abort().then(() => reject(signal.reason)));
    upload.start();
  });
}

/**
 * Has the server forget what it has of a file. If that fails, the upload expires within a day.
 * @param {Part} part
 */
export function discardPart({ address }) {
  if (address) send("DELETE", address, { headers: TUS }).catch(() => {});
}

/**
 * Makes a case of parts that have been sent. If they are a case already, it returns that one.
 * @param {Part[]} parts
 * @param {Values} details
 */
export async function makeCase(parts, details) {
  const uploads = parts.map(({ address }) => address?.split("/").pop());
  /** @param {object} given */
  const join = (given) => call("POST", url("/cases/from-uploads"), { ...given, uploads });
  try {
    return { ...(await join(forApi(details))), otherDetails: false };
  } catch (failure) {
    if (!(failure instanceof ApiError && failure.code === "sent_with_other_details")) throw failure;
    return { ...(await join({ procedure: details.procedure })), otherDetails: true };
  }
}
