// Signing in and out. All of a browser's tabs share one session, which any of them can change.
import { useEffect } from "./vendor/preact-hooks.js";
import { mayLeave } from "./address.js";
import { refresh, refreshOne, useAction, useApi } from "./api.js";
import { html } from "./html.js";
import { ApiError, bodyOf, send, session, url } from "./http.js";
import { Card, Field, formValues, Problem, Title } from "./ui.js";

/** @import { SessionOut } from "#schema" */
/** @import { FormHandler } from "#types" */

const SESSION = url("/session");
const SESSION_POLL_MS = 60_000;
const otherTabs = new BroadcastChannel("session");

/**
 * Starts a session. If the page on screen was another user's, the dashboard starts afresh.
 * @param {string | undefined} key
 */
export async function signIn(key) {
  const response = await send("POST", SESSION, { json: { key } }).catch((failure) => {
    const isBadKey = failure instanceof ApiError && [401, 422].includes(failure.status);
    throw isBadKey ? new Error("That key is wrong, expired or revoked.") : failure;
  });
  /** @type {SessionOut} */
  const started = await bodyOf(response);
  otherTabs.postMessage("changed");
  if (session.user && session.user.id !== started.user?.id) location.reload();
  else refresh();
}

/** Ends the browser's session, even if another tab has begun a new one since this tab asked. */
async function signOut() {
  /** @type {SessionOut} */
  const { csrf_token } = await bodyOf(await send("GET", SESSION));
  if (csrf_token) await send("DELETE", SESSION, { headers: { "X-CSRF-Token": csrf_token } });
  otherTabs.postMessage("changed");
  sessionStorage.clear(); // it may hold the references of cases that were being uploaded
  location.replace("/");
}

/**
 * Follows the browser's session. A tab keeps to its first user, and never becomes another unasked.
 * @param {boolean} refused Whether the API has just answered that nobody is signed in.
 */
export function useSession(refused) {
  const { data, error } = useApi(SESSION, undefined, { idlePollMs: SESSION_POLL_MS });
  useEffect(() => {
    if (refused) refreshOne(SESSION);
  }, [refused]);
  useEffect(() => {
    otherTabs.onmessage = refresh;
  }, []);
  const user = data?.user;
  const signedIn = Boolean(user) && (!session.user || session.user.id === user?.id);
  if (signedIn) Object.assign(session, data);
  return { known: Boolean(data), error, signedIn, someoneElse: signedIn ? undefined : user?.name };
}

/** @param {{ problem: string | null, someoneElse: string | undefined }} props */
export function SignIn({ problem, someoneElse }) {
  const [act, error] = useAction();
  /** @type {FormHandler} */
  const submit = act(({ currentTarget: form }) => signIn(formValues(form).key));
  const why = someoneElse ? `${someoneElse} has signed in, in another tab.` : "You are signed out.";
  const interrupted =
    session.user &&
    html`
      <p class="notice" role="status">
        ${why} Sign in as ${session.user.name} to carry on where you were.
      </p>
    `;
  const takeOver = html`
    <p><button onClick=${() => location.reload()}>Continue as ${someoneElse}</button></p>
  `;
  return html`
    <main class="sign-in">
      <${Card}>
        <${Title} text="Sign in to Surgiscore" />
        ${interrupted}
        <form onSubmit=${submit}>
          <${Field} label="Your key">
            <input name="key" type="password" autocomplete="current-password" required autofocus />
          <//>
          <${Problem} text=${error ?? problem} />
          <button class="primary">Sign in</button>
        </form>
        ${someoneElse && takeOver}
        <p class="quiet">Your site's admin gives out keys.</p>
      <//>
    </main>
  `;
}

export function SignOut() {
  const [act, error] = useAction();
  return html`
    <button onClick=${act(() => mayLeave() && signOut())}>Sign out</button>
    <${Problem} text=${error && `You are still signed in. ${error}`} />
  `;
}
