// The de-identified video, with its controls.
import { useCallback, useLayoutEffect, useRef, useState } from "../vendor/preact-hooks.js";
import { call, may, url, useApi } from "../api.js";
import { html } from "../html.js";
import { clock, percent, Problem } from "../ui.js";
import { ScrubBar, SpeedSelect, Switch } from "./controls.js";
import { Overlay } from "./masks.js";
import { timeInAddress, useTimeInAddress } from "./moment.js";
import { useHls, useStream } from "./stream.js";
import { StretchForm } from "./stretches.js";

export { useThumbnails } from "./thumbnails.js";

/** @import { ComponentChildren, TargetedEvent } from "preact" */
/** @import { Coverage } from "#schema" */

/** @typedef {ReturnType<typeof usePlayback>} Playback */

const SHORTEST_SKIP_SECONDS = 0.5; // a seek would take longer than playing through

/**
 * One clock for the video, the timeline and the comments. It works with no video too.
 * @param {string} caseId
 */
export function usePlayback(caseId) {
  const video = useRef(/** @type {HTMLVideoElement | null} */ (null));
  const [time, setTime] = useState(() => timeInAddress(caseId));
  const seek = useCallback((/** @type {number} */ seconds) => {
    setTime(seconds);
    if (video.current) video.current.currentTime = seconds;
  }, []);
  useTimeInAddress(caseId, time, seek);
  /** Returns the exact time. While the video plays, `time` is up to a quarter of a second old. */
  const now = () => (video.current?.readyState ? video.current.currentTime : time);
  return { caseId, video, time, now, setTime, seek, ...useStream(caseId) };
}

/**
 * @param {object} props
 * @param {Playback} props.playback
 * @param {Coverage} props.coverage
 * @param {boolean} [props.withMasks]
 * @param {ComponentChildren} [props.children] They lie over the picture, in full screen too.
 */
