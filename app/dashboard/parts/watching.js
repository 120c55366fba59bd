// Lets the audit log tell a person who watches the video from one who only opens its page.
import Hls from "../vendor/hls.js";
import { request } from "../api.js";

/**
 * Marks the segments that are buffered before anybody plays or seeks as a prefetch.
 * @param {Hls} hls
 * @param {HTMLVideoElement} video
 */
export function reportWatching(hls, video) {
  let watching = false;
  /** @type {string | undefined} */
  let lastSegment;
  hls.config.xhrSetup = (xhr, address) => {
    xhr.open("GET", address);
    if (!watching) xhr.setRequestHeader("Purpose", "prefetch");
  };
  hls.on(Hls.Events.FRAG_LOADING, (_, { frag }) => (lastSegment = frag.url));

  const start = () => {
    watching = true;
    // What is buffered plays with no request, so ask for a segment again. The player reports faults.
    if (lastSegment) request("GET", lastSegment).catch(() => {});
  };
  const noteSeek = () => {
    // The player itself seeks to where it starts.
    if (!watching && Math.abs(video.currentTime - hls.config.startPosition) > 1) start();
  };
  const listening = new AbortController();
  video.addEventListener("play", start, { signal: listening.signal });
  video.addEventListener("seeking", noteSeek, { signal: listening.signal });
  hls.on(Hls.Events.DESTROYING, () => listening.abort());
}
