// A surgeon's learning curve, and the choice of two cases to compare.
import { useMemo, useState } from "../vendor/preact-hooks.js";
import { FOLLOW, url, useApi } from "../api.js";
import { html } from "../html.js";
import { useChart } from "../parts/chart.js";
import { ModelTags, ScoreWithInterval } from "../parts/score.js";
import {
  Card,
  caseName,
  Empty,
  Field,
  navigate,
  operationDay,
  ProcedureSelect,
  Table,
  Title,
  useProcedure,
  Waiting,
} from "../ui.js";

/** @import Plot from "uplot" */
/** @import { Procedure, Scale, SurgeonOut, Trend } from "#schema" */
/** @import { PageQuery, SelectHandler } from "#types" */
/** @import { Drawing } from "../parts/chart.js" */

const BLUE = "#0072b2";

/**
 * Draws what lies behind the curve: the cohort's band, and each score's interval.
 * @param {Plot} plot
 * @param {Trend} trend
 */
function drawBackdrop(plot, { cases, cohort_quartiles }) {
  const { ctx, bbox } = plot;
  /** @param {number} number */
  const x = (number) => plot.valToPos(number, "x", true);
  /** @param {number} score */
  const y = (score) => plot.valToPos(score, "y", true);
  ctx.save();
  if (cohort_quartiles) {
    const [lower, median, upper] = cohort_quartiles.map(y);
    ctx.fillStyle = "#9aa5b140";
    ctx.fillRect(bbox.left, upper, bbox.width, lower - upper);
    ctx.fillStyle = "#7b8794";
    ctx.fillRect(bbox.left, median - 1, bbox.width, 2);
  }
  ctx.fillStyle = `${BLUE}55`;
  const thickness = Math.max(1, Math.min(8 * devicePixelRatio, bbox.width / cases.length / 2));
  cases.forEach(({ grs }, n) => {
    ctx.fillRect(x(n + 1) - thickness / 2, y(grs.high), thickness, y(grs.low) - y(grs.high));
  });
  ctx.restore();
}

/**
 * @param {Trend} trend
 * @param {Scale} scale
 * @returns {Drawing}
 */
function drawCurve(trend, scale) {
  return {
    options: {
      height: 320,
      cursor: { show: false },
      scales: {
        x: { time: false, range: [0.5, trend.cases.length + 0.5] },
        y: { range: [scale.low, scale.high] },
      },
      axes: [
        {
          label: "Case, in order of date",
          incrs: [1, 2, 5, 10, 20, 50, 100, 200],
          grid: { show: false },
        },
        { label: "Global rating score" },
      ],
      series: [{}, { stroke: BLUE, width: 2, points: { show: true, size: 9, fill: BLUE } }],
      hooks: { drawAxes: [(plot) => drawBackdrop(plot, trend)] },
    },
    data: [trend.cases.map((_, n) => n + 1), trend.cases.map(({ grs }) => grs.value)],
  };
}

/** @param {{ trend: Trend, scale: Scale }} props */
function LearningCurve({ trend, scale }) {
  const { element } = useChart(useMemo(() => drawCurve(trend, scale), [trend, scale]));
  const undated = trend.cases.some(({ performed_on }) => !performed_on);
  const cohort = trend.cohort_quartiles
    ? "The grey band holds the middle half of the other surgeons' mean scores, around their median."
    : "The other surgeons are drawn as a band once five of them have scores.";
  return html`
    <div
      class="chart"
      ref=${element}
      role="img"
      aria-label="The scores in the table below, as a curve"
    ></div>
    <p class="quiet">
      Blue bars are 90% intervals: a change within them may be noise. ${cohort}
      ${undated && "A case with no date stands where it was uploaded."}
    </p>
  `;
}

