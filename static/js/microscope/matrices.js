/** Per-layer formulas in vector and matrix form. */

import { defineFunction, negate, product, sum } from "./expression.js";
import {
  buildBatchMean,
  buildLossLines,
  collectLines,
  createLine,
  getIdentityDeltaCaption,
  isGradientBlocked,
} from "./formulas.js";
import { attachScripts, createMathElement, createOperator, parenthesize } from "./mathml.js";
import { range } from "./trace-reader.js";

/** @import { Expression, Quantity } from "./expression.js" */
/** @import { Index, TraceReader } from "./trace-reader.js" */

const MAX_MATRIX_SIZE = 10;
/** Scalar symbols, which are not rendered in bold. */
const SCALARS = ["f", "f′", "J", "n"];
const evaluateToNaN = () => Number.NaN;

/** Return the indices to render; null marks the elided range. @param {number} count */
function getVisibleIndices(count) {
  const first = range(Math.min(count, MAX_MATRIX_SIZE));
  return count > MAX_MATRIX_SIZE ? [...first.slice(0, -2), null, count - 1] : first;
}

/**
 * @param {number} rows
 * @param {number} columns
 * @param {(row: Index, column: Index) => Quantity} getEntry
 * @param {string} [superscript] Superscript, such as the transpose sign.
 * @returns {Quantity}
 */
function createMatrix(rows, columns, getEntry, superscript) {
  function renderSymbol() {
    const [term] = getEntry("", "").render(0);
    for (const name of term.querySelectorAll(".variable")) {
      if (!SCALARS.includes(name.textContent)) name.classList.replace("variable", "vector");
      if (columns > 1 && rows > 1)
        name.textContent = name.textContent.replace(/^[wr]$/, (character) =>
          character.toUpperCase(),
        );
    }
    return superscript
      ? attachScripts(createMathElement("mrow", ...parenthesize([term])), "", superscript)
      : term;
  }
  /** @type {(row: number | null, column: number | null, digits: number) => Element[]} */
  const renderCell = (row, column, digits) =>
    row === null || column === null
      ? [createMathElement("mtext", row === null ? "⋮" : "⋯")]
      : getEntry(row, column).render(digits);
  /** @param {number} digits */
  const renderTable = (digits) =>
    createMathElement(
      "mtable",
      ...getVisibleIndices(rows).map((row) =>
        createMathElement(
          "mtr",
          ...getVisibleIndices(columns).map((column) =>
            createMathElement("mtd", ...renderCell(row, column, digits)),
          ),
        ),
      ),
    );
  return {
    ...getEntry(0, 0),
    source: "",
    isMatrix: true,
    getPrecedence: () => Infinity,
    render: (digits) => [digits ? renderTable(digits) : renderSymbol()],
  };
}

/**
 * Build the Hadamard product of the truthy operands.
 * @param {...(Expression | false | undefined)} candidates
 * @returns {Expression}
 */
function multiplyElementwise(...candidates) {
  const operands = candidates.filter((operand) => !!operand);
  /** @type {(operand: Expression, digits: number) => Element[]} */
  const renderOperand = (operand, digits) =>
    operand.getPrecedence(digits) ? operand.render(digits) : parenthesize(operand.render(digits));
  if (operands.length === 1) return operands[0];
  return {
    evaluate: evaluateToNaN,
    getPrecedence: () => 0,
    render: (digits) =>
      operands.flatMap((operand, index) => [
        ...(index ? [createOperator("⊙")] : []),
        ...renderOperand(operand, digits),
      ]),
  };
}

