// The de-identified video, its tool-mask overlay, and thumbnails drawn from it.
import { useEffect, useMemo, useRef, useState } from "../vendor/preact-hooks.js";
import { call, may, url, useAction, useApi } from "../api.js";
import { html, percent, Problem } from "../ui.js";

const BLANKED_MARGIN = 5; // seconds, as in the playback copy
const OVERLAY_RGBA = [86, 180, 233, 150];

/** One clock for the video, the timeline and the comments. It works with no video too. */
export function usePlayback(caseId) {
  const video = useRef();
  const [time, setTime] = useState(0);
  const address = may("viewer", "rater") && url(`/cases/${caseId}/playback`);
  const { data: state, reload } = useApi(address, ({ status }) => status === "preparing");
  const [act, error] = useAction();
  const prepare = act(() => call("POST", address).then(reload));
  useEffect(() => void (state?.status === "absent" && prepare()), [state?.status]);
  const seek = (seconds) => {
    setTime(seconds);
    if (video.current) video.current.currentTime = seconds;
  };
  const source = state?.status === "ready" ? url(`/cases/${caseId}/video`) : null;
  return { caseId, video, time, setTime, seek, state, source, prepare, error };
}

export function Player({ playback, coverage, withMasks }) {
  const { caseId, video, time, setTime, source } = playback;
  const [overlay, setOverlay] = useState(false);
  const masks = useApi(overlay && url(`/cases/${caseId}/tool-masks`));
  if (!source) return html`<div class="screen"><div class="stand-in"><${NoVideo} playback=${playback} /></div></div>`;
  const within = ({ start, end }) => start - BLANKED_MARGIN <= time && time < end - 1 / coverage.sample_rate + BLANKED_MARGIN;
  const blanked = [...coverage.out_of_body, ...coverage.missing].some(within);
  return html`<div class="screen">
      <video ref=${video} src=${source} controls muted playsinline preload="auto" controlslist="nodownload" aria-label="The operation"
        onLoadedMetadata=${() => playback.seek(time)} onTimeUpdate=${({ target }) => setTime(target.currentTime)}></video>
      ${blanked && html`<p class="blanked">Hidden for privacy: the camera is outside the body around now, or the picture is missing</p>`}
      ${overlay && masks.data && !blanked &&
        html`<${Overlay} masks=${masks.data} video=${video} sample=${Math.round(time * coverage.sample_rate)} />`}
    </div>
    ${withMasks && html`<label class="check no-print">
      <input type="checkbox" checked=${overlay} onChange=${() => setOverlay(!overlay)} />
      Show the instruments that were found <span class="quiet">(one picture every ${+(1 / coverage.sample_rate).toFixed(1)} s)</span>
    </label>`}
    <${Problem} text=${masks.error} />`;
}

function NoVideo({ playback: { state, prepare, error } }) {
  if (!may("viewer", "rater")) return "Your key may upload, but not watch.";
  if (error || state?.status === "failed") {
    return html`<p>The video could not be prepared. ${error ?? state.reason}</p><button onClick=${prepare}>Try again</button>`;
  }
  if (state?.status === "unavailable") return state.reason;
  return state && html`<p>Preparing the video for playback: ${percent(state.progress)}</p>`;
}

function Overlay({ masks: { side, boxes, bits }, video, sample }) {
  const canvas = useRef();
  const bytes = useMemo(() => atob(bits), [bits]);
  useEffect(() => {
    const { videoWidth: width, videoHeight: height } = video.current;
    if (!width) return;
    Object.assign(canvas.current, { width, height });
    if (!boxes[sample]) return;
    const mask = new ImageData(side, side);
    for (let pixel = 0; pixel < side * side; pixel++) {
      const byte = bytes.charCodeAt((sample * side * side + pixel) >> 3);
      if (byte & (128 >> pixel % 8)) mask.data.set(OVERLAY_RGBA, 4 * pixel);
    }
    const small = new OffscreenCanvas(side, side);
    small.getContext("2d").putImageData(mask, 0, 0);
    const [left, top, right, bottom] = boxes[sample];
    canvas.current.getContext("2d").drawImage(small, left * width, top * height, (right - left) * width, (bottom - top) * height);
  }, [bytes, sample]);
  return html`<canvas ref=${canvas} class="overlay" aria-hidden="true"></canvas>`;
}

/** Draws every `canvas[data-time]` inside the returned ref. Playback is their only source. */
export function useThumbnails(source) {
  const holder = useRef();
  useEffect(() => {
    const waiting = [...(holder.current?.querySelectorAll("canvas[data-time]") ?? [])];
    if (!source || !waiting.length) return;
    const video = Object.assign(document.createElement("video"), { src: source, muted: true, preload: "metadata" });
    const next = () => (waiting.length ? (video.currentTime = +waiting[0].dataset.time) : release());
    const release = () => {
      video.onseeked = null;
      video.removeAttribute("src");
      video.load();
    };
    video.onloadedmetadata = next;
    video.onseeked = () => {
      const canvas = waiting.shift();
      Object.assign(canvas, { width: 320, height: (320 * video.videoHeight) / video.videoWidth });
      canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
      next();
    };
    return release;
  }, [source]);
  return holder;
}
