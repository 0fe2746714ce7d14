/** Gradient check dialog. Runs the check each time it opens. */

import { ApiError, requestJson } from "../core/api.js";
import { findElement, h, runWhileVisible } from "../core/dom.js";
import { getSymbols } from "../core/notation.js";
import { session } from "../core/session.js";
import { formatCount, t } from "../core/text.js";
import { drawTicks, PlotScale } from "../drawing/axes.js";
import { Canvas } from "../drawing/canvas.js";
import { addCanvasDownloadMenu } from "../drawing/chart-download.js";
import { getPalette } from "../drawing/palette.js";
import { renderFormulaCard } from "./cards.js";
import { constant, createQuantity, fraction, negate, product, sum } from "./expression.js";
import {
  attachScripts,
  createIdentifier,
  createMathElement,
  createOperator,
  formatNumber,
  parenthesize,
  renderPartialDerivative,
} from "./mathml.js";
import { renderParameterSymbol } from "./trace-reader.js";

/** @typedef {Record<string, any>} GradientCheckReport docs/backprop.md lists its fields. */

const DIGITS = 5;
const MARGIN = 44;

/** @param {string} key @param {Record<string, unknown>} [values] */
const getCheckText = (key, values) => t(`microscope.check.${key}`, values);
/** @param {number | null} value */
const formatValue = (value, digits = 4) => formatNumber(value ?? Number.NaN, digits);

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} side
 * @param {GradientCheckReport["entries"]} entries
 */
function drawComparisonPlot(context, side, { backprop, numeric, state }) {
  const { faint, accent, danger, negative } = getPalette();
  // Scale by the backprop gradients; numeric slopes at discontinuities are clamped to the edge.
  const axisLimit = Math.max(...backprop.map(Math.abs)) * 1.15 || 1;
  const box = { x: MARGIN, y: 4, width: side - MARGIN - 12, height: side - 24 };
  const scale = new PlotScale(box, [-axisLimit, axisLimit], [-axisLimit, axisLimit]);
  drawTicks(context, scale);
  context.strokeStyle = faint;
  context.strokeRect(box.x, box.y, box.width, box.height);
  context.beginPath();
  context.moveTo(scale.x(-axisLimit), scale.y(-axisLimit));
  context.lineTo(scale.x(axisLimit), scale.y(axisLimit));
  context.stroke();
  state.forEach((/** @type {string} */ entryState, /** @type {number} */ index) => {
    const height = Math.max(Math.min(numeric[index], axisLimit), -axisLimit);
    const [x, y] = [scale.x(backprop[index]), scale.y(height)];
    context.beginPath();
    if (entryState === "agrees") context.arc(x, y, 3, 0, 2 * Math.PI);
    else context.rect(x - 4, y - 4, 8, 8);
    context.globalAlpha = entryState === "agrees" ? 0.5 : 1;
    context.fillStyle =
      entryState === "agrees" ? accent : entryState === "kink" ? negative : danger;
    context.fill();
  });
}

/** @param {GradientCheckReport["entries"]} entries */
function buildComparisonFigure({ backprop, numeric }) {
  const { faint, accent } = getPalette();
  const range = [Math.min(...backprop), Math.max(...backprop)];
  const title = getCheckText("button");
  return {
    title,
    traces: [
      { x: range, y: range, name: "y = x", mode: "lines", line: { color: faint } },
      { x: backprop, y: numeric, name: "∂J/∂w", mode: "markers", marker: { color: accent } },
    ],
    layout: {},
    axisTitles: { xaxis: t("microscope.line.backprop"), yaxis: t("microscope.line.numeric") },
  };
}

/** @param {GradientCheckReport} report */
function renderLayerTable({ layers }) {
  const headers = ["layer", "checked", "kinks", "relative_error"].map((key) =>
    h("th", { scope: "col" }, getCheckText(key)),
  );
  const rows = layers.map(
    (/** @type {GradientCheckReport} */ { layer, checked, kinks, relative_error }) =>
      h(
        "tr",
        {},
        ...[...[layer, checked, kinks].map(formatCount), formatValue(relative_error, 2)].map(
          (cell) => h("td", {}, cell),
        ),
      ),
  );
  return h("table", {}, h("tr", {}, ...headers), ...rows);
}

