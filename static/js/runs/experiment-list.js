/** The list of past experiments. */

import { requestJson } from "../core/api.js";
import { findElement, findElements, h, runWhileVisible, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { formatExperimentTitle } from "../experiments/labels.js";
import { formatTimestamp, runsStore } from "./state.js";

/** Show the title in `element`, and return the report. @param {string} id @param {Element} element */
export async function loadExperimentTitle(id, element) {
  // A report with specs repeats the data for every run, so take the spec from one run.
  const [report, { spec }] = await Promise.all([
    requestJson("GET", `api/experiments/${id}?specs=false`),
    requestJson("GET", `api/experiments/${id}/runs/0`),
  ]);
  setText(element, formatExperimentTitle({ ...report, spec }));
  return report;
}

/** @param {import("./state.js").PastExperiment} experiment */
function createExperimentItem({ id, created_at, state }) {
  const link = h("a", { href: `experiments#id=${id}` }, t("runs.experiments.untitled"));
  const stateLabel = h("small", {}, t(`experiments.states.${state}`));
  const time = h("small", {}, formatTimestamp(created_at));
  const item = h("li", { "data-experiment": id }, link, stateLabel, time);
  const observer = runWhileVisible(item, () => {
    observer.disconnect();
    loadExperimentTitle(id, link).then((report) =>
      setText(stateLabel, t(`experiments.states.${report.state}`)),
    );
  });
  return item;
}

/** @param {HTMLElement} panel */
export function mountExperimentList(panel) {
  const list = findElement("ul", panel);
  runsStore.watch(["experiments"], () => {
    const { experiments } = runsStore.state;
    if (!experiments) return;
    findElement("p", panel).hidden = experiments.length > 0;
    const items = new Map(findElements("li", list).map((item) => [item.dataset.experiment, item]));
    list.replaceChildren(
      ...experiments.map(
        (experiment) => items.get(experiment.id) ?? createExperimentItem(experiment),
      ),
    );
  });
}
