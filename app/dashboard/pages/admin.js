// Reported leaks, workers, keys, hidden rectangles, and the audit log.
import { useState } from "../vendor/preact-hooks.js";
import { call, session, url, useAction, useApi, usePages } from "../api.js";
import { html } from "../html.js";
import { RegionList } from "../parts/regions.js";
import {
  Card,
  clock,
  day,
  Empty,
  Field,
  formValues,
  JobState,
  moment,
  Pager,
  Problem,
  Table,
  Tag,
  Title,
  words,
} from "../ui.js";

/** @import { AuditEntryOut, CreatedKey, JobOut, KeyOut, Role, WorkerOut } from "#schema" */
/** @import { FormHandler, InputHandler } from "#types" */

/** @type {Record<Role, string>} */
const ROLES = { viewer: "Viewer", rater: "Rater", uploader: "Uploader", admin: "Admin" };
const QUEUES = {
  quick: "Quick tasks",
  analysis: "Analysis",
  training: "Training",
  playback: "Playback",
};

/** @param {{ workers: WorkerOut[] }} props */
function WorkerTiles({ workers }) {
  return Object.entries(QUEUES).map(([queue, label]) => {
    const count = workers.filter((worker) => worker.queue === queue).length;
    const tag = count
      ? html`<${Tag} kind="good">${count} working<//>`
      : html`<${Tag} kind="bad">No worker<//>`;
    return html`<div><strong>${label}</strong> ${tag}</div>`;
  });
}

/** @param {{ jobs: JobOut[] }} props */
function JobTable({ jobs }) {
  if (!jobs.length) return html`<p class="quiet">No job is running or waiting.</p>`;
  const rows = jobs.map((job) => {
    const kind = words(job.kind);
    return html`
      <tr>
        <td>${job.case_id ? html`<a href="#/cases/${job.case_id}">${kind}</a>` : kind}</td>
        <td>${moment(job.created_at)}</td>
        <td><${JobState} job=${job} /></td>
      </tr>
    `;
  });
  return html`<${Table} label="Jobs" head=${["Job", "Since", "State"]}>${rows}<//>`;
}

function Work() {
  const keepPolling = () => true;
  const workers = useApi(url("/workers"), keepPolling).data;
  const running = useApi(url("/jobs", { status: "running", limit: 20 }), keepPolling).data;
  const queued = useApi(url("/jobs", { status: "queued", limit: 20 }), keepPolling).data;
  const jobs = [...(running?.items ?? []), ...(queued?.items ?? [])];
  return html`
    <${Card} title="Workers and queue">
      <div class="tiles">${workers && html`<${WorkerTiles} workers=${workers} />`}</div>
      <${JobTable} jobs=${jobs} />
      ${queued?.next_cursor && html`<p class="quiet">More are waiting.</p>`}
    <//>
  `;
}

/** @param {KeyOut} key */
function stateOf({ revoked_at, expires_at }) {
  if (revoked_at) return "Revoked";
  if (!expires_at) return "Valid";
  return new Date(expires_at) < new Date() ? "Expired" : `Until ${day(expires_at)}`;
}

/** @param {{ onSubmit: FormHandler }} props */
function KeyForm({ onSubmit }) {
  const roles = Object.entries(ROLES).map(
    ([role, label]) => html`<option value=${role}>${label}</option>`,
  );
  return html`
    <form class="fields" onSubmit=${onSubmit}>
      <${Field} label="Name"><input name="name" required maxlength=${200} /><//>
      <${Field} label="Role">
        <select name="role">
          ${roles}
        </select>
      <//>
      <${Field} label="Only this surgeon (optional)">
        <input name="surgeon" maxlength=${200} />
      <//>
      <${Field} label="Expires (optional)"><input name="expires" type="date" /><//>
      <button class="primary">Create key</button>
    </form>
  `;
}

