// Feeds a video element from a case's HLS stream, and follows the stream's state.
import Hls from "../vendor/hls.js";
import { useEffect, useLayoutEffect, useRef, useState } from "../vendor/preact-hooks.js";
import { call, may, url, useAction, useApi } from "../api.js";
import { reportWatching } from "./watching.js";

/** @import { Playback } from "./player.js" */

// Segments are made as they are asked for, so a long buffer would be work that nobody watches.
const BUFFER_SECONDS = 12;
const SEGMENT_WAIT_MS = 35_000; // a little longer than the server waits for its worker

/**
 * The state of a case's stream, asked for each second. While it is unknown there is no `source`,
 * and `source` changes with what is hidden, so an open page never keeps a withdrawn picture.
 * @param {string} caseId
 */
export function useStream(caseId) {
  const address = url(`/cases/${caseId}/stream`);
  const { data, error: lost } = useApi(may("viewer", "rater") && address, () => true);
  const state = lost ? undefined : data;
  const [act, refused] = useAction();
  const prepare = act(() => call("POST", address));
  useEffect(() => {
    if (state?.status === "absent") prepare();
    // eslint-disable-next-line react-hooks/exhaustive-deps -- `prepare` is new on every render
  }, [state?.status]);
  const version = state?.version;
  const source = version ? url(`/cases/${caseId}/stream.m3u8`, { version }) : null;
  return { state, source, prepare, error: lost ?? refused };
}

/**
 * Plays the stream in the playback's video. A new source drops all that was loaded, and goes on
 * from the same place. Returns why playing failed, if it has, and a function that starts again.
 * @param {Playback} playback
 * @param {number} speed
 */
export function useHls({ video, source, time }, speed) {
  const [failure, setFailure] = useState(/** @type {string | null} */ (null));
  const [attempt, setAttempt] = useState(0);
  const player = useRef(/** @type {Hls | null} */ (null));
  const wasPlaying = useRef(false);
  useLayoutEffect(() => {
    const element = video.current;
    if (!element || !source) return;
    setFailure(null);
    if (Hls.isSupported()) {
      player.current = attach(element, source, time, setFailure);
    } else {
      element.src = source; // an iPhone plays HLS itself
    }
    element.autoplay = wasPlaying.current;
    return () => {
      wasPlaying.current = !element.paused;
      player.current?.destroy();
      player.current = null;
      element.removeAttribute("src");
      element.load(); // which clears the frame on the screen
    };
    // eslint-disable-next-line react-hooks/exhaustive-deps -- `time` is only where it starts
  }, [video, source, attempt]);
  useLayoutEffect(() => {
    // Loading a source sets the speed back to the default.
    if (video.current) video.current.defaultPlaybackRate = video.current.playbackRate = speed;
    const config = player.current?.config;
    if (config) config.maxBufferLength = config.maxMaxBufferLength = BUFFER_SECONDS * speed;
  }, [video, source, attempt, speed]);
  return { failure, retry: () => setAttempt(attempt + 1) };
}

/**
 * @param {HTMLVideoElement} video
 * @param {string} source
 * @param {number} startPosition
 * @param {(cause: string) => void} onFailure
 */
function attach(video, source, startPosition, onFailure) {
  const usual = Hls.DefaultConfig.fragLoadPolicy.default;
  const hls = new Hls({
    enableWorker: false, // its script would come from a blob, which the page's policy forbids
    startPosition,
    startFragPrefetch: true,
    backBufferLength: 60,
    fragLoadPolicy: { default: { ...usual, maxTimeToFirstByteMs: SEGMENT_WAIT_MS } },
  });
  hls.on(Hls.Events.ERROR, (_, { fatal, details }) => fatal && onFailure(details));
  reportWatching(hls, video);
  hls.loadSource(source);
  hls.attachMedia(video);
  return hls;
}