/** @param {{ surgeon: string, procedure: Procedure }} props */
function Progress({ surgeon, procedure }) {
  const { data: trend, error } = useApi(
    url("/trends", { surgeon, procedure: procedure.name }),
    undefined,
    FOLLOW,
  );
  const [picked, setPicked] = useState(/** @type {string[]} */ ([]));
  if (!trend) return html`<${Waiting} error=${error} />`;
  if (!trend.cases.length) {
    const why = trend.model_id
      ? "The active model has scored none of this surgeon's cases."
      : "A learning curve needs an active model. Rate cases, then train one.";
    return html`<${Card}><${Empty}>${why}<//><//>`;
  }

  /** @param {string} id */
  const toggle = (id) => {
    if (picked.includes(id)) setPicked(picked.filter((each) => each !== id));
    else setPicked([...picked, id].slice(-2)); // a third pick replaces the first
  };
  const compare = () => navigate("/compare", { a: picked[0], b: picked[1] });
  const head = ["Compare", "Number", "Case", "Date", "Score (90% interval)"];
  const rows = trend.cases.map(
    (each, n) => html`
      <tr key=${each.case_id}>
        <td>
          <input
            type="checkbox"
            aria-label="Compare ${caseName(each)}"
            checked=${picked.includes(each.case_id)}
            onChange=${() => toggle(each.case_id)}
          />
        </td>
        <td>${n + 1}</td>
        <td><a href="#/cases/${each.case_id}">${caseName(each)}</a></td>
        <td>${operationDay(each)}</td>
        <td><${ScoreWithInterval} grs=${each.grs} model=${trend} /></td>
      </tr>
    `,
  );
  return html`
    <${Card} title=${html`Learning curve <${ModelTags} model=${trend} />`}>
      <${LearningCurve} trend=${trend} scale=${procedure.scale} />
    <//>
    <${Card} title="Cases, all scored by the same model">
      <${Table} label="The surgeon's cases" head=${head}>${rows}<//>
      <div class="actions pager">
        <button class="primary" disabled=${picked.length < 2} onClick=${compare}>
          Compare two cases
        </button>
      </div>
    <//>
  `;
}

/** @param {{ all: SurgeonOut[], value: string | undefined, procedure: Procedure }} props */
function SurgeonSelect({ all, value, procedure }) {
  if (!all.length) return null;
  /** @type {SelectHandler} */
  const choose = ({ currentTarget: select }) =>
    navigate("/surgeons", { procedure: procedure.name, surgeon: select.value });
  const options = all.map(
    ({ surgeon, cases }) => html`
      <option value=${surgeon} selected=${surgeon === value}>${surgeon} (${cases})</option>
    `,
  );
  return html`
    <${Field} label="Surgeon">
      <select onChange=${choose}>
        ${options}
      </select>
    <//>
  `;
}

/** @param {{ query: PageQuery }} props */
export function SurgeonsPage({ query }) {
  const { all, chosen, error: unchosen } = useProcedure(query);
  const { data: surgeons, error } = useApi(chosen && url("/surgeons", { procedure: chosen.name }));
  const surgeon = query.surgeon ?? surgeons?.[0]?.surgeon;
  /** @param {string} procedure */
  const choose = (procedure) => navigate("/surgeons", { procedure });

  let content;
  if (!chosen || !surgeons) {
    content = html`<${Waiting} error=${unchosen ?? error} />`;
  } else if (surgeon) {
    content = html`
      <${Progress} key="${chosen.name} ${surgeon}" surgeon=${surgeon} procedure=${chosen} />
    `;
  } else {
    const why = "No case of this procedure names a surgeon yet. Give one on a case's page.";
    content = html`<${Card}><${Empty}>${why}<//><//>`;
  }
  const surgeonSelect =
    chosen &&
    surgeons &&
    html`<${SurgeonSelect} all=${surgeons} value=${surgeon} procedure=${chosen} />`;
  return html`
    <${Title} text="Surgeons">
      <${ProcedureSelect} all=${all} value=${chosen?.name} onChoose=${choose} />
      ${surgeonSelect}
    <//>
    ${content}
  `;
}
