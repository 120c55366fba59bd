// The frame around every page, and which page an address shows.
import { render } from "./vendor/preact.js";
import { useEffect, useRef } from "./vendor/preact-hooks.js";
import { isId, replaceQuery, route, useRoute } from "./address.js";
import { may, messageOf, session, useOutage } from "./api.js";
import { html } from "./html.js";
import { AdminPage } from "./pages/admin.js";
import { CasePage } from "./pages/case.js";
import { CasesPage } from "./pages/cases.js";
import { ComparePage } from "./pages/compare.js";
import { HiddenPage } from "./pages/hidden.js";
import { ModelPage } from "./pages/model-card.js";
import { ModelsPage } from "./pages/models.js";
import { RatePage, RatingQueuePage } from "./pages/rate.js";
import { SurgeonsPage } from "./pages/surgeons.js";
import { Uploads } from "./parts/uploads.js";
import { SignIn, signIn, SignOut, useSession } from "./session.js";
import { Empty, Title, Waiting } from "./ui.js";

/** @import { FunctionComponent } from "preact" */
/** @import { PageQuery } from "#types" */

/**
 * @typedef {object} Section
 * @property {string} [label] Its link in the header, if it has one.
 * @property {() => boolean} shown Whether this user may open it.
 * @property {() => boolean} [linked] Whether this user gets the link, if not all of those do.
 * @property {FunctionComponent<{ query: PageQuery }>} list The page at #/section.
 * @property {FunctionComponent<{ id: string, query: PageQuery }>} [item] The page at #/section/id.
 */

const reads = () => may("viewer", "rater");

/** @type {Record<string, Section>} */
const SECTIONS = {
  cases: { label: "Cases", shown: () => true, list: CasesPage, item: CasePage },
  rate: {
    label: "Rate",
    shown: () => may("rater"),
    linked: () => !session.user?.surgeon,
    list: RatingQueuePage,
    item: RatePage,
  },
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

/** @param {ReturnType<typeof route>} props */
function Page({ section, id, query }) {
  if (Object.hasOwn(SECTIONS, section) && SECTIONS[section].shown()) {
    const { list: List, item: Item } = SECTIONS[section];
    if (!id) return html`<${List} query=${query} />`;
    // An id goes into API addresses, so nothing else may pass for one.
    if (Item && isId(id)) return html`<${Item} id=${id} query=${query} />`;
  }
  return html`
    <${Title} text="Not found" />
    <${Empty}>There is no such page, or your key may not open it.<//>
  `;
}

/** @param {{ section: string }} props */
function Header({ section }) {
  const links = Object.entries(SECTIONS)
    .filter(([, { label, shown, linked = shown }]) => label && shown() && linked())
    .map(([name, { label }]) => {
      const current = name === section ? "page" : undefined;
      return html`<a href="#/${name}" aria-current=${current}>${label}</a>`;
    });
  return html`
    <header>
      <a class="brand" href="#/cases"><img src="/dashboard/icon.svg" alt="" />Surgiscore</a>
      <nav aria-label="Sections">${links}</nav>
      <span class="who">${session.user?.name}</span>
      <${SignOut} />
    </header>
  `;
}

/** @param {ReturnType<typeof route> & { outage: string | undefined }} props */
function Frame({ section, id, query, outage }) {
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    main.current?.focus({ preventScroll: true }); // so that a screen reader starts at the new page
    scrollTo(0, 0);
  }, [section, id]);
  const outageNotice = html`
    <p class="notice bad outage" role="alert">
      ${outage} What you see may be out of date. Trying again…
    </p>
  `;
  return html`
    <${Header} section=${section} />
    ${outage && outageNotice}
    <main ref=${main} tabindex=${-1}>
      <${Uploads} />
      <${Page} key="${section}/${id}" section=${section} id=${id} query=${query} />
    </main>
    <footer>
      For feedback in training. Not a medical device, and not a ground for credentialing.
    </footer>
  `;
}

/** @param {{ problem: string | null }} props Why the key in the address did not sign in. */
function Dashboard({ problem }) {
  const current = useRoute();
  const outage = useOutage();
  const { known, error, signedIn, someoneElse } = useSession(outage?.status === 401);
  if (!known) return html`<main class="sign-in"><${Waiting} error=${error} /></main>`;
  // When a session ends, its page is hidden and not removed, so that unsaved input survives.
  const frame = html`
    <div hidden=${!signedIn}><${Frame} ...${current} outage=${outage?.message} /></div>
  `;
  return html`
    ${session.user && frame}
    ${!signedIn && html`<${SignIn} problem=${problem} someoneElse=${someoneElse} />`}
  `;
}

/** Signs in with the key in the address, if it holds one. */
async function followKeyLink() {
  const { key } = route().query;
  if (!key) return;
  replaceQuery({ key: null }); // the key leaves the address bar
  await signIn(key);
}

const problem = await followKeyLink().then(() => null, messageOf);
const root = /** @type {HTMLElement} */ (document.getElementById("root"));
render(html`<${Dashboard} problem=${problem} />`, root);
