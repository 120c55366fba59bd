// The ratings that a case has been given.
import { useState } from "../vendor/preact-hooks.js";
import { call, FOLLOW, may, session, url, useAction, useApi } from "../api.js";
import { html } from "../html.js";
import { Card, moment, Problem, Tag, Waiting, words } from "../ui.js";
import { isBlind } from "./score.js";

/** @import { CaseSummary, ListedRating, Procedure, RatingOut, Scale } from "#schema" */

/**
 * A case's ratings, and the one among them that this user gave.
 * @param {string} caseId
 */
export function useRatings(caseId) {
  const address = url(`/cases/${caseId}/ratings`, { limit: 500 });
  const { data, error } = useApi(may("viewer", "rater") && address, undefined, FOLLOW);
  const own = data?.items.find(({ rater }) => rater === session.user?.name);
  return { ratings: data?.items, own, error };
}

/**
 * Returns a grade or a sum of grades, without the stray digits of binary fractions.
 * @param {number} value
 */
export const gradeText = (value) => String(Number(value.toFixed(2)));

/** @param {{ rating: ListedRating, scale: Scale, onWithdraw: () => void }} props */
function GivenRating({ rating, scale, onWithdraw }) {
  const { rater, grs, items, clearness, created_at, self_rating } = rating;
  const grades = scale.items
    .filter((name) => name in items)
    .map((name) => `${words(name)} ${gradeText(items[name])}`);
  if (clearness !== null) grades.push(`Field clearness ${gradeText(clearness)}`);
  const mayWithdraw = may() || (may("rater") && rater === session.user?.name);
  return html`
    <li>
      <strong class="nowrap"
        >${grs === null ? "No GRS" : `${gradeText(grs)} of ${scale.high}`}</strong
      >
      <span class="grow">
        ${rater}<span class="quiet">, ${moment(created_at)}</span>
        ${self_rating && html`<${Tag} kind="warn">Own case: not counted<//>`}
        <span class="quiet block">${grades.join(" · ")}</span>
      </span>
      ${mayWithdraw && html`<button class="link" onClick=${onWithdraw}>Withdraw</button>`}
    </li>
  `;
}

/**
 * A rater who has yet to rate the case must ask to see the others' ratings, which would sway them.
 * @param {{ summary: CaseSummary, procedure: Procedure }} props
 */
export function Ratings({ summary, procedure: { scale } }) {
  const { ratings, own, error: loadError } = useRatings(summary.id);
  const [revealed, setRevealed] = useState(false);
  const [act, error] = useAction();
  if (!may("viewer", "rater")) return null;
  /** @param {RatingOut} rating */
  const withdraw = async ({ id, rater }) => {
    const question = `Withdraw the rating by ${rater}? Models that learned from it do not change.`;
    if (!confirm(question)) return;
    setRevealed(true); // they have been seen already
    await call("DELETE", url(`/cases/${summary.id}/ratings/${id}`));
  };

  let content;
  if (!ratings) {
    content = html`<${Waiting} error=${loadError} />`;
  } else if (!ratings.length) {
    content = html`<p class="quiet">Nobody has rated this case.</p>`;
  } else if (isBlind(summary) && !own && !revealed) {
    content = html`
      <p>Other people's ratings are hidden until you have given yours.</p>
      <button onClick=${() => setRevealed(true)}>Show the ratings anyway</button>
    `;
  } else {
    const rows = ratings.map(
      (rating) => html`
        <${GivenRating}
          key=${rating.id}
          rating=${rating}
          scale=${scale}
          onWithdraw=${act(() => withdraw(rating))}
        />
      `,
    );
    content = html`<ul class="plain">
      ${rows}
    </ul>`;
  }
  return html`<${Card} title="Ratings" kind="ratings no-print"
    >${content}<${Problem} text=${error}
  /><//>`;
}
