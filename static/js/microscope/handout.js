/** Printable worked example of one update. */

import { findElement, h } from "../core/dom.js";
import { getOptionLabel, t } from "../core/text.js";
import { DiagramGeometry } from "../playground/geometry.js";
import { formatLossChange, renderFormulaCard } from "./cards.js";
import { buildErrorLine, buildLossLines } from "./formulas.js";
import { DiagramLabels } from "./labels.js";
import { formatNumber } from "./mathml.js";
import { buildInitialMatrices } from "./matrices.js";
import { buildMatrixLines, buildUnitLines, listChoices, listStages } from "./stages.js";
import { range } from "./trace-reader.js";

/** @import { FormulaLine, TraceReader } from "./trace-reader.js" */
/** @import { MicroscopeView } from "./state.js" */
/** @import { Stage } from "./stages.js" */

const MAX_EXPANDED_PARAMETERS = 30;
const MAX_LABELLED_EDGES = 12;
const [WIDTH, PIXEL_RATIO] = [680, 3];

/**
 * Render the network with its activations and, for few edges, its weights.
 * @param {TraceReader} reader
 * @param {HTMLElement} container
 */
function renderDiagram(reader, container) {
  const { sizes } = reader;
  const height = Math.min(Math.max(...sizes) * 72, 260);
  const canvas = h("canvas", { width: WIDTH * PIXEL_RATIO, height: height * PIXEL_RATIO });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(PIXEL_RATIO, PIXEL_RATIO);
  const geometry = new DiagramGeometry(sizes, {
    x: 6,
    y: 6,
    width: WIDTH - 12,
    height: height - 6,
  });
  const labels = new DiagramLabels(context, geometry, reader, container);
  const visibleUnits = sizes.map((size, layer) =>
    geometry.isWide(layer) ? [0, size - 1] : range(size),
  );
  const edges = visibleUnits.flatMap((units, layer) =>
    units.flatMap((unit) =>
      (visibleUnits[layer - 1] ?? []).map((source) => ({ layer, unit, source })),
    ),
  );
  context.strokeStyle = labels.theme.faint;
  for (const { layer, unit, source } of edges) {
    geometry.traceEdge(context, layer, unit, source);
    context.stroke();
  }
  visibleUnits.forEach((units, layer) => {
    for (const unit of units)
      labels.drawUnitLabel(
        { layer, unit },
        labels.formatUnitValue("a", layer, unit),
        labels.theme.forward,
        {
          strong: true,
        },
      );
  });
  for (const edge of edges.length <= MAX_LABELLED_EDGES ? edges : []) {
    const { value } = reader.getWeight(edge.layer, edge.unit, edge.source);
    labels.drawEdgeLabel(edge, formatNumber(value, 3), labels.theme.text);
  }
  return canvas;
}

/**
 * @param {TraceReader} reader
 * @param {Stage} stage
 * @param {boolean} isExpanded
 * @returns {FormulaLine[]}
 */
function buildStageLines(reader, stage, isExpanded) {
  const units = isExpanded ? range(reader.getWidth(stage.layer)) : [0];
  if (stage.phase === "input") return buildMatrixLines(reader, stage);
  if (stage.phase === "error" && isExpanded)
    return [...units.map((unit) => buildErrorLine(reader, unit)), ...buildLossLines(reader)];
  if (stage.phase === "error") return buildMatrixLines(reader, stage);
  const choices = units.flatMap((unit) => listChoices(reader, stage, unit));
  const lines = (isExpanded ? choices : choices.slice(0, 1)).flatMap((choice) =>
    buildUnitLines(reader, stage.phase, choice),
  );
  return isExpanded ? lines : [...lines, ...buildMatrixLines(reader, stage)];
}

/** @param {MicroscopeView} view */
export function printHandout({ reader, digits }) {
  const { trace, sizes } = reader;
  const container = findElement("#handout");
  const parameterCount = sizes
    .slice(1)
    .reduce((count, size, previousLayer) => count + size * (sizes[previousLayer] + 1), 0);
  const isExpanded = parameterCount <= MAX_EXPANDED_PARAMETERS;
  /** @type {(title: string, lines: FormulaLine[]) => HTMLElement} */
  const renderSection = (title, lines) =>
    h(
      "section",
      {},
      h("h2", {}, title),
      h("div", {}, ...lines.map((line) => renderFormulaCard(line, reader.symbols, digits))),
    );
  const summary = t("microscope.handout.setting", {
    sizes: sizes.join("-"),
    activations: [
      ...new Set(
        range(reader.depth).map((index) => getOptionLabel(trace.layers[index].activation)),
      ),
    ].join(", "),
    updates: trace.updates,
    loss: t(`microscope.line.${trace.loss_function}`),
    symbol: reader.symbols.rate,
    rate: trace.rate,
  });
  container.replaceChildren(
    h("h1", {}, t("microscope.handout.title")),
    h("p", {}, summary),
    h(
      "small",
      {},
      t("microscope.handout.digits", { count: digits }),
      " ",
      !isExpanded && t("microscope.handout.abridged"),
    ),
    renderDiagram(reader, container),
    renderSection(t("microscope.handout.given"), buildInitialMatrices(reader)),
    ...listStages(reader.depth)
      .filter(({ phase }) => phase !== "chain")
      .map((stage) =>
        renderSection(
          t(`microscope.title.${stage.phase}`, stage),
          buildStageLines(reader, stage, isExpanded),
        ),
      ),
    h("p", { class: "outcome" }, formatLossChange(trace, digits)),
  );
  // Clear the handout on the next input event to restore normal printing. `afterprint` may fire
  // too early, because `print` does not always block until the preview is rendered.
  for (const eventType of ["pointerdown", "keydown"])
    addEventListener(eventType, () => container.replaceChildren(), { once: true, capture: true });
  print();
}
