// The cases that wait for a rating, and the page on which one is given.
import { useRef } from "../vendor/preact-hooks.js";
import { session, url, useApi } from "../api.js";
import { html } from "../html.js";
import { Analysis } from "../parts/analysis.js";
import { useCase } from "../parts/case-data.js";
import { RatingForm } from "../parts/grading.js";
import { MarkingPlayer } from "../parts/marking.js";
import { Player, usePlayback } from "../parts/player.js";
import { useRatings } from "../parts/ratings.js";
import {
  Card,
  caseName,
  Empty,
  navigate,
  Problem,
  ProcedureSelect,
  Table,
  Title,
  useProcedure,
  Waiting,
} from "../ui.js";

/** @import { CaseSummary, Coverage, Procedure, WantedRating } from "#schema" */
/** @import { PageQuery } from "#types" */
/** @import { Loaded } from "../api.js" */
/** @import { LoadedCase } from "../parts/case-data.js" */

const OWN_CASE = "A surgeon may not rate their own cases, and your key opens no others.";

/** @param {{ queue: Loaded<WantedRating[]> }} props */
function Queue({ queue: { data, error } }) {
  if (!data) return html`<${Waiting} error=${error} />`;
  if (session.user?.surgeon) return html`<${Empty}>${OWN_CASE}<//>`;
  if (!data.length) {
    return html`
      <${Empty}>
        Nothing is waiting for your rating. A case appears here once it is analysed and names its
        surgeon.
      <//>
    `;
  }
  const rows = data.map(
    (each) => html`
      <tr key=${each.case_id}>
        <td>${caseName(each)}</td>
        <td>${each.reason}</td>
        <td class="end">
          <a class="button" href="#/rate/${each.case_id}" aria-label="Rate ${caseName(each)}">
            Rate
          </a>
        </td>
      </tr>
    `,
  );
  const head = ["Case", "Why it would help", ""];
  return html`<${Table} label="Cases to rate" head=${head}>${rows}<//>`;
}

/** @param {{ query: PageQuery }} props */
export function RatingQueuePage({ query }) {
  const { all, chosen, error } = useProcedure(query);
  const queue = useApi(chosen && url("/rating-queue", { procedure: chosen.name }));
  const readiness = useApi(
    chosen && !session.user?.surgeon && url(`/procedures/${chosen.name}/readiness`),
  ).data;
  /** @param {string} procedure */
  const choose = (procedure) => navigate("/rate", { procedure });
  return html`
    <${Title} text="Cases to rate">
      <${ProcedureSelect} all=${all} value=${chosen?.name} onChoose=${choose} />
    <//>
    ${readiness?.message && html`<p class="notice">${readiness.message}</p>`}
    <${Card}><${Queue} queue=${chosen ? queue : { error }} /><//>
  `;
}

/** @param {{ summary: CaseSummary, procedure: Procedure }} props */
function OwnRating({ summary, procedure }) {
  const { ratings, own, error } = useRatings(summary.id);
  if (session.user?.surgeon) return html`<${Card} title="Your rating">${OWN_CASE}<//>`;
  if (!ratings) return html`<${Waiting} error=${error} />`;
  return html`<${RatingForm} summary=${summary} procedure=${procedure} own=${own} />`;
}

/** @param {{ summary: CaseSummary, procedure: Procedure, coverage: Coverage }} props */
function Rating({ summary, procedure, coverage }) {
  const playback = usePlayback(summary.id);
  const player = procedure.events.length
    ? html`<${MarkingPlayer} procedure=${procedure} coverage=${coverage} playback=${playback} />`
    : html`<${Player} playback=${playback} coverage=${coverage} />`;
  return html`
    <div class="stage rating">
      <div>${player}</div>
      <${OwnRating} summary=${summary} procedure=${procedure} />
    </div>
  `;
}

/**
 * The surgeon's name is left off this page, as it would sway the rating.
 * @param {{ id: string }} props
 */
export function RatePage({ id }) {
  const { data, error } = useCase(id);
  // A colleague may have the case assessed anew. The page stays meanwhile, with what is unsaved.
  const lastAssessed = useRef(/** @type {LoadedCase | undefined} */ (undefined));
  if (data?.assessment) lastAssessed.current = data;
  const loaded = data ?? lastAssessed.current;
  if (!loaded) return html`<${Waiting} error=${error} />`;
  const { summary, procedure } = loaded;
  const coverage = lastAssessed.current?.assessment?.coverage;
  const content = coverage
    ? html`<${Rating}
        key=${procedure.name}
        summary=${summary}
        procedure=${procedure}
        coverage=${coverage}
      />`
    : html`<${Analysis} ...${loaded} />`;
  return html`
    <${Title} text="Rate ${caseName(summary)}" />
    <p class="byline">${procedure.title}</p>
    <${Problem} text=${!data && error} />
    ${content}
  `;
}