export function Player({ playback, coverage, withMasks, children }) {
  const { caseId, video, time, setTime, seek, state, source } = playback;
  const frame = useRef(/** @type {HTMLDivElement | null} */ (null));
  const [speed, setSpeed] = useState(1);
  const [playing, setPlaying] = useState(false);
  const [skipping, setSkipping] = useState(true);
  const [showMasks, setShowMasks] = useState(false);
  const masks = useApi(showMasks && url(`/cases/${caseId}/tool-masks`));
  const { failure, retry } = useHls(playback, speed);
  const duration = coverage.duration_seconds;
  useLayoutEffect(() => {
    if (time > duration) seek(duration); // an address may hold any time
  }, [time, duration, seek]);
  if (!source) {
    return html`
      <div class="screen">
        <div class="stand-in"><${NoVideo} playback=${playback} /></div>
        ${children}
      </div>
    `;
  }

  /** @param {number} seconds */
  const hiddenAt = (seconds) =>
    state?.hidden.find(({ start, end }) => start <= seconds && seconds < end);
  /** @param {TargetedEvent<HTMLVideoElement>} event */
  const followVideo = ({ currentTarget: { currentTime, paused, ended, readyState } }) => {
    if (!readyState) return; // it has been emptied for a new source, and its clock says 0
    // The stream may be a frame longer or shorter than the case.
    setTime(ended ? duration : Math.min(currentTime, duration));
    const end = hiddenAt(currentTime)?.end ?? currentTime;
    const skipTo = Math.min(end, duration);
    if (skipping && !paused && skipTo - currentTime > SHORTEST_SKIP_SECONDS) seek(skipTo);
  };
  /** @param {TargetedEvent<HTMLVideoElement>} event */
  const notePlaying = (event) => setPlaying(!event.currentTarget.paused);
  // The promise of `play` is rejected if the video is paused, or replaced, before it starts.
  const toggle = () => (playing ? video.current?.pause() : video.current?.play().catch(() => {}));
  const toggleFullScreen = () =>
    document.fullscreenElement ? document.exitFullscreen() : frame.current?.requestFullscreen();

  let layer;
  if (failure) {
    layer = html`
      <div class="stand-in">
        <p role="alert">The video stopped loading (${failure}).</p>
        <button onClick=${retry}>Try again</button>
      </div>
    `;
  } else if (hiddenAt(time)) {
    layer = html`<p class="blanked">Hidden for privacy, or missing from the recording</p>`;
  } else if (showMasks && masks.data) {
    const sample = Math.round(time * coverage.sample_rate);
    layer = html`<${Overlay} masks=${masks.data} video=${video} sample=${sample} />`;
  }
  const secondsApart = Number((1 / coverage.sample_rate).toFixed(1));
  const masksLabel = `Show the instruments that were found (one picture every ${secondsApart} s)`;
  return html`
    <div class="player" ref=${frame}>
      <div class="screen">
        <video
          ref=${video}
          muted
          playsinline
          aria-label="The operation"
          onClick=${toggle}
          onLoadedMetadata=${() => time && seek(time)}
          onTimeUpdate=${followVideo}
          onEnded=${followVideo}
          onPlay=${notePlaying}
          onPause=${notePlaying}
          onEmptied=${notePlaying}
          onLoadStart=${notePlaying}
        ></video>
        ${layer} ${children}
      </div>
      <div class="no-print">
        <${ScrubBar} playback=${playback} duration=${duration} />
        <div class="controls">
          <button class="play" onClick=${toggle}>${playing ? "Pause" : "Play"}</button>
          <span class="elapsed">${clock(time)} / ${clock(duration)}</span>
          <${Switch} label="Skip what is hidden" on=${skipping} onChange=${setSkipping} />
          <${SpeedSelect} speed=${speed} onChoose=${setSpeed} />
          ${document.fullscreenEnabled && html`<button onClick=${toggleFullScreen}>Full screen</button>`}
        </div>
        <${LeakReport} playback=${playback}>
          ${withMasks && html`<${Switch} label=${masksLabel} on=${showMasks} onChange=${setShowMasks} />`}
        <//>
        <${Problem} text=${masks.error} />
      </div>
    </div>
  `;
}

/**
 * A row of controls that ends with "Report a leak", and the form that this opens.
 * @param {{ playback: Playback, children?: ComponentChildren }} props
 */
function LeakReport({ playback: { caseId, video, time }, children }) {
  const [seenAt, setSeenAt] = useState(/** @type {number | null} */ (null));
  const [sent, setSent] = useState(false);
  const open = () => {
    video.current?.pause();
    setSent(false);
    setSeenAt(time);
  };
  /** @param {object} stretch */
  const report = async (stretch) => {
    await call("POST", url(`/cases/${caseId}/leak-reports`), stretch);
    setSeenAt(null);
    setSent(true);
  };
  const form =
    seenAt !== null &&
    html`
      <${StretchForm} key=${seenAt} time=${seenAt} action="Hide it now" onSubmit=${report}>
        <button type="button" onClick=${() => setSeenAt(null)}>Cancel</button>
      <//>
    `;
  return html`
    <div class="controls">
      <span class="grow">${children}</span>
      ${may() && html`<a href="#/admin/${caseId}">What is hidden</a>`}
      <button onClick=${open}>Report a leak</button>
    </div>
    ${form}
    ${sent && html`<p class="notice" role="status">It is hidden, and listed for the admins.</p>`}
  `;
}

/** @param {{ playback: Playback }} props */
function NoVideo({ playback: { state, prepare, error } }) {
  if (!may("viewer", "rater")) return "Your key may upload, but not watch.";
  if (error || state?.status === "failed") {
    return html`
      <p>The video cannot be shown. ${error ?? state?.reason}</p>
      <button onClick=${prepare}>Try again</button>
    `;
  }
  if (!state) return null;
  if (state.status === "unavailable") return state.reason;
  return html`<p>Preparing the video: ${percent(state.progress)}. ${state.reason}</p>`;
}
