import { useState } from "../vendor/preact-hooks.js";
import { call, session, url, useAction, useApi, usePages } from "../api.js";
import { Card, day, Empty, Field, formValues, html, JobState, moment, Pager, percent, Problem, Table, Tag, Title, words } from "../ui.js";

const ROLES = { viewer: "Viewer", rater: "Rater", uploader: "Uploader", admin: "Admin" };
const QUEUES = { quick: "Quick tasks", analysis: "Analysis", training: "Training", playback: "Playback" };
const SIDES = ["left", "top", "right", "bottom"];

function Work() {
  const always = () => true;
  const workers = useApi(url("/workers"), always).data;
  const [running, queued] = ["running", "queued"].map((status) => useApi(url("/jobs", { status, limit: 20 }), always).data);
  const jobs = [...(running?.items ?? []), ...(queued?.items ?? [])];
  return html`<${Card} title="Workers and queue">
    <div class="tiles">
      ${workers && Object.entries(QUEUES).map(([queue, label]) => {
        const count = workers.filter((worker) => worker.queue === queue).length;
        return html`<div><strong>${label}</strong><${Tag} kind=${count ? "good" : "bad"}>${count ? `${count} working` : "No worker"}</${Tag}></div>`;
      })}
    </div>
    ${!jobs.length ? html`<p class="quiet">No job is running or waiting.</p>` : html`<${Table} label="Jobs" head=${["Job", "Since", "State"]}>
      ${jobs.map((job) => html`<tr><td>${job.case_id ? html`<a href="#/cases/${job.case_id}">${words(job.kind)}</a>` : words(job.kind)}</td>
        <td>${moment(job.created_at)}</td><td><${JobState} job=${job} /></td></tr>`)}
    </${Table}>`}
    ${queued?.next_cursor && html`<p class="quiet">More are waiting.</p>`}
  </${Card}>`;
}

function Keys() {
  const page = usePages("/keys", { limit: 10 });
  const [made, setMade] = useState(null);
  const [act, error] = useAction();
  const create = act(async ({ target }) => {
    const { expires, ...wanted } = formValues(target);
    setMade(await call("POST", url("/keys"), { ...wanted, expires_at: expires && new Date(`${expires}T23:59`) }));
    target.reset();
    page.reload();
  });
  const revoke = (key) => act(async () => confirm(`Revoke the key of ${key.name}?`) && call("DELETE", url(`/keys/${key.id}`)).then(page.reload));
  const standing = (key) => (key.revoked_at ? "Revoked" : !key.expires_at ? "Valid" : new Date(key.expires_at) < new Date() ? "Expired" : `Until ${day(key.expires_at)}`);
  return html`<${Card} title="Keys">
    <form class="fields" onSubmit=${create}>
      <${Field} label="Name"><input name="name" required maxlength="200" /></${Field}>
      <${Field} label="Role"><select name="role">${Object.entries(ROLES).map(([role, label]) => html`<option value=${role}>${label}</option>`)}</select></${Field}>
      <${Field} label="Only this surgeon (optional)"><input name="surgeon" maxlength="200" /></${Field}>
      <${Field} label="Expires (optional)"><input name="expires" type="date" /></${Field}>
      <button class="primary">Create key</button>
    </form>
    <div role="status">${made && html`<p class="notice">Copy the key of ${made.name} now. It is not shown again. <code>${made.key}</code></p>`}</div>
    <${Problem} text=${error} />
    <${Table} label="Keys" head=${["Name", "Role", "Limited to", "State", ""]}>
      ${page.items?.map((key) => html`<tr key=${key.id}><td>${key.name}</td><td>${ROLES[key.role]}</td><td>${key.surgeon}</td><td>${standing(key)}</td>
        <td class="end">${key.id === session.user.id ? html`<span class="quiet">Yours</span>` : !key.revoked_at && html`<button onClick=${revoke(key)}>Revoke</button>`}</td></tr>`)}
    </${Table}>
    <${Pager} page=${page} />
  </${Card}>`;
}

function MaskedRegions() {
  const address = url("/masked-regions");
  const { data, reload } = useApi(address);
  const [act, error] = useAction();
  const regions = data?.regions;
  const store = (changed) => call("PUT", address, { regions: changed }).then(reload);
  const add = act(({ target }) => store([...regions, Object.fromEntries(SIDES.map((side) => [side, formValues(target)[side] / 100]))]));
  return regions && html`<${Card} title="Hidden parts of the picture">
    <p class="quiet">For a name that the recorder burns in. These rectangles are blacked out in every case's playback, which is then prepared anew.</p>
    <div class="regions">
      <svg viewBox="0 0 160 90" aria-hidden="true"><rect width="160" height="90" fill="#e4e7eb" />
        ${regions.map((r) => html`<rect x=${160 * r.left} y=${90 * r.top} width=${160 * (r.right - r.left)} height=${90 * (r.bottom - r.top)} />`)}</svg>
      <div class="grow">
        <ul class="plain">${regions.map((region) => html`<li><span class="grow">${SIDES.map((side) => `${side} ${percent(region[side])}`).join(", ")}</span>
          <button class="link" onClick=${act(() => store(regions.filter((other) => other !== region)))}>Remove</button></li>`)}</ul>
        <form class="fields narrow" onSubmit=${add}>
          ${SIDES.map((side, n) => html`<${Field} label="${words(side)} %"><input name=${side} type="number" min="0" max="100" step="any" defaultValue=${[0, 0, 30, 10][n]} required /></${Field}>`)}
          <button>Hide</button>
        </form>
      </div>
    </div>
    <${Problem} text=${error} />
  </${Card}>`;
}

function AuditLog() {
  const [target, setTarget] = useState("");
  const page = usePages("/audit", { limit: 15, target_id: /^[0-9a-f-]{36}$/.test(target) ? target : null });
  return html`<${Card} title="Audit log">
    <div class="fields"><${Field} label="Only about this id"><input value=${target} onInput=${(event) => setTarget(event.target.value.trim())} /></${Field}></div>
    ${page.items?.length === 0 ? html`<${Empty}>Nothing is recorded about that.</${Empty}>` : html`<${Table} label="Audit log" head=${["When", "Who", "Did", "To", "From"]}>
      ${page.items?.map((entry) => html`<tr key=${entry.id}><td class="nowrap">${moment(entry.created_at)}</td><td>${entry.actor}</td>
        <td>${words(entry.action)} ${entry.status === 403 && html`<${Tag} kind="bad">Refused</${Tag}>`}</td>
        <td>${entry.target_id && html`<button class="link" title=${entry.target_id} onClick=${() => setTarget(entry.target_id)}>…${entry.target_id.slice(-8)}</button>`}</td>
        <td>${entry.address}</td></tr>`)}
    </${Table}>`}
    <${Pager} page=${page} />
  </${Card}>`;
}

export const AdminPage = () => html`<${Title} text="Admin" /><${Work} /><${Keys} /><${MaskedRegions} /><${AuditLog} />`;
