// Draws the instruments that were found over the video.
import { useEffect, useMemo, useRef } from "../vendor/preact-hooks.js";
import { html } from "../html.js";

/** @import { ToolMasks } from "#schema" */
/** @import { Playback } from "./player.js" */

const OVERLAY_RGBA = [86, 180, 233, 150];

/**
 * Unpacks one sample's square mask, which holds a pixel in each bit, the highest bit first.
 * @param {string} bytes The masks of all samples, a byte in each character.
 * @param {number} side
 * @param {number} sample
 */
function maskPicture(bytes, side, sample) {
  const mask = new ImageData(side, side);
  for (let pixel = 0; pixel < side * side; pixel++) {
    const byte = bytes.charCodeAt((sample * side * side + pixel) >> 3);
    if (byte & (128 >> (pixel % 8))) mask.data.set(OVERLAY_RGBA, 4 * pixel);
  }
  const picture = new OffscreenCanvas(side, side);
  picture.getContext("2d")?.putImageData(mask, 0, 0);
  return picture;
}

/** @param {{ masks: ToolMasks, video: Playback["video"], sample: number }} props */
export function Overlay({ masks: { side, boxes, bits }, video, sample }) {
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const bytes = useMemo(() => atob(bits), [bits]);
  useEffect(() => {
    if (!canvas.current || !video.current?.videoWidth) return;
    const { videoWidth: width, videoHeight: height } = video.current;
    Object.assign(canvas.current, { width, height }); // which clears it too
    if (!boxes[sample]) return;
    const [left, top, right, bottom] = boxes[sample];
    const picture = maskPicture(bytes, side, sample);
    canvas.current
      .getContext("2d")
      ?.drawImage(
        picture,
        left * width,
        top * height,
        (right - left) * width,
        (bottom - top) * height,
      );
  }, [bytes, side, boxes, video, sample]);
  return html`<canvas ref=${canvas} class="overlay" aria-hidden="true"></canvas>`;
}
