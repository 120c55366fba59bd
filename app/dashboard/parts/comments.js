// Comments on a case, each tied to a time in its video.
import { useState } from "../vendor/preact-hooks.js";
import { call, FOLLOW, may, session, url, useAction, usePages } from "../api.js";
import { html } from "../html.js";
import { Card, clock, Field, moment, Pager, Problem, useLeaveWarning, Waiting } from "../ui.js";
import { newId } from "./ids.js";
import { watch } from "./measures.js";
import { momentLink } from "./moment.js";
import { NotSaved } from "./not-saved.js";

/** @import { TargetedEvent } from "preact" */
/** @import { CommentOut } from "#schema" */
/** @import { FormHandler, InputHandler } from "#types" */
/** @import { Playback } from "./player.js" */

/** @typedef {{ id: string, time: number, text: string }} Draft */

const LONGEST_TEXT = 5000;

/**
 * Each case's unsent comment. The form leaves the page while its case is being assessed anew.
 * @type {Map<string, Draft | null>}
 */
const drafts = new Map();

/** @param {{ time: number, playback: Playback }} props */
function MomentLink({ time, playback }) {
  /** @param {MouseEvent} click */
  const jump = (click) => {
    if (click.ctrlKey || click.metaKey || click.shiftKey) return; // it opens elsewhere
    click.preventDefault();
    watch(playback, time);
  };
  return html`<a href=${momentLink(playback.caseId, time)} onClick=${jump}>${clock(time)}</a>`;
}

/** @param {{ caseId: string, comment: CommentOut, onDone: () => void }} props */
function CommentEditor({ caseId, comment, onDone }) {
  const [text, setText] = useState(comment.text);
  const [act, error, running] = useAction();
  useLeaveWarning(text !== comment.text);
  /** @type {FormHandler} */
  const save = act(async () => {
    await call("PATCH", url(`/cases/${caseId}/comments/${comment.id}`), { text });
    onDone();
  });
  /** @param {TargetedEvent<HTMLTextAreaElement>} event */
  const type = (event) => setText(event.currentTarget.value);
  return html`
    <form class="grow comment-editor" onSubmit=${save}>
      <textarea
        aria-label="Your comment"
        value=${text}
        onInput=${type}
        required
        maxlength=${LONGEST_TEXT}
        disabled=${running}
        ref=${focus}
      ></textarea>
      <${NotSaved} error=${error} />
      <div class="actions">
        <button class="primary">Save</button>
        <button type="button" onClick=${onDone}>Cancel</button>
      </div>
    </form>
  `;
}

/** @param {HTMLElement | null} element */
function focus(element) {
  element?.focus();
}

/** @param {{ comment: CommentOut, playback: Playback }} props */
function Comment({ comment, playback }) {
  const { id, time, text, author, created_at, edited_at } = comment;
  const [editing, setEditing] = useState(false);
  const [act, error] = useAction();
  const isOwn = author === session.user?.name;
  const remove = act(async () => {
    if (!confirm(`Delete this comment by ${author}? This cannot be undone.`)) return;
    await call("DELETE", url(`/cases/${playback.caseId}/comments/${id}`));
  });
  const editor = html`
    <${CommentEditor}
      caseId=${playback.caseId}
      comment=${comment}
      onDone=${() => setEditing(false)}
    />
  `;
  const shown = html`
    <div class="grow">
      <span class="said">${text}</span>
      <span class="quiet block">${author}, ${moment(created_at)}${edited_at && ", edited"}</span>
      <${Problem} text=${error} />
    </div>
    ${isOwn && html`<button class="link no-print" onClick=${() => setEditing(true)}>Edit</button>`}
    ${(isOwn || may()) && html`<button class="link no-print" onClick=${remove}>Delete</button>`}
  `;
  return html`
    <li>
      ${time !== null && html`<${MomentLink} time=${time} playback=${playback} />`}
      ${editing ? editor : shown}
    </li>
  `;
}

/**
 * A comment is of the moment at which its first letter was typed, however far the video runs on.
 * @param {{ playback: Playback }} props
 */
function NewComment({ playback }) {
  const [draft, showDraft] = useState(drafts.get(playback.caseId) ?? null);
  /** @param {Draft | null} changed */
  const setDraft = (changed) => {
    drafts.set(playback.caseId, changed);
    showDraft(changed);
  };
  const [act, error, running] = useAction();
  useLeaveWarning(Boolean(draft?.text.trim()));
  /** @type {InputHandler} */
  const type = ({ currentTarget: { value: text } }) =>
    setDraft(text ? { id: newId(), time: playback.now(), ...draft, text } : null);
  /** @type {FormHandler} */
  const add = act(async () => {
    if (!draft) return;
    const { id, time, text } = draft;
    const address = url(`/cases/${playback.caseId}/comments`);
    await call("POST", address, { time, text }, { "Idempotency-Key": id });
    setDraft(null);
  });
  const move =
    draft &&
    clock(draft.time) !== clock(playback.time) &&
    html`
      <button
        type="button"
        class="link"
        onClick=${() => setDraft({ ...draft, time: playback.now() })}
      >
        Move it to ${clock(playback.time)}
      </button>
    `;
  return html`
    <form class="fields no-print" onSubmit=${add}>
      <${Field} label="Comment at ${clock(draft?.time ?? playback.time)}">
        <input
          value=${draft?.text ?? ""}
          onInput=${type}
          required
          maxlength=${LONGEST_TEXT}
          readonly=${running}
          autocomplete="off"
        />
      <//>
      <button>${running ? "Adding…" : "Add"}</button>
    </form>
    ${move}
    <${NotSaved} error=${error} />
  `;
}

/** @param {{ playback: Playback }} props */
export function Comments({ playback }) {
  const page = usePages(`/cases/${playback.caseId}/comments`, { limit: 200 }, undefined, FOLLOW);
  const comments = page.items
    ?.toReversed()
    .sort((a, b) => (a.time ?? 0) - (b.time ?? 0))
    .map((each) => html`<${Comment} key=${each.id} comment=${each} playback=${playback} />`);
  return html`
    <${Card} title="Comments">
      <ul class="plain">
        ${comments}
      </ul>
      ${!comments && html`<${Waiting} error=${page.error} />`}
      <${Pager} page=${page} />
      <${NewComment} playback=${playback} />
    <//>
  `;
}
