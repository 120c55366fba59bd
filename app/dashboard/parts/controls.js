// The player's buttons, and its scrub bar with previews.
import { useState } from "../vendor/preact-hooks.js";
import { html } from "../html.js";
import { clock } from "../ui.js";
import { Thumbnail } from "./thumbnails.js";

/** @import { TargetedPointerEvent } from "preact" */
/** @import { InputHandler, SelectHandler } from "#types" */
/** @import { Playback } from "./player.js" */

const SPEEDS = [0.5, 1, 1.5, 2, 4, 8];
const PREVIEWS = 200; // along the bar; viewers then share the same few pictures
const KEY_STEP_SECONDS = 5;
/** @type {Partial<Record<string, number>>} */
const KEY_DIRECTIONS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };

/** @param {{ playback: Playback, duration: number }} props */
export function ScrubBar({ playback: { source, state, time, seek }, duration }) {
  const [pointed, setPointed] = useState(/** @type {number | null} */ (null));
  // The video moves only on release, as each place that it passed would have a segment made.
  const [dragged, setDragged] = useState(/** @type {number | null} */ (null));
  /** @param {number} seconds */
  const within = (seconds) => Math.min(Math.max(seconds, 0), duration);
  /** @param {number} seconds */
  const along = (seconds) => `${(100 * within(seconds)) / duration}%`;
  /** @param {TargetedPointerEvent<HTMLElement>} event */
  const point = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    setPointed(within(((clientX - left) / width) * duration));
  };
  /** @type {InputHandler} */
  const drag = (event) => setDragged(event.currentTarget.valueAsNumber);
  /** @type {InputHandler} */
  const release = (event) => {
    seek(dragged ?? event.currentTarget.valueAsNumber);
    setDragged(null);
  };
  /** @param {KeyboardEvent} press */
  const step = (press) => {
    const direction = KEY_DIRECTIONS[press.key];
    if (!direction) return;
    press.preventDefault();
    seek(within(time + direction * KEY_STEP_SECONDS));
  };

  const marks = state?.hidden.map(({ start, end }) => {
    const style = { left: along(start), width: along(within(end) - start) };
    return html`<span class="hidden-stretch" style=${style}></span>`;
  });
  const shown = dragged ?? pointed;
  const spacing = duration / PREVIEWS;
  const preview =
    source &&
    shown !== null &&
    html`
      <div class="preview" style=${{ "--along": along(shown) }}>
        <${Thumbnail}
          key=${source}
          source=${source}
          time=${Math.round(shown / spacing) * spacing}
        />
        ${clock(shown)}
      </div>
    `;
  return html`
    <div class="scrub" onPointerMove=${point} onPointerLeave=${() => setPointed(null)}>
      ${marks}
      <input
        type="range"
        min="0"
        max=${duration}
        step="any"
        value=${dragged ?? time}
        aria-label="Place in the video"
        aria-valuetext=${clock(time)}
        onInput=${drag}
        onChange=${release}
        onKeyDown=${step}
      />
      ${preview}
    </div>
  `;
}

/** @param {{ speed: number, onChoose: (speed: number) => void }} props */
export function SpeedSelect({ speed, onChoose }) {
  /** @type {SelectHandler} */
  const choose = (event) => onChoose(Number(event.currentTarget.value));
  const options = SPEEDS.map(
    (each) => html`<option value=${each} selected=${each === speed}>${each}×</option>`,
  );
  return html`
    <select aria-label="Speed" onChange=${choose}>
      ${options}
    </select>
  `;
}

/** @param {{ label: string, on: boolean, onChange: (on: boolean) => void }} props */
export function Switch({ label, on, onChange }) {
  return html`
    <label class="switch">
      <input type="checkbox" checked=${on} onChange=${() => onChange(!on)} />${label}
    </label>
  `;
}
