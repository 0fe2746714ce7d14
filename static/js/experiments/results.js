/** Results panel: heading, progress bar and the figure for the selected view. */

import { findElement, findElements, h, setText } from "../core/dom.js";
import { formatPercent, language, t } from "../core/text.js";
import { Chart } from "../drawing/plotly.js";
import { describeIdenticalVariants, describeTrainingLength } from "./captions.js";
import { buildDistributionFigure, buildLearningCurveFigure, buildSweepFigure } from "./charts.js";
import { getScoredSplits, renderHeatmaps } from "./heatmap.js";
import {
  formatConfidenceInterval,
  formatExperimentTitle,
  formatSuccessCriterion,
} from "./labels.js";
import {
  cancelExperiment,
  experimentStore,
  getAvailableViews,
  getExperimentPath,
  isInProgress,
  openRun,
} from "./state.js";
import { mountWall } from "./wall.js";

/** @import { ExperimentReport } from "./state.js" */

const SCORES = ["loss", "accuracy"].flatMap((metric) =>
  ["train", "validation", "test"].map((split) => `${split}_${metric}`),
);
const { state } = experimentStore;

/**
 * Return the scores available in the current view, and the selected one.
 * @param {ExperimentReport} report
 */
function getScoreOptions({ runs }) {
  const recordedScores = SCORES.filter((score) => runs.some((run) => run[score] !== null));
  // The grid always shows every split, and defaults to the error rate if available.
  const availableScores =
    state.view === "grid"
      ? recordedScores.filter((score) => score.startsWith("train")).reverse()
      : recordedScores;
  return {
    availableScores,
    score: availableScores.includes(state.score) ? state.score : (availableScores[0] ?? SCORES[0]),
  };
}

function buildFigure() {
  const { report, curves, view, against } = state;
  if (!report || view === "grid") return null;
  const { score } = getScoreOptions(report);
  const figure =
    view === "race"
      ? buildLearningCurveFigure(report, curves, score, against)
      : (view === "sweep" ? buildSweepFigure : buildDistributionFigure)(report, score);
  return { ...figure, title: formatExperimentTitle(report) };
}

/** @param {HTMLElement} panel */
function renderHeading(panel) {
  const { report, starting } = state;
  const progress = findElement("progress", panel, HTMLProgressElement);
  const inProgress = !!report && isInProgress(report);
  progress.value = starting ? 0 : (report?.progress ?? 0);
  progress.classList.toggle("in-progress", starting || inProgress);
  panel.setAttribute("aria-busy", String(starting));
  findElement(".empty-state", panel).hidden = !!report;
  findElement(".cancel", panel).hidden = !inProgress;
  findElement(".result-content", panel).hidden = findElement(".downloads", panel).hidden = !report;
  const status = starting ? "starting" : report?.state;
  const statusText = status ? t(`experiments.states.${status}`) : "";
  setText(findElement(".status-label", panel), (!starting && report?.message) || statusText);
  if (!report) return;
  setText(findElement("h2", panel), formatExperimentTitle(report));
  for (const link of findElements("[data-table]", panel))
    link.setAttribute("href", `${getExperimentPath(report.id)}/${link.dataset.table}.csv`);
}

/** @param {HTMLElement} panel @param {ExperimentReport} report */
function renderViewControls(panel, report) {
  for (const chip of findElements("[data-view].chip", panel)) {
    chip.hidden = !getAvailableViews(report).includes(chip.dataset.view ?? "");
    chip.setAttribute("aria-pressed", String(chip.dataset.view === state.view));
  }
  const { availableScores, score } = getScoreOptions(report);
  const select = findElement("[name=score]", panel, HTMLSelectElement);
  const prefix = state.view === "grid" ? "experiments.heat.by" : "experiments.scores";
  if (select.dataset.offers !== prefix + availableScores) {
    select.dataset.offers = prefix + availableScores;
    select.replaceChildren(
      ...availableScores.map((value) => h("option", { value }, t(`${prefix}.${value}`))),
    );
  }
  select.value = score;
  findElement("[name=against]", panel).hidden = state.view !== "race";
}

/** @param {HTMLElement} element @param {ExperimentReport} report */
function renderFigure(element, report) {
  const { view } = state;
  const [first] = report.groups;
  const isSingleGroup = view === "starts" && report.groups.length === 1;
  element.dataset.view = isSingleGroup ? "share" : view;
  element.style.setProperty("--groups", String(report.groups.length));
  findElement(".chart", element).hidden = view === "grid";
  findElement(".heat", element).hidden = view !== "grid";
  findElement(".success-share", element).hidden = !isSingleGroup;
  if (view === "grid") {
    const metric = getScoreOptions(report).score.endsWith("loss") ? "loss" : "accuracy";
    renderHeatmaps(findElement(".heat", element), report, metric);
  }
  const counts = { succeeded: first.succeeded, runs: report.seeds };
  setText(findElement(".success-share b", element), formatPercent(first.share, 0));
  setText(
    findElement(".success-share span", element),
    first.interval ? t("experiments.success.count", counts) : "",
  );
  setText(findElement(".success-share small", element), formatConfidenceInterval(first));
  const hasMultipleSweeps = view === "sweep" && Object.keys(report.vary).length > 1;
  const sentences = [
    t(`experiments.kinds.${view}.caption`, { seeds: report.seeds }),
    describeTrainingLength(report),
    view === "grid" &&
      report.state === "done" &&
      t(`experiments.heat.${getScoredSplits(report).includes("validation") ? "best" : "no_best"}`),
    describeIdenticalVariants(report),
    hasMultipleSweeps && t("experiments.verdicts.key"),
    view === "starts" && formatSuccessCriterion(first.success),
    report.groups.some((group) => group.subset) && t("page.curves.subset_help"),
  ];
  setText(
    findElement("figcaption", element),
    sentences.filter(Boolean).join(language === "zh" ? "" : " "),
  );
}

/** @param {HTMLElement} panel */
export function mountResults(panel) {
  /** @type {any} */
  const plot = findElement(".chart", panel);
  const chart = new Chart(plot, buildFigure);
  // Plotly adds `on` to the element only after the first render.
  plot.addEventListener("pointerover", () => {
    plot.removeAllListeners?.("plotly_click");
    plot.on?.("plotly_click", (/** @type {any} */ { points: [{ customdata }] }) => {
      if (customdata !== undefined) openRun(customdata);
    });
  });
  mountWall(findElement(".run-wall", panel));
  findElement(".cancel", panel).addEventListener("click", cancelExperiment);
  for (const chip of findElements("[data-view].chip", panel))
    chip.addEventListener("click", () => experimentStore.update({ view: chip.dataset.view }));
  for (const name of ["score", "against"]) {
    const select = findElement(`[name=${name}]`, panel, HTMLSelectElement);
    select.addEventListener("change", () => experimentStore.update({ [name]: select.value }));
  }
  experimentStore.watch(["report", "starting"], () => renderHeading(panel));
  experimentStore.watch(["report", "view", "score", "against"], () => {
    if (!state.report) return;
    renderViewControls(panel, state.report);
    renderFigure(findElement("figure", panel), state.report);
    chart.refresh();
  });
}
