// Rectangles that an admin blacks out: drawing one on a frame of a case, and the list of them.
import { useState } from "../vendor/preact-hooks.js";
import { call, url, useAction } from "../api.js";
import { html } from "../html.js";
import { Field, percent, Problem, words } from "../ui.js";
import { Thumbnail } from "./thumbnails.js";

/** @import { TargetedPointerEvent } from "preact" */
/** @import { Box, RegionOut } from "#schema" */
/** @import { FormHandler, InputHandler, SelectHandler } from "#types" */
/** @import { Playback } from "./player.js" */

const SIDES = /** @type {const} */ (["left", "top", "right", "bottom"]);
const SUGGESTED = { left: 0, top: 0, right: 0.3, bottom: 0.1 };
const STEPS = 1000; // across the frame, to which a drawn edge is rounded

/** @param {Box} box */
export const describeBox = (box) => SIDES.map((side) => `${side} ${percent(box[side])}`).join(", ");

/**
 * Returns where the pointer is, in shares of its element's width and height.
 * @param {TargetedPointerEvent<HTMLElement>} event
 */
function pointOf({ clientX, clientY, currentTarget }) {
  const { left, top, width, height } = currentTarget.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map(
    (share) => Math.round(STEPS * Math.min(Math.max(share, 0), 1)) / STEPS,
  );
}

/**
 * The frame at which the player stands. Dragging on it draws the box.
 * @param {{ source: string, time: number, box: Box, onDraw: (box: Box) => void }} props
 */
function Frame({ source, time, box, onDraw }) {
  const [corner, setCorner] = useState(/** @type {number[] | null} */ (null));
  /** @param {TargetedPointerEvent<HTMLElement>} event */
  const begin = (event) => {
    event.currentTarget.setPointerCapture(event.pointerId);
    setCorner(pointOf(event));
  };
  /** @param {TargetedPointerEvent<HTMLElement>} event */
  const stretch = (event) => {
    if (!corner) return;
    const [[x1, y1], [x2, y2]] = [corner, pointOf(event)];
    const [left, right] = [Math.min(x1, x2), Math.max(x1, x2)];
    onDraw({ left, right, top: Math.min(y1, y2), bottom: Math.max(y1, y2) });
  };
  const insets = [box.top, 1 - box.right, 1 - box.bottom, box.left];
  const style = { inset: insets.map((share) => `${100 * share}%`).join(" ") };
  return html`
    <div
      class="drawing"
      onPointerDown=${begin}
      onPointerMove=${stretch}
      onLostPointerCapture=${() => setCorner(null)}
    >
      <${Thumbnail} key=${source} source=${source} time=${time} />
      <span style=${style}></span>
    </div>
  `;
}

/** @param {{ playback: Playback, time: number }} props */
export function RegionForm({ playback: { caseId, source }, time }) {
  const [box, setBox] = useState(SUGGESTED);
  const [everywhere, setEverywhere] = useState(false);
  const [act, error] = useAction();
  /** @type {FormHandler} */
  const add = act(async () => {
    const case_id = everywhere ? null : caseId;
    await call("POST", url("/masked-regions/items"), { ...box, case_id });
  });
  /** @type {SelectHandler} */
  const chooseScope = (event) => setEverywhere(event.currentTarget.value === "site");
  const fields = SIDES.map((side) => {
    /** @type {InputHandler} */
    const change = (event) => setBox({ ...box, [side]: Number(event.currentTarget.value) / 100 });
    const value = Number((100 * box[side]).toFixed(1));
    return html`
      <${Field} label="${words(side)} %">
        <input type="number" min="0" max="100" step="any" value=${value} onChange=${change} />
      <//>
    `;
  });
  return html`
    ${source && html`<${Frame} source=${source} time=${time} box=${box} onDraw=${setBox} />`}
    <form class="fields" onSubmit=${add}>
      ${fields}
      <${Field} label="Where">
        <select onChange=${chooseScope}>
          <option value="case">In this case</option>
          <option value="site">In every case</option>
        </select>
      <//>
      <button class="primary">Hide the rectangle</button>
    </form>
    <${Problem} text=${error} />
  `;
}

/** @param {{ regions: RegionOut[] }} props */
export function RegionList({ regions }) {
  const [act, error] = useAction();
  const items = regions.map((region) => {
    const remove = act(async () => {
      if (!region.case_id && !confirm("Show what this rectangle hides, in every case?")) return;
      await call("DELETE", url(`/masked-regions/items/${region.id}`));
    });
    return html`
      <li key=${region.id}>
        <span class="grow"
          >${region.case_id ? "This case" : "Every case"}: ${describeBox(region)}</span
        >
        <button class="link" onClick=${remove}>Remove</button>
      </li>
    `;
  });
  return html`
    <ul class="plain" aria-label="Rectangles">
      ${items}
    </ul>
    <${Problem} text=${error} />
  `;
}
