// Says how a case of open surgery was filmed, and corrects what the analysis found.
import { call, url, useAction } from "../api.js";
import { Card, Field, html, Problem } from "../ui.js";

const CAMERAS = {
  fixed: ["One fixed camera", (files) => (files.length > 1 ? [{ files }] : [])],
  head: ["One head-mounted camera", (files) => [{ head_mounted: true, files: files.length > 1 ? files : null }]],
};

export function Setup({ summary, reload }) {
  const [act, error] = useAction();
  const { views = [], dominant_hand, stitch_times } = summary.setup ?? {};
  const save = act(async ({ target: { elements } }) => {
    const [file] = elements.views.files;
    const read = file && (await file.text().then(JSON.parse).catch(() => Promise.reject(new Error("The file is not JSON."))));
    const times = elements.times.value.split(/,\s|[\s;]+/).filter(Boolean);
    await call("PUT", url(`/cases/${summary.id}/setup`), {
      views: CAMERAS[elements.camera.value]?.[1](summary.files.map((_, n) => n)) ?? views,
      dominant_hand: elements.hand.value || null,
      stitch_times: times.length ? times : null,
      ...read,
    });
    reload();
  });
  const now = views.length > 1 ? `${views.length} views` : views[0]?.head_mounted ? "head-mounted" : "fixed";
  return html`<${Card} title="Set-up" kind="no-print"><form class="fields" onSubmit=${save}>
    <${Field} label="Camera"><select name="camera"><option value="">As it is (${now})</option>
      ${Object.entries(CAMERAS).map(([name, [label]]) => html`<option value=${name}>${label}</option>`)}</select></${Field}>
    <${Field} label="Or views and calibration, as JSON"><input name="views" type="file" accept=".json" /></${Field}>
    <${Field} label="Hand that pulls the thread"><select name="hand"><option value="">Find it</option>
      ${["left", "right"].map((hand) => html`<option selected=${hand === dominant_hand}>${hand}</option>`)}</select></${Field}>
    <${Field} label="Stitch starts and last end (s)"><input name="times" placeholder="Find them" defaultValue=${stitch_times?.join(" ")} /></${Field}>
    <button>Save and assess again</button>
  </form><${Problem} text=${error} /></${Card}>`;
}
