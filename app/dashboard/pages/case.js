// One case with its assessment.
import { call, may, session, url, useAction } from "../api.js";
import { html } from "../html.js";
import { Analysis } from "../parts/analysis.js";
import { useCase } from "../parts/case-data.js";
import { Details } from "../parts/details.js";
import { Ratings } from "../parts/ratings.js";
import { Assessed, Byline } from "../parts/review.js";
import { Setup } from "../parts/setup.js";
import { caseName, navigate, Problem, Title, Waiting } from "../ui.js";

/** @import { LoadedCase } from "../parts/case-data.js" */

/** @param {LoadedCase} props */
function Downloads({ summary: { id, files, video_removed_at }, assessment }) {
  const originals = files.map((_, n) => {
    const address = url(`/cases/${id}/files/${n}`);
    const label = files.length > 1 ? `Original ${n + 1}` : "Original file";
    return html`<a class="button" download="original-${n + 1}" href=${address}>${label}</a>`;
  });
  const poses = url(`/cases/${id}/poses`);
  const hasPoses = may("viewer", "rater") && assessment?.behaviour;
  return html`
    ${may() && !video_removed_at && originals}
    ${hasPoses && html`<a class="button" download="poses.csv" href=${poses}>Poses</a>`}
  `;
}

/** @param {{ id: string }} props */
export function CasePage({ id }) {
  const { data: loaded, error: loadError } = useCase(id);
  const [act, error] = useAction();
  if (!loaded) return html`<${Waiting} error=${loadError} />`;
  const { summary, procedure } = loaded;
  const remove = act(async () => {
    const question = "Delete this case with its video, ratings and scores? This cannot be undone.";
    if (!confirm(question)) return;
    await call("DELETE", url(`/cases/${id}`));
    navigate("/cases");
  });
  const rateLabel = session.user?.surgeon ? "Mark events" : "Rate";
  const maySetUp = procedure.paths.behaviour && may("uploader");
  return html`
    <${Title} text=${caseName(summary)}>
      ${may("rater") && summary.score && html`<a class="button" href="#/rate/${id}">${rateLabel}</a>`}
      ${summary.score && html`<button onClick=${() => print()}>Print report</button>`}
      <${Downloads} ...${loaded} />
      ${may() && html`<button onClick=${remove}>Delete</button>`}
    <//>
    <${Byline} ...${loaded} />
    <${Problem} text=${error} />
    <${Analysis} summary=${summary} />
    <${Assessed} ...${loaded} error=${loadError} />
    <${Ratings} summary=${summary} procedure=${procedure} />
    <${Details} summary=${summary} />
    ${maySetUp && html`<${Setup} summary=${summary} />`}
  `;
}
