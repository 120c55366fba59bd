// Signing in, and which page an address shows.
import { render } from "./vendor/preact.js";
import { useEffect, useRef, useState } from "./vendor/preact-hooks.js";
import { call, may, messageOf, session, url, useAction } from "./api.js";
import { html } from "./html.js";
import { AdminPage } from "./pages/admin.js";
import { CasePage, ComparePage } from "./pages/case.js";
import { CasesPage } from "./pages/cases.js";
import { HiddenPage } from "./pages/hidden.js";
import { ModelPage, ModelsPage } from "./pages/models.js";
import { RatePage, RatingQueuePage } from "./pages/rate.js";
import { SurgeonsPage } from "./pages/surgeons.js";
import { Card, Empty, Field, formValues, Problem, Title } from "./ui.js";

/** @import { FunctionComponent } from "preact" */
/** @import { FormHandler, PageQuery } from "#types" */

/**
 * @typedef {object} Section
 * @property {string} [label] Its link in the header, if it has one.
 * @property {() => boolean} shown Whether this user may open it.
 * @property {FunctionComponent<{ query: PageQuery }>} list The page at #/section.
 * @property {FunctionComponent<{ id: string }>} [item] The page at #/section/id.
 */

const reads = () => may("viewer", "rater");

/** @type {Record<string, Section>} */
const SECTIONS = {
  cases: { label: "Cases", shown: () => true, list: CasesPage, item: CasePage },
  rate: { label: "Rate", shown: () => may("rater"), list: RatingQueuePage, item: RatePage },
  surgeons: { label: "Surgeons", shown: reads, list: SurgeonsPage },
  compare: { shown: reads, list: ComparePage },
  models: {
    label: "Models",
    shown: () => reads() && !session.user?.surgeon,
    list: ModelsPage,
    item: ModelPage,
  },
  admin: { label: "Admin", shown: () => may(), list: AdminPage, item: HiddenPage },
};

/** Reads the address, which has the form #/section/id?query. */
function route() {
  const [path, search] = location.hash.slice("#/".length).split("?");
  const [section, id] = path.split("/");
  return {
    section: section || "cases",
    // An id goes into API addresses, so nothing else may pass for one.
    id: /^[0-9a-f-]{36}$/.test(id) ? id : null,
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

/** @param {string | undefined} key */
async function signIn(key) {
  Object.assign(session, await call("POST", url("/session"), { key }));
}

const signOut = () => call("DELETE", url("/session")).finally(() => location.replace("/"));

/** @param {{ problem: string | null, onDone: () => void }} props */
function SignIn({ problem, onDone }) {
  const [act, error] = useAction();
  /** @type {FormHandler} */
  const submit = act(({ currentTarget: form }) => signIn(formValues(form).key).then(onDone));
  return html`
    <main class="sign-in">
      <${Card}>
        <${Title} text="Sign in to Surgiscore" />
        <form onSubmit=${submit}>
          <${Field} label="Your key">
            <input name="key" type="password" autocomplete="current-password" required autofocus />
          <//>
          <${Problem} text=${error ?? problem} />
          <button class="primary">Sign in</button>
        </form>
        <p class="quiet">Your site's admin gives out keys.</p>
      <//>
    </main>
  `;
}

/** @param {ReturnType<typeof route>} props */
function Page({ section, id, query }) {
  if (Object.hasOwn(SECTIONS, section) && SECTIONS[section].shown()) {
    const { list: List, item: Item } = SECTIONS[section];
    if (!id) return html`<${List} query=${query} />`;
    if (Item) return html`<${Item} id=${id} />`;
  }
  return html`
    <${Title} text="Not found" />
    <${Empty}>There is no such page, or your key may not open it.<//>
  `;
}

/** @param {{ problem: string | null }} props */
function Shell({ problem }) {
  const [{ section, id, query }, setRoute] = useState(route);
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  // The shell lasts as long as the document, so the listener is never removed.
  useEffect(() => addEventListener("hashchange", () => setRoute(route())), []);
  useEffect(() => {
    main.current?.focus({ preventScroll: true }); // so that a screen reader starts at the new page
    scrollTo(0, 0);
  }, [section, id]);
  if (!session.user)
    return html`<${SignIn} problem=${problem} onDone=${() => setRoute(route())} />`;

  const links = Object.entries(SECTIONS)
    .filter(([, { label, shown }]) => label && shown())
    .map(([name, { label }]) => {
      const current = name === section ? "page" : undefined;
      return html`<a href="#/${name}" aria-current=${current}>${label}</a>`;
    });
  return html`
    <header>
      <a class="brand" href="#/cases"><img src="/dashboard/icon.svg" alt="" />Surgiscore</a>
      <nav aria-label="Sections">${links}</nav>
      <span class="who">${session.user.name}</span>
      <button onClick=${signOut}>Sign out</button>
    </header>
    <main ref=${main} tabindex=${-1}>
      <${Page} key="${section}/${id}" section=${section} id=${id} query=${query} />
    </main>
    <footer>
      For feedback in training. Not a medical device, and not a ground for credentialing.
    </footer>
  `;
}

/** Signs in with the key in the address, or else resumes the browser's session if it has one. */
async function start() {
  const { key } = route().query;
  if (key) {
    history.replaceState(null, "", location.hash.split("?")[0]); // the key leaves the address bar
    await signIn(key);
  } else {
    Object.assign(session, await call("GET", url("/session")));
  }
}

const problem = await start().then(() => null, messageOf);
const root = /** @type {HTMLElement} */ (document.getElementById("root"));
render(html`<${Shell} problem=${problem} />`, root);
