// Signing in, and which page an address shows.
import { render } from "./vendor/preact.js";
import { useEffect, useRef, useState } from "./vendor/preact-hooks.js";
import { call, may, session, url, useAction } from "./api.js";
import { AdminPage } from "./pages/admin.js";
import { CasePage, ComparePage } from "./pages/case.js";
import { CasesPage } from "./pages/cases.js";
import { ModelPage, ModelsPage } from "./pages/models.js";
import { RatePage, RatingQueuePage } from "./pages/rate.js";
import { SurgeonsPage } from "./pages/surgeons.js";
import { Card, Empty, Field, formValues, html, Problem, Title } from "./ui.js";

const reads = () => may("viewer", "rater");
const SECTIONS = {
  cases: { label: "Cases", shown: () => true, list: CasesPage, item: CasePage },
  rate: { label: "Rate", shown: () => may("rater"), list: RatingQueuePage, item: RatePage },
  surgeons: { label: "Surgeons", shown: reads, list: SurgeonsPage },
  compare: { shown: reads, list: ComparePage },
  models: { label: "Models", shown: () => reads() && !session.user.surgeon, list: ModelsPage, item: ModelPage },
  admin: { label: "Admin", shown: () => may(), list: AdminPage },
};

function route() {
  const [path, search] = location.hash.slice(2).split("?");
  const [section, id] = path.split("/");
  // An id goes into API addresses, so nothing else may pass for one.
  const safeId = /^[0-9a-f-]{36}$/.test(id) ? id : null;
  return { section: section || "cases", id: safeId, query: Object.fromEntries(new URLSearchParams(search)) };
}

const signIn = async (key) => Object.assign(session, await call("POST", url("/session"), { key }));

function SignIn({ problem, onDone }) {
  const [act, error] = useAction();
  const submit = act(async ({ target }) => onDone(await signIn(formValues(target).key)));
  return html`<main class="sign-in"><${Card}>
    <${Title} text="Sign in to Surgiscore" />
    <form onSubmit=${submit}>
      <${Field} label="Your key"><input name="key" type="password" autocomplete="current-password" required autofocus /></${Field}>
      <${Problem} text=${error ?? problem} />
      <button class="primary">Sign in</button>
    </form>
    <p class="quiet">Your site's admin gives out keys.</p>
  </${Card}></main>`;
}

function Shell({ problem }) {
  const [{ section, id, query }, setRoute] = useState(route);
  const main = useRef();
  const refresh = () => setRoute(route());
  useEffect(() => addEventListener("hashchange", refresh), []);
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [section, id]);
  if (!session.user) return html`<${SignIn} problem=${problem} onDone=${refresh} />`;

  const signOut = () => call("DELETE", url("/session")).finally(() => location.replace("/"));
  const entry = Object.hasOwn(SECTIONS, section) && SECTIONS[section].shown() ? SECTIONS[section] : {};
  const Page = id ? entry.item : entry.list;
  const links = Object.entries(SECTIONS).filter(([, each]) => each.label && each.shown());
  return html`<header>
      <a class="brand" href="#/cases"><img src="/dashboard/icon.svg" alt="" />Surgiscore</a>
      <nav aria-label="Sections">
        ${links.map(([name, { label }]) => html`<a href="#/${name}" aria-current=${name === section ? "page" : null}>${label}</a>`)}
      </nav>
      <span class="who">${session.user.name}</span>
      <button onClick=${signOut}>Sign out</button>
    </header>
    <main ref=${main} tabindex="-1">
      ${Page
        ? html`<${Page} key=${`${section}/${id}`} id=${id} query=${query} />`
        : html`<${Title} text="Not found" /><${Empty}>There is no such page, or your key may not open it.</${Empty}>`}
    </main>
    <footer>For feedback in training. Not a medical device, and not a ground for credentialing.</footer>`;
}

async function start() {
  const { key } = route().query;
  if (!key) return Object.assign(session, await call("GET", url("/session")));
  history.replaceState(null, "", location.hash.split("?")[0]); // the key leaves the address bar
  return signIn(key);
}

const problem = await start().then(() => null, (error) => error.message);
render(html`<${Shell} problem=${problem} />`, document.getElementById("root"));
