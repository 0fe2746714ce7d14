/** Plotly figures of a regression's predictions: by row or date, and against the true values. */

import { state } from "../core/store.js";
import { getDataLabel, t } from "../core/text.js";
import { getPalette } from "../drawing/palette.js";
import { escapeHtml } from "../drawing/plotly.js";

const DATE_TICK_COUNT = 5;
export const LEGEND = { orientation: "h", x: 0, y: 1, yanchor: "bottom", bgcolor: "transparent" };

/** Return each split of the view `metrics` that has rows, with its label and style. @param {any} view */
export function getSplits(view) {
  const { ink, accent, classes } = getPalette();
  return [
    { split: view.train, name: t("page.train"), color: ink, symbol: "circle" },
    {
      split: view.validation,
      name: t("scores.validation"),
      color: classes[2],
      symbol: "diamond-open",
    },
    { split: view.test, name: t("page.test"), color: accent, symbol: "circle-open" },
  ].filter(({ split }) => split);
}

const buildTitle = (/** @type {string} */ text) => ({
  title: { text: escapeHtml(text), standoff: 4 },
  automargin: true,
});

/** @param {any} view @param {number} output */
export function buildRowFigure(view, output) {
  const { faint, muted } = getPalette();
  const splits = getSplits(view);
  const rows = splits
    .flatMap(({ split }) =>
      Array.from(split.row_numbers.values, (number, index) => ({
        number,
        target: split.targets.values[index],
        label: split.row_labels ? escapeHtml(split.row_labels[index]) : String(number),
      })),
    )
    .sort((a, b) => a.number - b.number);
  const labels = new Map(rows.map(({ number, label }) => [number, label]));
  const mode = view.ordered ? "lines" : "markers";
  const hovertemplate = "%{text}: %{y:.5~g}";
  const targetTrace = {
    x: [...labels.keys()],
    y: rows.map((row) => row.target),
    text: [...labels.values()],
    name: t("scores.plot.target"),
    mode,
    line: { color: faint, width: 3 },
    marker: { color: faint, size: 7 },
    hovertemplate,
  };
  const traces = splits.flatMap(({ split, name, color, symbol }) => {
    const x = Array.from(split.row_numbers.values);
    const shared = { x, text: x.map((number) => labels.get(number)), mode, hovertemplate };
    const style = { line: { color, width: 1.5 }, marker: { color, symbol, size: 4 } };
    const predictedName = t("scores.plot.predicted", { name });
    return [
      { ...shared, ...style, y: Array.from(split.predictions.values), name: predictedName },
      {
        ...shared,
        ...style,
        y: Array.from(split.residuals.values),
        yaxis: "y2",
        showlegend: false,
      },
    ];
  });
  const ticks = rows.filter((_, index) => index % Math.ceil(rows.length / DATE_TICK_COUNT) === 0);
  return {
    traces: [targetTrace, ...traces],
    layout: {
      margin: { l: 54, r: 4, t: 20, b: 36 },
      showlegend: true,
      legend: LEGEND,
      xaxis: {
        ...buildTitle(view.row_label_name || t("scores.plot.row")),
        anchor: "y2",
        zeroline: false,
        ...(view.train.row_labels && {
          tickvals: ticks.map((row) => row.number),
          ticktext: ticks.map((row) => row.label),
        }),
      },
      yaxis: { ...buildTitle(getTargetName(output)), domain: [0.34, 1] },
      yaxis2: {
        ...buildTitle(t("scores.plot.error")),
        domain: [0, 0.28],
        nticks: 3,
        zerolinecolor: muted,
      },
    },
  };
}

/** @param {number} output */
const getTargetName = (output) => getDataLabel(state.layout?.target_names[output] ?? "");

/** @param {any} view @param {number} output */
export function buildAgreementFigure(view, output) {
  const traces = getSplits(view).map(({ split, name, color, symbol }) => ({
    x: Array.from(split.targets.values),
    y: Array.from(split.predictions.values),
    name,
    mode: "markers",
    marker: { color, symbol, size: 5, opacity: 0.7 },
    hovertemplate: "%{x:.5~g}, %{y:.5~g}<extra></extra>",
  }));
  const targets = traces.flatMap((trace) => trace.x);
  const [low, high] = [Math.min(...targets), Math.max(...targets)];
  const name = getTargetName(output);
  const line = { color: getPalette().muted, width: 1, dash: "dot" };
  return {
    traces,
    layout: {
      margin: { l: 54, r: 4, t: 20, b: 36 },
      showlegend: true,
      legend: LEGEND,
      xaxis: buildTitle(t("scores.plot.true", { name })),
      yaxis: buildTitle(t("scores.plot.predicted", { name })),
      shapes: [{ type: "line", x0: low, y0: low, x1: high, y1: high, line }],
    },
  };
}
