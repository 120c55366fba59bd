// Where the camera is in a case, and people's corrections of that.
import { useState } from "../vendor/preact-hooks.js";
import { call, may, session, url, useAction, usePages } from "../api.js";
import { html } from "../html.js";
import { Card, clock, Field, formValues, moment, Pager, Problem } from "../ui.js";

/** @import { CorrectionOut, Coverage, Stretch } from "#schema" */
/** @import { FormHandler } from "#types" */
/** @import { Playback } from "./player.js" */

const VIEWS = {
  inside: "Inside the body",
  trocar: "Through a trocar",
  outside: "Outside the body",
};

/** @param {Stretch} stretch */
const span = ({ start, end }) => `${clock(start)} to ${clock(end)}`;

/**
 * @param {{ correction: CorrectionOut, onSeek: Playback["seek"], onWithdraw: () => void }} props
 */
function Correction({ correction, onSeek, onWithdraw }) {
  const { start, view, author, created_at } = correction;
  const mayWithdraw = mayCorrect() && (may() || author === session.user?.name);
  return html`
    <li>
      <button class="link" onClick=${() => onSeek(start)}>${span(correction)}</button>
      <span class="grow">
        ${VIEWS[view]}
        <span class="quiet block">${author}, ${moment(created_at)}</span>
      </span>
      ${mayWithdraw && html`<button class="link no-print" onClick=${onWithdraw}>Withdraw</button>`}
    </li>
  `;
}

const mayCorrect = () => may("rater") && !session.user?.surgeon;

/**
 * Takes a stretch from those that were left out, or from the player's position.
 * @param {{ coverage: Coverage, playback: Playback, onSend: (correction: object) => unknown }} props
 */
function NewCorrection({ coverage, playback, onSend }) {
  const [{ start, end }, setStretch] = useState(/** @type {Partial<Stretch>} */ ({}));
  const [act, error] = useAction();
  const leftOut = [...coverage.out_of_body, ...coverage.through_trocar].toSorted(
    (a, b) => a.start - b.start,
  );
  const chosen = leftOut.findIndex((each) => each.start === start && each.end === end);
  /** @param {{ currentTarget: HTMLSelectElement }} event */
  function choose({ currentTarget }) {
    const stretch = leftOut[currentTarget.selectedIndex - 1];
    setStretch(stretch ?? {});
    if (stretch) playback.seek(stretch.start);
  }
  /** @type {FormHandler} */
  const send = act(async ({ currentTarget: form }) => {
    if (start === undefined || end === undefined) throw new Error("Mark its start and its end.");
    if (start === end) throw new Error("Move the video between marking the start and the end.");
    const { view } = formValues(form);
    await onSend({ start: Math.min(start, end), end: Math.max(start, end), view });
    setStretch({});
  });
  const views = Object.entries(VIEWS).map(
    ([view, label]) => html`<option key=${view} value=${view}>${label}</option>`,
  );
  return html`
    <form class="fields no-print" onSubmit=${send}>
      <${Field} label="Stretch">
        <select value=${String(chosen)} onChange=${choose}>
          <option value="-1">Mark one in the video</option>
          ${leftOut.map((each, n) => html`<option key=${n} value=${String(n)}>${span(each)}</option>`)}
        </select>
      <//>
      <button type="button" onClick=${() => setStretch({ start: playback.time, end })}>
        ${start === undefined ? "Start here" : `Starts at ${clock(start)}`}
      </button>
      <button type="button" onClick=${() => setStretch({ start, end: playback.time })}>
        ${end === undefined ? "End here" : `Ends at ${clock(end)}`}
      </button>
      <${Field} label="The camera is">
        <select name="view">
          ${views}
        </select>
      <//>
      <button>Correct and assess again</button>
    </form>
    <${Problem} text=${error} />
  `;
}

/** @param {{ coverage: Coverage, playback: Playback }} props */
export function Corrections({ coverage, playback }) {
  const { caseId, seek } = playback;
  const page = usePages(`/cases/${caseId}/corrections`);
  const [act, error] = useAction();
  if (!mayCorrect() && !page.items?.length && !page.error) return null;
  /** @param {object} correction */
  const send = (correction) => call("POST", url(`/cases/${caseId}/corrections`), correction);
  const corrections = page.items?.map((correction) => {
    const address = url(`/cases/${caseId}/corrections/${correction.id}`);
    const withdraw = act(() => call("DELETE", address));
    return html`
      <${Correction}
        key=${correction.id}
        correction=${correction}
        onSeek=${seek}
        onWithdraw=${withdraw}
      />
    `;
  });
  return html`
    <${Card} title="Where the camera is" kind=${page.items?.length ? "" : "no-print"}>
      <p class="quiet">
        Only what is inside the body counts towards measures and scores. A correction never makes
        hidden video play: an admin releases that.
      </p>
      <ul class="plain">
        ${corrections}
      </ul>
      <${Pager} page=${page} />
      ${mayCorrect() && html`<${NewCorrection} coverage=${coverage} playback=${playback} onSend=${send} />`}
      <${Problem} text=${error ?? (!page.items && page.error)} />
    <//>
  `;
}