/** @param {TraceReader} reader @param {number} layer */
function getLayerArrays(reader, layer) {
  const [units, inputCount] = [reader.getWidth(layer), layer ? reader.getWidth(layer - 1) : 0];
  const layerTrace = reader.getLayer(layer);
  /** @type {(getEntry: (unit: Index) => Quantity) => Quantity} */
  const createVector = (getEntry) => createMatrix(units, 1, getEntry);
  /**
   * @type {(getEntry: (unit: Index, from: Index) => Quantity | undefined, transposed?: boolean) =>
   *   Quantity}
   */
  const createWeightMatrix = (getEntry, transposed) => {
    const getDefinedEntry = /** @type {(unit: Index, from: Index) => Quantity} */ (getEntry);
    return transposed
      ? createMatrix(inputCount, units, (j, i) => getDefinedEntry(i, j), "⊤")
      : createMatrix(units, inputCount, getDefinedEntry);
  };
  return {
    layerTrace,
    createVector,
    createWeightMatrix,
    getVector: (/** @type {string} */ name) =>
      createVector((i) => reader.getUnitValue(name, layer, i)),
    getParameterVector: (/** @type {string} */ name) =>
      createVector((i) => reader.getParameter(name, layer, i).before),
    getOutputVector: () => createVector((i) => reader.getOutput(layer, i)),
    getWeightMatrix: (transposed = false) =>
      multiplyElementwise(
        layerTrace.dropconnect_mask &&
          createWeightMatrix((i, j) => reader.getConnectionMask(layer, i, j), transposed),
        createWeightMatrix((i, j) => reader.getWeight(layer, i, j), transposed),
      ),
  };
}

/** @param {TraceReader} reader */
export function buildInputMatrices(reader) {
  const { createVector, getOutputVector } = getLayerArrays(reader, 0);
  const x = createVector((j) => reader.getInput("inputs", j));
  return collectLines(
    createLine("input", x),
    reader.trace.input_mask &&
      createLine(
        "dropout",
        getOutputVector(),
        multiplyElementwise(
          createVector((j) => reader.getInput("input_mask", j)),
          x,
        ),
      ),
  );
}

/** @param {TraceReader} reader @param {number} layer */
export function buildForwardMatrices(reader, layer) {
  const { layerTrace, getVector, getParameterVector, getWeightMatrix } = getLayerArrays(
    reader,
    layer,
  );
  const weighted = sum(
    product(getWeightMatrix(), getLayerArrays(reader, layer - 1).getOutputVector()),
    getParameterVector("biases"),
  );
  const f = defineFunction(layerTrace.activation === "softmax" ? "softmax" : "f", evaluateToNaN);
  return collectLines(
    createLine(
      layerTrace.dropconnect_mask ? "sum_dropconnect" : "sum",
      getVector(layerTrace.weighted ? "weighted" : "z"),
      weighted,
    ),
    layerTrace.weighted &&
      createLine(reader.isBatch ? "normalize" : "normalize_running", getVector("normalized")),
    layerTrace.weighted &&
      createLine(
        "rescale",
        getVector("z"),
        sum(
          multiplyElementwise(getParameterVector("gamma"), getVector("normalized")),
          getParameterVector("beta"),
        ),
      ),
    createLine(
      layerTrace.shortcut ? "shortcut" : "activation",
      getVector("a"),
      sum(
        multiplyElementwise(
          layerTrace.dropout_mask && getVector("dropout_mask"),
          f(getVector("z")),
        ),
        layerTrace.shortcut > 0 &&
          getLayerArrays(reader, layer - layerTrace.shortcut).getOutputVector(),
      ),
    ),
  );
}

/** @param {TraceReader} reader */
export function buildErrorMatrices(reader) {
  const { createVector, getVector } = getLayerArrays(reader, reader.depth);
  const difference = sum(
    createVector((i) => reader.getTarget(i)),
    negate(getVector("a")),
  );
  return [createLine("error", getVector("error"), difference), ...buildLossLines(reader)];
}

/** @param {TraceReader} reader @param {number} layer */
function buildBackpropagatedErrors(reader, layer) {
  const errors = getLayerArrays(reader, layer).getVector("error");
  if (isGradientBlocked(reader, layer)) return createLine("cut_off", errors);
  const nextLayer = getLayerArrays(reader, layer + 1);
  const shortcuts = reader
    .getShortcutTargets(layer)
    .map((end) => getLayerArrays(reader, end).getVector("error"));
  const deltas = nextLayer.createVector((k) => reader.getWeightedDelta(layer + 1, k));
  return createLine(
    shortcuts.length ? "blame_shortcut" : "blame",
    errors,
    sum(product(nextLayer.getWeightMatrix(true), deltas), ...shortcuts),
  );
}

