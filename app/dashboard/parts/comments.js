import { call, may, session, url, useAction, usePages } from "../api.js";
import { Card, clock, Field, formValues, html, moment, Pager, Problem } from "../ui.js";

export function Comments({ playback: { caseId, time, seek } }) {
  const path = `/cases/${caseId}/comments`;
  const page = usePages(path, { limit: 200 });
  const [act, error] = useAction();
  const add = act(async ({ target }) => {
    await call("POST", url(path), { ...formValues(target), time });
    target.reset();
    page.reload();
  });
  const remove = (id) => act(() => call("DELETE", url(`${path}/${id}`)).then(page.reload));
  return html`<${Card} title="Comments">
    <ul class="plain">
      ${page.items?.toSorted((a, b) => a.time - b.time).map((comment) => html`<li key=${comment.id}>
        ${comment.time !== null && html`<button class="link" onClick=${() => seek(comment.time)}>${clock(comment.time)}</button>`}
        <span class="grow"><span class="said">${comment.text}</span><span class="quiet block">${comment.author}, ${moment(comment.created_at)}</span></span>
        ${(may() || comment.author === session.user.name) && html`<button class="link no-print" onClick=${remove(comment.id)}>Delete</button>`}
      </li>`)}
    </ul>
    <${Pager} page=${page} />
    <form class="fields no-print" onSubmit=${add}>
      <${Field} label="Comment at ${clock(time)}"><input name="text" required maxlength="5000" autocomplete="off" /></${Field}>
      <button>Add</button>
    </form>
    <${Problem} text=${error ?? page.error} />
  </${Card}>`;
}
