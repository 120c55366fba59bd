// For admins: making and revoking keys.
import { useState } from "../vendor/preact-hooks.js";
import { call, session, url, useAction, usePages } from "../api.js";
import { html } from "../html.js";
import { Card, day, Field, formValues, Listed, Pager, Problem, Table } from "../ui.js";

/** @import { CreatedKey, KeyOut, Role } from "#schema" */
/** @import { FormHandler } from "#types" */

/** @type {Record<Role, string>} */
const ROLES = { viewer: "Viewer", rater: "Rater", uploader: "Uploader", admin: "Admin" };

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

export function Keys() {
  const page = usePages("/keys", { limit: 10 });
  const [made, setMade] = useState(/** @type {CreatedKey | null} */ (null));
  const [act, error] = useAction();
  /** @type {FormHandler} */
  const create = act(async ({ currentTarget: form }) => {
    const { expires, ...wanted } = formValues(form);
    const expires_at = expires && new Date(`${expires}T23:59`); // the end of that day, local time
    setMade(await call("POST", url("/keys"), { ...wanted, expires_at }));
    form.reset();
  });
  /** @param {KeyOut} key */
  const revokeButton = (key) => {
    if (key.id === session.user?.id) return html`<span class="quiet">Yours</span>`;
    if (key.revoked_at) return null;
    const revoke = act(async () => {
      if (!confirm(`Revoke the key of ${key.name}?`)) return;
      await call("DELETE", url(`/keys/${key.id}`));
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
      <${Listed} list=${page} empty="There are no keys.">
        <${Table} label="Keys" head=${["Name", "Role", "Limited to", "State", ""]}>${rows}<//>
      <//>
      <${Pager} page=${page} />
    <//>
  `;
}
