/** Compares the selected runs: surfaces, differing settings, scores and curves. */

import { findElement, findElements, h } from "../core/dom.js";
import { Store } from "../core/store.js";
import { formatCount, t } from "../core/text.js";
import { getClassColour } from "../drawing/palette.js";
import { Chart, escapeHtml } from "../drawing/plotly.js";
import { formatScore, getDataTitle, getScoreLabel, listDifferences } from "./labels.js";
import { fetchPreview, getSelectedRuns, runsStore } from "./state.js";
import { createRunThumbnail } from "./thumbnail.js";

/** @import { KeptRun, Preview } from "./state.js" */

const LETTERS = "ABCDEF";
// A second cue besides colour, for print and for colour-blind readers.
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];
const SCORE_NAMES = ["loss", "accuracy"].flatMap((score) =>
  ["train", "validation", "test"].map((split) => `${split}_${score}`),
);
const MAX_LEGEND_DIFFERENCES = 2;
const MAX_LEGEND_CHARACTERS = 48;

const comparisonStore = new Store({
  series: /** @type {{label: string, history: Preview["history"]}[]} */ ([]),
  split: "train",
  isLogarithmic: false,
});

/** Label each run by its name, or else by what distinguishes it. @param {KeptRun[]} runs */
function getSeriesLabels(runs) {
  const differences = listDifferences(runs);
  return runs.map((run, index) => {
    const settings = differences.map(({ label, values }) => `${label} ${values[index]}`);
    const fallback = `${getDataTitle(run)}, ${t("runs.epochs", { count: run.epoch })}`;
    const description = settings.length <= MAX_LEGEND_DIFFERENCES && settings.join(", ");
    const characters = [...(run.name || description || fallback)];
    const ellipsis = characters.length > MAX_LEGEND_CHARACTERS ? "…" : "";
    return `${LETTERS[index]}: ${characters.slice(0, MAX_LEGEND_CHARACTERS).join("")}${ellipsis}`;
  });
}

/** @param {HTMLElement} table @param {KeptRun[]} runs */
function renderTable(table, runs) {
  /** @type {(label: string, cells: string[]) => HTMLElement} */
  const createRow = (label, cells) =>
    h("tr", {}, h("th", { scope: "row" }, label), ...cells.map((cell) => h("td", {}, cell)));
  /** @type {(title: string, rows: HTMLElement[]) => HTMLElement} */
  const createGroup = (title, rows) =>
    h(
      "tbody",
      {},
      h("tr", {}, h("th", { scope: "rowgroup", colspan: runs.length + 1 }, title)),
      ...rows,
    );
  const headings = runs.map((run, index) =>
    h(
      "th",
      { scope: "col" },
      createRunThumbnail(run.id),
      h("b", { style: `border-color: var(--class-${index})` }, LETTERS[index]),
      ` ${run.name}`,
    ),
  );
  const settingRows = listDifferences(runs).map(({ label, values }) => createRow(label, values));
  if (runs.some((run) => run.edits))
    settingRows.push(
      createRow(
        t("runs.compare.edits"),
        runs.map((run) => formatCount(run.edits)),
      ),
    );
  const countRows = /** @type {const} */ (["epoch", "parameters"]).map((name) =>
    createRow(
      t(`runs.compare.${name}`),
      runs.map((run) => formatCount(run[name])),
    ),
  );
  const scoreRows = SCORE_NAMES.filter((name) =>
    runs.some((run) => run[/** @type {"test_loss"} */ (name)] != null),
  ).map((name) =>
    createRow(
      getScoreLabel(name),
      runs.map((run) => formatScore(run, name)),
    ),
  );
  const scoresKey = runs.some((run) => run.subset) ? "subset_scores" : "scores";
  table.replaceChildren(
    h("thead", {}, h("tr", {}, h("td"), ...headings)),
    createGroup(t(`runs.compare.${settingRows.length ? "differences" : "same"}`), settingRows),
    createGroup(t(`runs.compare.${scoresKey}`), [...countRows, ...scoreRows]),
  );
}

/** @param {string} score "loss" or "accuracy". */
function buildFigure(score) {
  const { series, split, isLogarithmic } = comparisonStore.state;
  const column = `${split}_${score}`;
  const axisTitles = { xaxis: t("page.epoch"), yaxis: getScoreLabel(column) };
  const traces = series.map(({ label, history }, index) => ({
    x: Array.from(history.epoch.values),
    y: Array.from(history[column].values),
    name: escapeHtml(label),
    mode: history.epoch.values.length > 1 ? "lines" : "markers",
    line: { color: getClassColour(index), dash: DASHES[index], width: 2 },
    hovertemplate: `${LETTERS[index]} %{y:${score === "loss" ? ".4~g" : ".1%"}}<extra></extra>`,
  }));
  const scale =
    score === "loss"
      ? { type: isLogarithmic ? "log" : "linear", rangemode: "tozero", tickformat: "~g" }
      : { tickformat: "~%" };
  return {
    traces,
    axisTitles,
    layout: {
      margin: { l: 56, r: 32, t: 8, b: 40 },
      hovermode: "x unified",
      showlegend: true,
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
      xaxis: { title: { text: axisTitles.xaxis }, showgrid: false },
      yaxis: { title: { text: axisTitles.yaxis }, ...scale },
    },
  };
}

/** @param {HTMLElement} panel */
function mountCharts(panel) {
  const [splitChips, logChip] = [findElements("[data-split]", panel), findElement(".log", panel)];
  for (const chip of splitChips)
    chip.onclick = () => comparisonStore.update({ split: chip.dataset.split });
  logChip.onclick = () =>
    comparisonStore.update({ isLogarithmic: !comparisonStore.state.isLogarithmic });
  const charts = findElements(".chart", panel).map(
    (element) => new Chart(element, () => buildFigure(element.dataset.score ?? "")),
  );
  comparisonStore.watch(["series", "split", "isLogarithmic"], () => {
    const { series, split, isLogarithmic } = comparisonStore.state;
    const hasValues = (/** @type {string} */ column) =>
      series.some(({ history }) => history[column].values.some(Number.isFinite));
    for (const chip of splitChips) {
      chip.ariaPressed = String(chip.dataset.split === split);
      chip.hidden = !hasValues(`${chip.dataset.split}_loss`) && chip.dataset.split !== split;
    }
    logChip.ariaPressed = String(isLogarithmic);
    for (const chart of charts) {
      chart.element.hidden = !hasValues(`${split}_${chart.element.dataset.score}`);
      chart.refresh();
    }
  });
}

/** @param {HTMLElement} panel */
export function mountComparison(panel) {
  mountCharts(panel);
  let renderCount = 0;
  runsStore.watch(["runs", "selectedIds"], async () => {
    const [runs, renderNumber] = [getSelectedRuns(), ++renderCount];
    findElement(".comparison-hint", panel).hidden = runs.length > 1;
    findElement(".comparison-body", panel).hidden = runs.length < 2;
    if (runs.length < 2) return;
    renderTable(findElement("table", panel), runs);
    const previews = await Promise.all(runs.map((run) => fetchPreview(run.id)));
    if (renderNumber !== renderCount) return;
    const labels = getSeriesLabels(runs);
    comparisonStore.update({
      series: previews.map(({ history }, index) => ({ label: labels[index], history })),
    });
  });
}
