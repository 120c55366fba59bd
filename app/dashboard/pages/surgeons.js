import { useState } from "../vendor/preact-hooks.js";
import { url, useApi } from "../api.js";
import { useChart } from "../parts/chart.js";
import { ModelTags, ShortScore } from "../parts/score.js";
import { Card, caseName, day, Empty, Field, html, navigate, ProcedureSelect, Table, Title, useProcedure, Waiting } from "../ui.js";

const BLUE = "#0072b2";

function LearningCurve({ trend, scale }) {
  const [element] = useChart(() => {
    const part = (name) => trend.cases.map(({ grs }) => grs[name]);
    const drawBehind = ({ ctx, bbox, valToPos }) => {
      const [x, y] = [(value) => valToPos(value, "x", true), (value) => valToPos(value, "y", true)];
      ctx.save();
      if (trend.cohort_quartiles) {
        const [lower, median, upper] = trend.cohort_quartiles.map(y);
        ctx.fillStyle = "#9aa5b140";
        ctx.fillRect(bbox.left, upper, bbox.width, lower - upper);
        ctx.fillStyle = "#7b8794";
        ctx.fillRect(bbox.left, median - 1, bbox.width, 2);
      }
      ctx.fillStyle = `${BLUE}55`;
      const thickness = Math.max(1, Math.min(8 * devicePixelRatio, bbox.width / trend.cases.length / 2));
      trend.cases.forEach(({ grs }, n) => ctx.fillRect(x(n + 1) - thickness / 2, y(grs.high), thickness, y(grs.low) - y(grs.high)));
      ctx.restore();
    };
    const options = {
      height: 320,
      cursor: { show: false },
      scales: { x: { time: false, range: [0.5, trend.cases.length + 0.5] }, y: { range: [scale.low, scale.high] } },
      axes: [{ label: "Case, in order of date", incrs: [1, 2, 5, 10, 20, 50, 100, 200], grid: { show: false } }, { label: "Global rating score" }],
      series: [{}, { stroke: BLUE, width: 2, points: { show: true, size: 9, fill: BLUE } }],
      hooks: { drawAxes: [drawBehind] },
    };
    return [options, [trend.cases.map((_, n) => n + 1), part("value")]];
  }, [trend]);
  return html`<div class="chart" ref=${element} role="img" aria-label="The scores in the table below, as a curve"></div>
    <p class="quiet">Blue bars are 90% intervals: a change within them may be noise.
      ${trend.cohort_quartiles ? " The grey band holds the middle half of the site's cases, around their median." : " The site's cohort is drawn once it has ten scored cases."}</p>`;
}

function Progress({ surgeon, procedure }) {
  const { data: trend, error } = useApi(url("/trends", { surgeon, procedure: procedure.name }));
  const [picked, setPicked] = useState([]);
  if (!trend) return html`<${Waiting} error=${error} />`;
  if (!trend.cases.length) {
    const why = trend.model_id ? "The active model has scored none of this surgeon's cases." : "A learning curve needs an active model. Rate cases, then train one.";
    return html`<${Card}><${Empty}>${why}</${Empty}></${Card}>`;
  }
  const pick = (id) => setPicked(picked.includes(id) ? picked.filter((each) => each !== id) : [...picked, id].slice(-2));
  const compare = () => navigate("/compare", { a: picked[0], b: picked[1], model: trend.model_id });
  return html`<${Card} title=${html`Learning curve <${ModelTags} model=${trend} />`}>
      <${LearningCurve} trend=${trend} scale=${procedure.scale} />
    </${Card}>
    <${Card} title="Cases, all scored by the same model">
      <${Table} label="The surgeon's cases" head=${["Compare", "Number", "Case", "Date", "Score (90% interval)"]}>
        ${trend.cases.map((each, n) => html`<tr key=${each.case_id}>
          <td><input type="checkbox" aria-label="Compare ${caseName(each)}" checked=${picked.includes(each.case_id)} onChange=${() => pick(each.case_id)} /></td>
          <td>${n + 1}</td><td><a href="#/cases/${each.case_id}">${caseName(each)}</a></td><td>${day(each.date)}</td>
          <td><${ShortScore} score=${{ grs: each.grs, model: trend }} /></td>
        </tr>`)}
      </${Table}>
      <div class="actions pager"><button class="primary" disabled=${picked.length < 2} onClick=${compare}>Compare two cases</button></div>
    </${Card}>`;
}

export function SurgeonsPage({ query }) {
  const { all, chosen } = useProcedure(query);
  const { data: surgeons, error } = useApi(chosen && url("/surgeons", { procedure: chosen.name }));
  const surgeon = query.surgeon ?? surgeons?.[0]?.surgeon;
  return html`<${Title} text="Surgeons">
      <${ProcedureSelect} all=${all} value=${chosen?.name} onChange=${({ target }) => navigate("/surgeons", { procedure: target.value })} />
      ${surgeons?.length > 0 && html`<${Field} label="Surgeon">
        <select onChange=${({ target }) => navigate("/surgeons", { procedure: chosen.name, surgeon: target.value })}>
          ${surgeons.map((each) => html`<option value=${each.surgeon} selected=${each.surgeon === surgeon}>${each.surgeon} (${each.cases})</option>`)}
        </select></${Field}>`}
    </${Title}>
    ${!surgeons ? html`<${Waiting} error=${error} />`
      : surgeon ? html`<${Progress} key=${`${chosen.name} ${surgeon}`} surgeon=${surgeon} procedure=${chosen} />`
      : html`<${Card}><${Empty}>No case of this procedure names a surgeon yet. Give one when you upload.</${Empty}></${Card}>`}`;
}
