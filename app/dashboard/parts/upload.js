// The form in which a case's files are chosen and ordered, and its details filled in.
import { useState } from "../vendor/preact-hooks.js";
import { messageOf } from "../api.js";
import { html } from "../html.js";
import { Card, Problem } from "../ui.js";
import { CaseFields } from "./fields.js";
import { addParts, changeDetails, changeParts, submitDraft, useOutbox } from "./outbox.js";
import { partOf } from "./sending.js";

/** @import { FormHandler, InputHandler } from "#types" */
/** @import { Values } from "./fields.js" */
/** @import { Draft } from "./outbox.js" */
/** @import { Part } from "./sending.js" */

/** @param {number} bytes */
export function fileSize(bytes) {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

/**
 * Sorts by name, with "part2" before "part10", and "case.mp4" before "case-2.mp4".
 * @param {FileList | null | undefined} files
 */
function inOrder(files) {
  /** @param {File} file */
  const stem = (file) => file.name.replace(/\.[^.]*$/, "");
  return [...(files ?? [])].sort(
    (a, b) =>
      stem(a).localeCompare(stem(b), undefined, { numeric: true }) || a.name.localeCompare(b.name),
  );
}

/**
 * @param {object} props
 * @param {string} props.heading
 * @param {string} props.hint
 * @param {boolean} props.slim
 * @param {(parts: Part[]) => void} props.onChoose
 */
export function DropZone({ heading, hint, slim, onChoose }) {
  const [hovering, setHovering] = useState(false);
  const [problem, setProblem] = useState("");
  /** @param {FileList | null | undefined} files */
  async function add(files) {
    const read = await Promise.allSettled(inOrder(files).map(partOf));
    const failures = read.filter((each) => each.status === "rejected");
    const parts = read.filter((each) => each.status === "fulfilled").map(({ value }) => value);
    setProblem(failures.map(({ reason }) => messageOf(reason)).join(" "));
    onChoose(parts);
  }
  /** @param {DragEvent} event */
  const drag = (event) => {
    event.preventDefault(); // or the browser would open the file itself
    setHovering(event.type === "dragover");
    if (event.type === "drop") add(event.dataTransfer?.files);
  };
  /** @type {InputHandler} */
  const choose = ({ currentTarget: input }) => {
    add(input.files);
    input.value = ""; // so that the same file can be chosen again
  };
  return html`
    <label
      class="drop ${hovering ? "hovering" : ""} ${slim ? "slim" : ""}"
      onDragOver=${drag}
      onDragLeave=${drag}
      onDrop=${drag}
    >
      <input type="file" class="hidden" multiple onChange=${choose} />
      <strong>${heading}</strong>
      <span class="quiet">${hint}</span>
    </label>
    <${Problem} text=${problem} />
  `;
}

/** @param {{ target: Draft }} props */
function Parts({ target }) {
  const { parts } = target;
  /**
   * @param {number} from
   * @param {number} to
   */
  function move(from, to) {
    changeParts(target, parts.toSpliced(from, 1).toSpliced(to, 0, parts[from]));
  }
  const rows = parts.map((part, index) => {
    const name = part.file?.name ?? "A file to choose again";
    const remove = () => changeParts(target, parts.toSpliced(index, 1));
    const arrows = html`
      <button
        type="button"
        aria-label="Move ${name} earlier"
        disabled=${index === 0}
        onClick=${() => move(index, index - 1)}
      >
        ↑
      </button>
      <button
        type="button"
        aria-label="Move ${name} later"
        disabled=${index === parts.length - 1}
        onClick=${() => move(index, index + 1)}
      >
        ↓
      </button>
    `;
    return html`
      <li key=${part.fingerprint}>
        <span class="name">${name} <span class="quiet nowrap">${fileSize(part.size)}</span></span>
        ${parts.length > 1 && arrows}
        <button type="button" aria-label="Remove ${name}" onClick=${remove}>Remove</button>
      </li>
    `;
  });
  return html`<ol class="parts" aria-label="Files">
    ${rows}
  </ol>`;
}

/**
 * Edits a case that has not been made yet: the draft, or one that is being uploaded.
 * @param {{ target: Draft, label: string, action: string, onSubmit: () => void }} props
 */
export function CaseForm({ target, label, action, onSubmit }) {
  /** @type {FormHandler} */
  const submit = (event) => {
    event.preventDefault();
    if (target.parts.length) onSubmit();
  };
  /** @param {Partial<Values>} changes */
  const edit = (changes) => changeDetails(target, changes);
  /** @param {Part[]} parts */
  const add = (parts) => addParts(target, parts);
  const count = target.parts.length;
  const heading = count ? "Add another part" : "Drop a video here, or choose one";
  const hint = count > 1 ? "One operation, in this order." : "Several files make one operation.";
  return html`
    <form class="upload" aria-label=${label} onSubmit=${submit}>
      <div>
        ${count > 0 && html`<${Parts} target=${target} />`}
        <${DropZone} heading=${heading} hint=${hint} slim=${count > 0} onChoose=${add} />
      </div>
      <div class="fields">
        <${CaseFields} values=${target.details} onChange=${edit} />
        <button class="primary" disabled=${!count}>${action}</button>
      </div>
    </form>
  `;
}

export function Upload() {
  const { draft } = useOutbox();
  return html`
    <${Card} title="Add a case">
      <${CaseForm} target=${draft} label="Add a case" action="Upload" onSubmit=${submitDraft} />
    <//>
  `;
}
