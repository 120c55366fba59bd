// For admins: what playback hides in one case and why, and changing that.
import { useRef, useState } from "../vendor/preact-hooks.js";
import { call, url, useAction, useApi } from "../api.js";
import { html } from "../html.js";
import { Analysis } from "../parts/analysis.js";
import { useCase } from "../parts/case-data.js";
import { Player, usePlayback } from "../parts/player.js";
import { describeBox, RegionForm, RegionList } from "../parts/regions.js";
import { StretchForm } from "../parts/stretches.js";
import { Card, caseName, clock, moment, Problem, Table, Title, Waiting, words } from "../ui.js";

/** @import { CaseSummary, Coverage, HiddenParts, ManualStretchOut, Stretch } from "#schema" */
/** @import { Playback } from "../parts/player.js" */

/** @typedef {{ parts: HiddenParts, playback: Playback }} Section */

const REASONS = {
  outside: "Not known to be inside the body",
  missing: "Could not be decoded",
  untied: "Cut off from the pictures that are inside",
};
const MOST_COVERED_ROWS = 100;

/** @param {{ stretch: Stretch, playback: Playback }} props */
function When({ stretch: { start, end }, playback }) {
  const text = `${clock(start)} to ${clock(Math.ceil(end))}`;
  return html`
    <td class="nowrap">
      <button class="link" onClick=${() => playback.seek(start)}>${text}</button>
    </td>
  `;
}

/**
 * Returns `[confirmed, error]`. `confirmed(question, work)` makes a handler that asks first.
 */
function useConfirmed() {
  const [act, error] = useAction();
  /** @type {(question: string, work: () => Promise<unknown>) => () => Promise<void>} */
  const confirmed = (question, work) => act(() => confirm(question) && work());
  return /** @type {const} */ ([confirmed, error]);
}

/** @param {Section} props */
function Automatic({ parts: { automatic }, playback }) {
  const [confirmed, error] = useConfirmed();
  const rows = automatic.map((stretch) => {
    const { start, end, reasons } = stretch;
    const release = confirmed(`Show ${clock(start)} to ${clock(end)} to every viewer?`, () =>
      call("POST", url(`/cases/${playback.caseId}/released-stretches`), { start, end }),
    );
    return html`
      <tr key=${start}>
        <${When} stretch=${stretch} playback=${playback} />
        <td>${reasons.map((reason) => REASONS[reason]).join(". ")}</td>
        <td class="end"><button onClick=${release}>Release</button></td>
      </tr>
    `;
  });
  const head = ["When", "Why", ""];
  const table = html`<${Table} label="Hidden automatically" head=${head}>${rows}<//>`;
  return html`
    <${Card} title="Hidden automatically">
      <p class="quiet">
        Check a stretch in the original before you release it. Brief cuts are listed once their part
        of the video has been watched.
      </p>
      ${rows.length ? table : html`<p>Nothing is hidden automatically.</p>`}
      <${Problem} text=${error} />
    <//>
  `;
}