function Keys() {
  const page = usePages("/keys", { limit: 10 });
  const [made, setMade] = useState(/** @type {CreatedKey | null} */ (null));
  const [act, error] = useAction();
  /** @type {FormHandler} */
  const create = act(async ({ currentTarget: form }) => {
    const { expires, ...wanted } = formValues(form);
    const expires_at = expires && new Date(`${expires}T23:59`); // the end of that day, local time
    setMade(await call("POST", url("/keys"), { ...wanted, expires_at }));
    form.reset();
    page.reload();
  });
  /** @param {KeyOut} key */
  const revokeButton = (key) => {
    if (key.id === session.user?.id) return html`<span class="quiet">Yours</span>`;
    if (key.revoked_at) return null;
    const revoke = act(async () => {
      if (!confirm(`Revoke the key of ${key.name}?`)) return;
      await call("DELETE", url(`/keys/${key.id}`));
      page.reload();
    });
    return html`<button onClick=${revoke}>Revoke</button>`;
  };
  const rows = page.items?.map(
    (key) => html`
      <tr key=${key.id}>
        <td>${key.name}</td>
        <td>${ROLES[key.role]}</td>
        <td>${key.surgeon}</td>
        <td>${stateOf(key)}</td>
        <td class="end">${revokeButton(key)}</td>
      </tr>
    `,
  );
  const newKey =
    made &&
    html`
      <p class="notice">
        Copy the key of ${made.name} now. It is not shown again. <code>${made.key}</code>
      </p>
    `;
  return html`
    <${Card} title="Keys">
      <${KeyForm} onSubmit=${create} />
      <div role="status">${newKey}</div>
      <${Problem} text=${error} />
      <${Table} label="Keys" head=${["Name", "Role", "Limited to", "State", ""]}>${rows}<//>
      <${Pager} page=${page} />
    <//>
  `;
}

function LeakReports() {
  const page = usePages("/leak-reports", { limit: 10 });
  if (!page.items?.length) return null;
  const rows = page.items.map(
    ({ id, case_id, start, end, author, note, created_at }) => html`
      <tr key=${id}>
        <td><a href="#/admin/${case_id}">${clock(start)} to ${clock(end)}</a></td>
        <td>${author}, ${moment(created_at)}</td>
        <td>${note}</td>
      </tr>
    `,
  );
  return html`
    <${Card} title="Reported leaks">
      <p class="quiet">Each stretch is hidden already. Open it to keep it so, or to undo that.</p>
      <${Table} label="Reported leaks" head=${["Stretch", "Reported by", "Why"]}>${rows}<//>
      <${Pager} page=${page} />
    <//>
  `;
}

function MaskedRegions() {
  const { data: regions, reload } = useApi(url("/masked-regions/items"));
  const cases = useApi(url("/cases", { limit: 50 })).data?.items;
  const newest = cases?.find(({ score, video_removed_at }) => score && !video_removed_at);
  const link = newest && html`<a href="#/admin/${newest.id}">Draw on the newest case</a>`;
  return html`
    <${Card} title="Rectangles hidden in every case">
      <p class="quiet">
        Text and insets are covered automatically. To hide more, open a case, choose What is hidden,
        and draw on one of its frames. ${link}
      </p>
      <${RegionList} regions=${regions ?? []} onRemoved=${reload} />
    <//>
  `;
}

/** @param {{ entry: AuditEntryOut, onTarget: (id: string) => void }} props */
function AuditRow({ entry, onTarget }) {
  const id = entry.target_id;
  const refused = entry.status === 403 && html`<${Tag} kind="bad">Refused<//>`;
  const target =
    id &&
    html`
      <button class="link" title=${id} onClick=${() => onTarget(id)}>…${id.slice(-8)}</button>
    `;
  return html`
    <tr>
      <td class="nowrap">${moment(entry.created_at)}</td>
      <td>${entry.actor}</td>
      <td>${words(entry.action)} ${refused}</td>
      <td>${target}</td>
      <td>${entry.address}</td>
    </tr>
  `;
}

function AuditLog() {
  const [target, setTarget] = useState("");
  const isWholeId = /^[0-9a-f-]{36}$/.test(target);
  const page = usePages("/audit", { limit: 15, target_id: isWholeId ? target : null });
  /** @type {InputHandler} */
  const filter = (event) => setTarget(event.currentTarget.value.trim());
  const head = ["When", "Who", "Did", "To", "From"];
  const rows = page.items?.map(
    (entry) => html`<${AuditRow} key=${entry.id} entry=${entry} onTarget=${setTarget} />`,
  );
  const entries =
    rows?.length === 0
      ? html`<${Empty}>Nothing is recorded about that.<//>`
      : html`<${Table} label="Audit log" head=${head}>${rows}<//>`;
  return html`
    <${Card} title="Audit log">
      <div class="fields">
        <${Field} label="Only about this id"><input value=${target} onInput=${filter} /><//>
      </div>
      ${entries}
      <${Pager} page=${page} />
    <//>
  `;
}

export function AdminPage() {
  return html`
    <${Title} text="Admin" />
    <${LeakReports} />
    <${Work} />
    <${Keys} />
    <${MaskedRegions} />
    <${AuditLog} />
  `;
}
