/** Renders a figure as static images in the light palette, so that it prints in any theme. */

import { describeSpec as describeRunSpec } from "../class/common.js";
import { drawRun } from "../class/run-preview.js";
import { ApiError, requestJson, sendRequest } from "../core/api.js";
import { h } from "../core/dom.js";
import { decodeFrame } from "../core/frames.js";
import { formatDecimal, formatPercent, getOptionLabel, t } from "../core/text.js";
import { getPalette, runWithLightPalette } from "../drawing/palette.js";
import { buildThemeTemplate, loadPlotly } from "../drawing/plotly.js";
import { buildLearningCurveFigure } from "../experiments/charts.js";
import {
  describeSpec,
  formatExperimentTitle,
  formatSuccessCriterion,
  getVariantLabel,
} from "../experiments/labels.js";
import { formatScore, getScoreLabel } from "../runs/labels.js";

/** @import { KeptRun, Preview } from "../runs/state.js" */

const SURFACE_SIZE = 280;
const CHART_HEIGHT = 280;
const SPLIT_DASHES = { train: "solid", validation: "dot", test: "dash" };
const SCORE_NAMES = ["loss", "accuracy"].flatMap((score) =>
  Object.keys(SPLIT_DASHES).map((split) => `${split}_${score}`),
);

/** @param {() => import("../drawing/plotly.js").Figure} buildFigure @param {number} width */
async function createChartImage(buildFigure, width) {
  const plotly = await loadPlotly();
  const figure = runWithLightPalette(() => {
    const { traces, layout } = buildFigure();
    return { data: traces, layout: { template: buildThemeTemplate(13), ...layout } };
  });
  const src = await plotly.toImage(figure, { format: "svg", width, height: CHART_HEIGHT });
  return h("img", { src, alt: t("reports.figure.curves"), style: `flex: ${width}` });
}

/** @param {Preview} preview */
function createSurfaceImage({ scene, boundary }) {
  if (!scene) return null;
  const canvas = h("canvas", { width: 2 * SURFACE_SIZE, height: 2 * SURFACE_SIZE });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(2, 2);
  runWithLightPalette(() => drawRun(context, SURFACE_SIZE, SURFACE_SIZE, scene, boundary.field));
  const style = `flex: ${SURFACE_SIZE}`;
  return h("img", { src: canvas.toDataURL(), alt: t("reports.figure.surface"), style });
}

/** @param {Preview} preview */
function buildLossFigure({ history }) {
  const traces = Object.entries(SPLIT_DASHES)
    .filter(([split]) => history[`${split}_loss`].values.some(Number.isFinite))
    .map(([split, dash]) => ({
      x: Array.from(history.epoch.values),
      y: Array.from(history[`${split}_loss`].values),
      name: getScoreLabel(`${split}_loss`),
      mode: history.epoch.values.length > 1 ? "lines" : "markers",
      line: { color: split === "train" ? getPalette().accent : getPalette().ink, dash, width: 2 },
    }));
  const layout = {
    margin: { l: 56, r: 12, t: 8, b: 48 },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: { title: { text: t("page.epoch") } },
    yaxis: { title: { text: t("page.loss") }, rangemode: "tozero", tickformat: "~g" },
  };
  return { traces, layout };
}

/** @param {string[]} headings @param {string[][]} rows */
function createTable(headings, rows) {
  const head = h("tr", {}, ...headings.map((text) => h("th", { scope: "col" }, text)));
  const body = rows.map((cells) => h("tr", {}, ...cells.map((text) => h("td", {}, text))));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, ...body));
}

/** @param {(string | number | false)[]} parts */
const createSummary = (parts) => h("p", {}, parts.filter(Boolean).join(" · "));

/** @param {KeptRun} run @param {string} path */
async function renderRun(run, path) {
  const response = await sendRequest("GET", `${path}/preview`);
  const preview = decodeFrame(await response.arrayBuffer());
  const chart = await createChartImage(() => buildLossFigure(preview), preview.scene ? 420 : 700);
  const scoreNames = SCORE_NAMES.filter((name) => run[/** @type {"test_loss"} */ (name)] != null);
  const { training, seed } = run.settings;
  return [
    h("div", { class: "figure-images" }, createSurfaceImage(preview), chart),
    createSummary([
      run.name,
      describeRunSpec(run.settings),
      getOptionLabel(training.optimizer),
      t("reports.figure.batch", { size: getOptionLabel(training.batch_size) }),
      t("reports.figure.seed", { seed: String(seed) }),
      t("runs.epochs", { count: run.epoch }),
      run.edits && t("reports.figure.edits", { count: run.edits }),
      run.state === "diverged" && t("experiments.states.diverged"),
      run.subset && t("runs.compare.subset_scores"),
    ]),
    createTable(scoreNames.map(getScoreLabel), [scoreNames.map((name) => formatScore(run, name))]),
  ];
}

/** @param {any} experiment */
async function renderExperiment(experiment) {
  /** @type {any[]} */
  const groups = experiment.groups;
  const chart = await createChartImage(
    () => buildLearningCurveFigure(experiment, experiment.curves, "train_loss", "epoch"),
    700,
  );
  const scoreNames = SCORE_NAMES.filter((name) =>
    groups.some((group) => group[name].median != null),
  );
  const criteria = new Set(groups.map((group) => formatSuccessCriterion(group.success)));
  const rows = groups.map((group) => [
    getVariantLabel(group.values) || "–",
    `${group.succeeded} / ${group.finished}`,
    ...scoreNames.map((name) =>
      (name.endsWith("loss") ? formatDecimal : formatPercent)(group[name].median),
    ),
  ]);
  return [
    h("div", { class: "figure-images" }, chart),
    createSummary([
      formatExperimentTitle(experiment),
      describeSpec(experiment.spec, Object.keys(experiment.vary)),
      t("runs.epochs", { count: experiment.epochs }),
      ...criteria,
      t("reports.figure.medians"),
    ]),
    createTable(
      [t("reports.figure.variant"), t("reports.figure.success"), ...scoreNames.map(getScoreLabel)],
      rows,
    ),
  ];
}

/** Return an element that has `aria-busy` until the figure at `path` is drawn. @param {string} path */
export function createFigureBody(path) {
  const body = h("div", { class: "figure-body", "aria-busy": "true" });
  requestJson("GET", path)
    .then((figure) => (figure.kind === "run" ? renderRun(figure, path) : renderExperiment(figure)))
    .catch((error) => {
      if (!(error instanceof ApiError)) throw error;
      return [createSummary([error.message])];
    })
    .then((elements) => {
      body.append(...elements);
      body.removeAttribute("aria-busy");
    });
  return body;
}
