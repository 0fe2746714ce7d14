/** The Metrics tab: confusion matrices, or plots of a regression's predictions. */

import "./mistakes.js";
import { findElement, findElements, h, setText } from "../core/dom.js";
import { state, store } from "../core/store.js";
import { formatDecimal, formatPercent, getDataLabel, t } from "../core/text.js";
import { getPalette } from "../drawing/palette.js";
import { Chart } from "../drawing/plotly.js";
import { drawConfusion } from "./confusion.js";
import { buildAgreementFigure, buildRowFigure, getSplits, LEGEND } from "./fit-figures.js";
import { getView, mountChipGroup, subscribeWhileOpen } from "./tab.js";

/** @param {HTMLElement} tab @param {any} view */
function renderClassificationMetrics(tab, view) {
  for (const figure of findElements(".classes [data-part]", tab)) {
    const split = view[String(figure.dataset.part)];
    figure.hidden = !split;
    if (!split) continue;
    drawConfusion(
      findElement("table", figure, HTMLTableElement),
      split.confusion,
      view.classes.map(getDataLabel),
    );
    const values = {
      wrong: Math.round(split.rows * (1 - split.accuracy)),
      rows: split.rows,
      accuracy: formatPercent(split.accuracy),
    };
    setText(findElement("small", figure), t("drawer.metrics.summary", values));
  }
}

/** @param {HTMLElement} tab @param {any} view */
function renderRegressionMetrics(tab, view) {
  for (const cell of findElements(".regression [data-part=validation]", tab))
    cell.hidden = !view.validation;
  for (const cell of findElements("[data-measure]", tab)) {
    const split = view[String(cell.dataset.part)];
    setText(cell, formatDecimal(split?.[String(cell.dataset.measure)]));
  }
}

/** @param {any} view */
function buildResidualFigure(view) {
  const { muted } = getPalette();
  const traces = getSplits(view).flatMap(({ split, name, color, symbol }) => {
    const y = Array.from(split.residuals.values);
    const scatterTrace = {
      x: Array.from(split.predictions.values),
      y,
      name,
      mode: "markers",
      marker: {
        color,
        size: 5,
        opacity: 0.6,
        symbol,
      },
      hovertemplate: "%{x:.4g}, %{y:+.3g}<extra></extra>",
    };
    const histogramTrace = {
      type: "histogram",
      y,
      xaxis: "x2",
      histnorm: "probability",
      nbinsy: 30,
      marker: { color, opacity: 0.35 },
      showlegend: false,
      hoverinfo: "skip",
    };
    return [scatterTrace, histogramTrace];
  });
  return {
    traces,
    layout: {
      margin: { l: 54, r: 4, t: 20, b: 36 },
      barmode: "overlay",
      showlegend: true,
      legend: LEGEND,
      xaxis: {
        title: { text: t("drawer.metrics.prediction"), standoff: 4 },
        domain: [0, 0.84],
        zeroline: false,
      },
      xaxis2: { domain: [0.86, 1], visible: false },
      yaxis: { title: { text: t("drawer.metrics.residual"), standoff: 4 }, zerolinecolor: muted },
    },
  };
}

/** @param {HTMLElement} tab */
export default function mount(tab) {
  const target = findElement("select", tab, HTMLSelectElement);
  const getPlotName = mountChipGroup(findElement(".choice.plot", tab), () => {
    const name = getPlotName();
    findElement(".of-residuals", tab).hidden = name !== "residuals";
    chart.refresh();
  });
  const chart = new Chart(findElement(".chart", tab), () => {
    const view = getView("metrics");
    if (!view || view.classes) return null;
    const name = getPlotName();
    if (name === "residuals") return buildResidualFigure(view);
    const buildFigure = name === "rows" ? buildRowFigure : buildAgreementFigure;
    const figure = buildFigure(view, Math.max(target.selectedIndex, 0));
    return { ...figure, title: state.layout?.table_name || t(`scores.plot.${name}.label`) };
  });
  store.watch(["layout"], () => {
    const [names, selectedIndex] = [state.layout?.target_names ?? [], target.selectedIndex];
    target.replaceChildren(...names.map((name) => h("option", {}, name)));
    target.selectedIndex = selectedIndex > 0 && selectedIndex < names.length ? selectedIndex : 0;
    target.hidden = names.length < 2;
  });
  const renderView = (/** @type {any} */ view) => {
    findElement(".classes", tab).hidden = !view.classes;
    findElement(".regression", tab).hidden = Boolean(view.classes);
    for (const note of findElements(".subset", tab)) note.hidden = !view.subset;
    (view.classes ? renderClassificationMetrics : renderRegressionMetrics)(tab, view);
    if (!view.classes) chart.refresh();
  };
  const updateSubscription = subscribeWhileOpen(tab, "metrics", renderView, () => ({
    output: Math.max(target.selectedIndex, 0),
  }));
  target.addEventListener("change", updateSubscription);
}