/** @param {Section} props */
function ByHand({ parts: { manual }, playback }) {
  const [confirmed, error] = useConfirmed();
  const [act, keepError] = useAction();
  const caseId = playback.caseId;
  /** @param {ManualStretchOut} stretch */
  const actions = ({ id, kind, start, end, note, removed_by }) => {
    if (removed_by) return html`<span class="quiet">Undone by ${removed_by}</span>`;
    const remove = () => call("DELETE", url(`/cases/${caseId}/stretches/${id}`));
    const question = kind === "released" ? "Hide this stretch again?" : "Show this stretch again?";
    const keep = act(async () => {
      await call("POST", url(`/cases/${caseId}/hidden-stretches`), { start, end, note });
      await remove();
    });
    return html`
      ${kind === "reported" && html`<button onClick=${keep}>Keep hidden</button>`}
      <button onClick=${confirmed(question, remove)}>Undo</button>
    `;
  };
  const rows = manual.map(
    (stretch) => html`
      <tr key=${stretch.id}>
        <${When} stretch=${stretch} playback=${playback} />
        <td>${words(stretch.kind)} by ${stretch.author}, ${moment(stretch.created_at)}</td>
        <td>${stretch.note}</td>
        <td class="end">${actions(stretch)}</td>
      </tr>
    `,
  );
  const head = ["When", "What", "Why", ""];
  return html`
    <${Card} title="Hidden or released by a person">
      <${NewStretch} playback=${playback} />
      ${rows.length > 0 && html`<${Table} label="By a person" head=${head}>${rows}<//>`}
      <${Problem} text=${error ?? keepError} />
    <//>
  `;
}

/** @param {Omit<Section, "parts">} props */
function NewStretch({ playback: { caseId, time } }) {
  /** @typedef {{ kind: "hidden" | "released", time: number }} Opened */
  const [opened, open] = useState(/** @type {Opened | null} */ (null));
  if (!opened) {
    return html`
      <div class="actions">
        <button onClick=${() => open({ kind: "hidden", time })}>Hide a stretch</button>
        <button onClick=${() => open({ kind: "released", time })}>Release a stretch</button>
      </div>
    `;
  }
  /** @param {object} stretch */
  const add = async (stretch) => {
    await call("POST", url(`/cases/${caseId}/${opened.kind}-stretches`), stretch);
    open(null);
  };
  const action = opened.kind === "hidden" ? "Hide it" : "Show it to every viewer";
  return html`
    <${StretchForm} time=${opened.time} action=${action} onSubmit=${add}>
      <button type="button" onClick=${() => open(null)}>Cancel</button>
    <//>
  `;
}

/** @param {Section} props */
function Covered({ parts: { layouts, covered }, playback }) {
  const areas = [
    ...layouts.flatMap(({ start, end, picture, insets }) => [
      { start, end, what: "All but the endoscope's picture", box: picture },
      ...insets.map((box) => ({ start, end, what: "Inset", box })),
    ]),
    ...covered.filter(({ reason }) => reason === "text").map((area) => ({ ...area, what: "Text" })),
  ].filter(({ box }) => box.right - box.left < 1 || box.bottom - box.top < 1);
  if (!areas.length) return null;
  const rows = areas.slice(0, MOST_COVERED_ROWS).map(
    (area) => html`
      <tr>
        <${When} stretch=${area} playback=${playback} />
        <td>${area.what}</td>
        <td>${describeBox(area.box)}</td>
      </tr>
    `,
  );
  const more = areas.length - rows.length;
  return html`
    <${Card} title="Covered automatically">
      <p class="quiet">Text is listed once its part of the video has been watched.</p>
      <${Table} label="Covered automatically" head=${["When", "What", "Where"]}>${rows}<//>
      ${more > 0 && html`<p class="quiet">And ${more} more.</p>`}
    <//>
  `;
}

/**
 * The file as it was uploaded, from the player's place, if the browser can play its format.
 * @param {{ summary: CaseSummary, time: number }} props
 */
function Original({ summary: { id, files, video_removed_at }, time }) {
  const [from, setFrom] = useState(/** @type {number | null} */ (null));
  const [unplayable, setUnplayable] = useState(files.length > 1);
  if (video_removed_at) return null;
  if (unplayable) {
    return html`<p>To see the original, download it from <a href="#/cases/${id}">the case</a>.</p>`;
  }
  const video = html`
    <video
      class="original"
      src="${url(`/cases/${id}/files/0`)}#t=${from}"
      controls
      muted
      aria-label="The original"
      onError=${() => setUnplayable(true)}
    ></video>
  `;
  return html`
    <p><button onClick=${() => setFrom(time)}>See the original from here</button></p>
    ${from !== null && video}
  `;
}

/** @param {{ summary: CaseSummary, coverage: Coverage }} props */
function Hiding({ summary, coverage }) {
  const playback = usePlayback(summary.id);
  const { source, state, time } = playback;
  const version = JSON.stringify([source, state?.hidden]);
  const address = url(`/cases/${summary.id}/hidden`);
  // The server can say what it hides only once the stream has been prepared.
  const prepared = useRef(false);
  prepared.current ||= Boolean(source);
  const { data: parts, error } = useApi(prepared.current && address, undefined, { version });
  const sampleTime = Math.round(time * coverage.sample_rate) / coverage.sample_rate;
  const lists =
    parts &&
    html`
      <${Automatic} parts=${parts} playback=${playback} />
      <${ByHand} parts=${parts} playback=${playback} />
      <${Covered} parts=${parts} playback=${playback} />
    `;
  return html`
    <div class="columns">
      <div>
        <${Player} playback=${playback} coverage=${coverage} />
        <${Original} summary=${summary} time=${time} />
      </div>
      <${Card} title="Rectangles">
        <p class="quiet">Move the player to what must be hidden, and drag over it here.</p>
        <${RegionForm} playback=${playback} time=${sampleTime} />
        ${parts && html`<${RegionList} regions=${parts.regions} />`}
      <//>
    </div>
    ${lists ?? (prepared.current && html`<${Waiting} error=${error} />`)}
  `;
}

/** @param {{ id: string }} props */
export function HiddenPage({ id }) {
  const { data: loaded, error } = useCase(id);
  if (!loaded) return html`<${Waiting} error=${error} />`;
  const { summary, assessment } = loaded;
  const content = assessment
    ? html`<${Hiding} summary=${summary} coverage=${assessment.coverage} />`
    : html`<${Analysis} summary=${summary} /> <${Problem} text=${error} />`;
  return html`
    <${Title} text="What is hidden in ${caseName(summary)}">
      <a class="button" href="#/cases/${id}">Back to the case</a>
    <//>
    ${content}
  `;
}
