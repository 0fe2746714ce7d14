/** Heatmaps of the error on each split over two varied fields. */

import { findElements, h } from "../core/dom.js";
import { formatDecimal, formatPercent, t } from "../core/text.js";
import { createDownloadMenu } from "../drawing/chart-download.js";
import { blendColours, getPalette } from "../drawing/palette.js";
import { escapeHtml } from "../drawing/plotly.js";
import { formatExperimentTitle, getFieldLabel, getValueLabel, getVariantLabel } from "./labels.js";
import { experimentStore, openRun } from "./state.js";

/** @import { ExperimentReport } from "./state.js" */

// Maximum shade that keeps the cell text legible.
const MAX_SHADE_PERCENT = 48;

/** @param {ExperimentReport} report */
export const getScoredSplits = ({ runs }) =>
  ["train", "validation", "test"].filter(
    (split) => split === "train" || runs.some((run) => run[`${split}_loss`] !== null),
  );

/**
 * Open the run of `group` with the median loss on `split`.
 * @param {number} group
 * @param {string} split
 */
function openMedianRun(group, split) {
  const runs = (experimentStore.state.report?.runs ?? [])
    .flatMap((run, index) => (run.group === group ? { index, loss: run[`${split}_loss`] } : []))
    .sort((a, b) => a.loss - b.loss);
  openRun(runs[(runs.length - 1) >> 1].index);
}

/** @param {ExperimentReport} report @param {string} split */
function renderTable({ vary }, split) {
  const [[rowPath, rows], [columnPath, columns]] = Object.entries(vary);
  const renderCell = (/** @type {number} */ group) =>
    h("td", {}, h("button", { type: "button", onclick: () => openMedianRun(group, split) }));
  return h(
    "table",
    {},
    h("caption"),
    h(
      "tr",
      {},
      h("th", { scope: "col", rowspan: 2 }, getFieldLabel(rowPath)),
      h("th", { scope: "colgroup", colspan: columns.length }, getFieldLabel(columnPath)),
    ),
    h(
      "tr",
      {},
      ...columns.map((value) => h("th", { scope: "col" }, getValueLabel(columnPath, value))),
    ),
    ...rows.map((value, row) =>
      h(
        "tr",
        {},
        h("th", { scope: "row" }, getValueLabel(rowPath, value)),
        ...columns.map((_, column) => renderCell(row * columns.length + column)),
      ),
    ),
  );
}

/**
 * Build a Plotly figure, for download, with the shades and labels of the tables in `element`.
 * @param {HTMLElement} element
 * @param {ExperimentReport} report
 */
function buildHeatmapFigure(element, report) {
  const [[rowPath, rows], [columnPath, columns]] = Object.entries(report.vary);
  const { neutral, accent } = getPalette();
  /** @type {(path: string, values: any[]) => object} */
  const buildAxis = (path, values) => ({
    title: { text: escapeHtml(getFieldLabel(path)) },
    tickvals: [...values.keys()],
    ticktext: values.map((value) => escapeHtml(getValueLabel(path, value))),
    showgrid: false,
    zeroline: false,
  });
  const tables = findElements("table", element);
  /** @type {Record<string, any>} */
  const layout = {
    grid: { rows: 1, columns: tables.length, xgap: 0.08 },
    yaxis: { ...buildAxis(rowPath, rows), autorange: "reversed" },
    annotations: [],
  };
  const traces = tables.map((table, index) => {
    const suffix = index ? index + 1 : "";
    const cells = findElements("tr:has(button)", table).map((row) => findElements("button", row));
    layout[`xaxis${suffix}`] = buildAxis(columnPath, columns);
    layout.annotations.push({
      text: table.querySelector("caption")?.textContent,
      xref: `x${suffix} domain`,
      yref: "paper",
      x: 0.5,
      y: 1,
      yanchor: "bottom",
      showarrow: false,
    });
    return {
      type: "heatmap",
      xaxis: `x${suffix}`,
      z: cells.map((row) =>
        row.map((cell) => Number.parseFloat(cell.style.getPropertyValue("--shade"))),
      ),
      text: cells.map((row) => row.map((cell) => cell.textContent)),
      texttemplate: "%{text}",
      zmin: 0,
      zmax: 100,
      colorscale: [0, 1].map((fraction) => [fraction, blendColours(neutral, accent, fraction)]),
      showscale: false,
      xgap: 3,
      ygap: 3,
    };
  });
  return { traces, layout, title: formatExperimentTitle(report) };
}

/**
 * @param {HTMLElement} element
 * @param {ExperimentReport} report
 * @param {"loss" | "accuracy"} metric
 */
export function renderHeatmaps(element, report, metric) {
  const splits = getScoredSplits(report);
  if (element.dataset.shows !== `${report.id} ${splits}`) {
    element.dataset.shows = `${report.id} ${splits}`;
    element.replaceChildren(
      ...splits.map((split) => renderTable(report, split)),
      createDownloadMenu(() => buildHeatmapFigure(element, report), "grid"),
    );
  }
  const errors = splits.map((split) =>
    report.groups.map((group) => {
      const { median } = group[`${split}_${metric}`];
      return median === null || metric === "loss" ? median : 1 - median;
    }),
  );
  // All tables use one colour scale, so that their errors are comparable.
  const scaleError = metric === "loss" ? (/** @type {number} */ x) => Math.log(x + 1e-6) : Number;
  const scaledErrors = errors.flat().flatMap((error) => (error === null ? [] : scaleError(error)));
  const [low, high] = [Math.min(...scaledErrors), Math.max(...scaledErrors)];
  findElements("table", element).forEach((tableElement, index) => {
    const minError = Math.min(...errors[index].filter((error) => error !== null));
    findElements("caption", tableElement)[0].textContent = t(
      `experiments.heat.${splits[index]}_${metric}`,
    );
    findElements("button", tableElement).forEach((button, groupIndex) => {
      const [error, group] = [errors[index][groupIndex], report.groups[groupIndex]];
      const shade =
        error === null ? 0 : ((scaleError(error) - low) / (high - low || 1)) * MAX_SHADE_PERCENT;
      const text = metric === "loss" ? formatDecimal(error) : formatPercent(error, 0);
      button.textContent = error === null && group.diverged ? "∞" : text;
      button.setAttribute("aria-label", `${getVariantLabel(group.values)}: ${button.textContent}`);
      button.style.setProperty("--shade", `${shade}%`);
      // Unfinished variants have trained for different numbers of epochs, so none is the best.
      // Selecting on the test error would make that error optimistic.
      const isBest =
        report.state === "done" && splits[index] === "validation" && error === minError;
      button.classList.toggle("minimum", isBest);
    });
  });
}