/** @param {GradientCheckReport} entry */
function renderWorkedExample({ layer, array, index, step, loss_up, loss_down, numeric, backprop }) {
  const renderSymbol = () => renderParameterSymbol(array, layer, index);
  const createLossSymbol = (/** @type {string} */ sign) => () =>
    createMathElement(
      "mrow",
      createIdentifier("J"),
      ...parenthesize([renderSymbol(), createOperator(sign), createIdentifier("h")]),
    );
  const renderDerivative = () => renderPartialDerivative(createIdentifier("J"), renderSymbol());
  const formula = fraction(
    sum(
      createQuantity(createLossSymbol("+"), loss_up),
      negate(createQuantity(createLossSymbol("−"), loss_down)),
    ),
    product(
      constant(2),
      createQuantity(() => createIdentifier("h"), step),
    ),
  );
  const estimate = createQuantity(() => attachScripts(createIdentifier("g"), "h"), numeric);
  return h(
    "div",
    { class: "formulas" },
    renderFormulaCard({ caption: "numeric", result: estimate, formula }, {}, DIGITS),
    renderFormulaCard(
      { caption: "backprop", result: createQuantity(renderDerivative, backprop) },
      {},
      DIGITS,
    ),
  );
}

/** @param {GradientCheckReport} entry */
function explainKink({ cause, layer, array, index, slope_down, slope_up, numeric, backprop }) {
  const textValues = {
    sample: cause.sample + 1,
    unit: cause.unit + 1,
    layer: cause.layer,
    z: getSymbols().z,
    value: formatValue(cause.z),
  };
  const [down, up] = [formatValue(slope_down), formatValue(slope_up)];
  return h(
    "p",
    {},
    createMathElement("math", renderParameterSymbol(array, layer, index)),
    " — ",
    getCheckText(`kink_${cause.kind.replace("leaky_", "")}`, textValues),
    " ",
    getCheckText("kink_slopes", {
      down,
      up,
      numeric: formatValue(numeric),
      backprop: formatValue(backprop),
    }),
  );
}

/** @param {HTMLElement} dialog */
export default function mount(dialog) {
  /** @type {GradientCheckReport | null} */
  let report = null;
  const canvas = findElement("canvas", dialog, HTMLCanvasElement);
  addCanvasDownloadMenu(
    canvas,
    () => report && buildComparisonFigure(report.entries),
    "gradient_check",
  );
  const plot = new Canvas(canvas, (context, width) => {
    if (report) drawComparisonPlot(context, width, report.entries);
  });
  const [verdict, resultsElement] = [
    findElement(".verdict", dialog),
    findElement(".report", dialog),
  ];

  /** @param {string} text @param {string} kind */
  function showVerdict(text, kind) {
    verdict.textContent = text;
    verdict.dataset.verdict = kind;
    resultsElement.hidden = !["agrees", "kink", "differs"].includes(kind);
  }

  async function runCheck() {
    showVerdict(getCheckText("working"), "working");
    try {
      report = /** @type {GradientCheckReport} */ (
        await requestJson("POST", `${session.path}/gradient-check`)
      );
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      return showVerdict(error.reason, "refused");
    }
    showVerdict(report.message, report.verdict);
    const method = getCheckText("method", {
      samples: report.samples.length,
      parameters: report.parameters,
    });
    findElement(".by-layer", dialog).replaceChildren(
      renderLayerTable(report),
      h("small", {}, method),
    );
    const [kink] = report.explained_kinks;
    findElement(".explanation", dialog).replaceChildren(
      ...(kink ? [h("h3", {}, getCheckText("kink_title")), explainKink(kink)] : []),
      h("h3", {}, getCheckText("example")),
      renderWorkedExample(report.example),
    );
    plot.refresh();
  }

  runWhileVisible(dialog, () => void runCheck());
}
