/** The Experiments page. */

import "../core/page.js";
import { findClosest, findElement, findElements } from "../core/dom.js";
import { mountConfigForm } from "./config-form.js";
import { mountResults } from "./results.js";
import {
  experimentStore,
  fetchPlaygroundSpec,
  getAvailableViews,
  pollExperiment,
  startExperiment,
} from "./state.js";

/** @type {Record<string, import("./state.js").ExperimentRequest>} */
const examples = JSON.parse(findElement("#examples").textContent ?? "");
// The examples' epoch counts are tuned to their data sets (XOR has only four points).
const PLAYGROUND_EPOCHS = 150;
const resultsPanel = findElement(".report");

/** Build the request of example `kind` with the playground's spec. @param {string} kind */
const buildPlaygroundRequest = async (kind) => ({
  ...examples[kind],
  spec: await fetchPlaygroundSpec(),
  epochs: PLAYGROUND_EPOCHS,
});

async function openFromUrl() {
  const example = new URLSearchParams(location.search).get("example") ?? "";
  if (Object.hasOwn(examples, example)) return startExperiment(examples[example]);
  const id =
    new URLSearchParams(location.hash.slice(1)).get("id") ??
    experimentStore.state.recentExperiments[0]?.id;
  experimentStore.update({ request: await buildPlaygroundRequest("starts") });
  if (id) pollExperiment(id);
}

mountConfigForm(findElement("form.setup", document, HTMLFormElement));
mountResults(resultsPanel);
// A double click, or a click while an experiment is starting, must not start a second one.
addEventListener(
  "click",
  (event) => {
    const isRepeated = event.detail > 1 || experimentStore.state.starting;
    if (!isRepeated || !findClosest(event, "[data-from], .empty-state button, .setup .primary"))
      return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
for (const card of findElements("[data-kind]")) {
  const kind = card.dataset.kind ?? "";
  findElement("[data-from=example]", card).addEventListener("click", () =>
    startExperiment(examples[kind]),
  );
  findElement("[data-from=playground]", card).addEventListener("click", async () =>
    startExperiment(await buildPlaygroundRequest(kind)),
  );
  experimentStore.watch(["report"], () => {
    const { report } = experimentStore.state;
    card.classList.toggle("current", !!report && getAvailableViews(report)[0] === kind);
  });
}
findElement(".empty-state button").addEventListener("click", () =>
  startExperiment(examples.starts),
);
let wasStarting = false;
experimentStore.watch(["starting"], () => {
  const { starting, errorMessage } = experimentStore.state;
  const hasStarted = wasStarting && !starting && !errorMessage;
  wasStarting = starting;
  // On narrow screens the results panel is outside the viewport. An error is shown in the form.
  const { top } = resultsPanel.getBoundingClientRect();
  if (hasStarted && (top < 0 || top > innerHeight / 2))
    resultsPanel.scrollIntoView({ behavior: "smooth" });
});
addEventListener("hashchange", openFromUrl);
openFromUrl();