/** @param {TraceReader} reader @param {number} layer */
export function buildBackwardMatrices(reader, layer) {
  const { layerTrace, getVector } = getLayerArrays(reader, layer);
  const identityCaption = getIdentityDeltaCaption(reader, layer);
  const classWeight = reader.getClassWeight(layer);
  if (identityCaption)
    return [
      createLine(identityCaption, getVector("delta"), product(classWeight, getVector("error"))),
    ];
  if (layerTrace.activation === "softmax") {
    const row = createMatrix(
      1,
      reader.getWidth(layer),
      (_, k) => reader.getUnitValue("a", layer, k),
      "⊤",
    );
    const inner = sum(getVector("error"), negate(product(row, getVector("error"))));
    return [
      createLine(
        "delta_softmax",
        getVector("delta"),
        multiplyElementwise(product(classWeight, getVector("a")), inner),
      ),
    ];
  }
  return collectLines(
    layer < reader.depth && buildBackpropagatedErrors(reader, layer),
    createLine(
      layerTrace.dropout_mask ? "delta_dropout" : "delta",
      getVector("delta"),
      multiplyElementwise(
        product(classWeight, getVector("derivative")),
        layerTrace.dropout_mask && getVector("dropout_mask"),
        getVector("error"),
      ),
    ),
    layerTrace.weighted &&
      createLine(reader.isBatch ? "unnormalize_batch" : "unnormalize", getVector("weighted_delta")),
  );
}

/**
 * @param {TraceReader} reader
 * @param {number} layer
 * @param {(contribution: string) => string} getContributionLabel
 */
export function buildUpdateMatrices(reader, layer, getContributionLabel) {
  const { layerTrace, createWeightMatrix, createVector } = getLayerArrays(reader, layer);
  /** @type {(select: (weight: ReturnType<TraceReader["getParameter"]>) => Quantity) => Quantity} */
  const mapWeights = (select) =>
    createWeightMatrix((i, j) => select(reader.getParameter("weights", layer, i, j)));
  const change = mapWeights((weight) => weight.change);
  /** @param {TraceReader} n */
  const buildOuterProduct = (n) =>
    product(
      createVector((i) => n.getWeightedDelta(layer, i)),
      createMatrix(1, reader.getWidth(layer - 1), (_, j) => n.getOutput(layer - 1, j), "⊤"),
    );
  const result = createLine(
    "result",
    mapWeights((weight) => weight.after),
    sum(
      mapWeights((weight) => weight.before),
      change,
    ),
  );
  const biases = createVector((i) => reader.getParameter("biases", layer, i).change);
  if (!reader.isBatch) {
    const deltas = createVector((i) => reader.getWeightedDelta(layer, i));
    return [
      createLine("change", change, product(reader.getLearningRate(), buildOuterProduct(reader))),
      createLine("change_biases", biases, product(reader.getLearningRate(), deltas)),
      result,
    ];
  }
  const contributions = ["samples", "penalty", "optimizer"].map((contribution) =>
    mapWeights((weight) =>
      weight.getStageValue(contribution, "Δ", getContributionLabel(contribution)),
    ),
  );
  const mask =
    layerTrace.dropconnect_mask &&
    createWeightMatrix((i, j) => reader.getConnectionMask(layer, i, j));
  const average = multiplyElementwise(
    mask,
    product(reader.getLearningRate(), buildBatchMean(reader, buildOuterProduct, 0)),
  );
  return [
    createLine("shares", change, sum(...contributions)),
    createLine("share_samples", contributions[0], average),
    reader.cancelsBiases(layer)
      ? createLine(
          "cancelled_bias",
          createVector((i) => reader.getParameter("biases", layer, i).gradient),
        )
      : createLine("change_biases", biases),
    result,
  ];
}

/**
 * Return the initial weights, biases and targets of a worked example.
 * @param {TraceReader} reader
 */
export function buildInitialMatrices(reader) {
  const layers = range(reader.depth + 1).slice(1);
  return [
    ...layers.flatMap((layer) => {
      const { createWeightMatrix, getParameterVector } = getLayerArrays(reader, layer);
      return [
        createLine(
          "weights",
          createWeightMatrix((i, j) => reader.getWeight(layer, i, j)),
        ),
        createLine("biases", getParameterVector("biases")),
      ];
    }),
    createLine(
      "target",
      getLayerArrays(reader, reader.depth).createVector((i) => reader.getTarget(i)),
    ),
  ];
}
