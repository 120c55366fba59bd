// Reported leaks, jobs, keys, hidden rectangles, and the audit log.
import { FOLLOW, url, useApi, usePages } from "../api.js";
import { html } from "../html.js";
import { AuditLog } from "../parts/audit.js";
import { Keys } from "../parts/keys.js";
import { RegionList } from "../parts/regions.js";
import { FailedJobs, Work } from "../parts/work.js";
import { Card, clock, Listed, moment, Pager, Table, Title, Waiting } from "../ui.js";

/** @import { PageQuery } from "#types" */

function LeakReports() {
  const page = usePages("/leak-reports", { limit: 10 }, undefined, FOLLOW);
  if (!page.items?.length && !page.error && !page.newer) return null;
  const rows = page.items?.map(
    ({ id, case_id, start, end, author, note, created_at }) => html`
      <tr key=${id}>
        <td><a href="#/admin/${case_id}">${clock(start)} to ${clock(end)}</a></td>
        <td>${author}, ${moment(created_at)}</td>
        <td>${note}</td>
      </tr>
    `,
  );
  return html`
    <${Card} title="Reported leaks">
      <${Listed} list=${page} empty="No more leaks are reported.">
        <p class="quiet">Each stretch is hidden already. Open it to keep it so, or to undo that.</p>
        <${Table} label="Reported leaks" head=${["Stretch", "Reported by", "Why"]}>${rows}<//>
      <//>
      <${Pager} page=${page} />
    <//>
  `;
}

function MaskedRegions() {
  const { data: regions, error } = useApi(url("/masked-regions/items"));
  const cases = useApi(url("/cases", { limit: 50 })).data?.items;
  const newest = cases?.find(({ score, video_removed_at }) => score && !video_removed_at);
  const link = newest && html`<a href="#/admin/${newest.id}">Draw on the newest case</a>`;
  return html`
    <${Card} title="Rectangles hidden in every case">
      <p class="quiet">
        Text and insets are covered automatically. To hide more, open a case, choose What is hidden,
        and draw on one of its frames. ${link}
      </p>
      ${regions ? html`<${RegionList} regions=${regions} />` : html`<${Waiting} error=${error} />`}
    <//>
  `;
}

/** @param {{ query: PageQuery }} props */
export function AdminPage({ query }) {
  return html`
    <${Title} text="Admin" />
    <${LeakReports} />
    <${Work} />
    <${FailedJobs} />
    <${Keys} />
    <${MaskedRegions} />
    <${AuditLog} query=${query} />
  `;
}
