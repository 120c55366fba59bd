// Still pictures of a case. The server hides in them all that it hides in the stream.
import { useEffect, useLayoutEffect, useRef, useState } from "../vendor/preact-hooks.js";
import { request } from "../api.js";
import { html } from "../html.js";

/**
 * Returns the address of the picture at `time`. Like the stream's, it changes with what is hidden.
 * @param {string} source The stream's address.
 * @param {number} time
 */
function thumbnailAddress(source, time) {
  const address = new URL(`thumbnail?time=${time}`, new URL(source, location.href));
  return `${address}&${source.split("?")[1]}`;
}

/**
 * Returns the picture at `time`, or null if it cannot be had.
 * @param {string} source
 * @param {number} time
 */
function fetchThumbnail(source, time) {
  return request("GET", thumbnailAddress(source, time))
    .then((response) => response.blob())
    .then((jpeg) => createImageBitmap(jpeg))
    .catch(() => null);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {ImageBitmap | null} picture With none, the canvas is cleared and hatched, as black would
 * pass for a picture that is hidden.
 */
function draw(canvas, picture) {
  const { width, height } = picture ?? canvas;
  Object.assign(canvas, { width, height }); // which clears it
  canvas.classList.toggle("no-picture", !picture);
  if (picture) canvas.getContext("2d")?.drawImage(picture, 0, 0);
}

/**
 * Draws each canvas inside the returned ref with the picture at its `data-time`.
 * @param {string | null} source
 * @param {string} version Changes whenever the canvases or their times do.
 */
export function useThumbnails(source, version) {
  const holder = useRef(/** @type {HTMLDivElement | null} */ (null));
  useLayoutEffect(() => {
    if (!source) return;
    const canvases = [...(holder.current?.querySelectorAll("canvas") ?? [])];
    let wanted = true;
    // One at a time, as a browser has six connections to a server and the video needs one.
    (async () => {
      for (const canvas of canvases) {
        const picture = await fetchThumbnail(source, Number(canvas.dataset.time));
        if (!wanted) return;
        draw(canvas, picture);
      }
    })();
    return () => {
      wanted = false;
      for (const canvas of canvases) draw(canvas, null);
    };
  }, [source, version]);
  return holder;
}

/**
 * The picture at `time`. As the time moves, it keeps the last picture until the next has come, and
 * asks for one at a time. Give it `source` as its key, so that it keeps none of an older stream.
 * @param {{ source: string, time: number }} props
 */
export function Thumbnail({ source, time }) {
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const [drawn, setDrawn] = useState(/** @type {number | null} */ (null));
  const loading = useRef(false);
  useEffect(() => {
    if (loading.current || drawn === time) return;
    loading.current = true;
    fetchThumbnail(source, time).then((picture) => {
      loading.current = false;
      if (canvas.current) draw(canvas.current, picture);
      setDrawn(time);
    });
  }, [source, time, drawn]);
  return html`<canvas ref=${canvas} width="320" height="180" aria-hidden="true"></canvas>`;
}
