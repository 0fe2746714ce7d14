/** Accessors that return trace values as quantities with a symbol and a diagram source id. */

import { formatLayerIndex, getSymbols } from "../core/notation.js";
import { createQuantity } from "./expression.js";
import {
  attachScripts,
  createIdentifier,
  createMathElement,
  parenthesize,
  renderPartialDerivative,
} from "./mathml.js";

/** @import { Expression, Quantity } from "./expression.js" */

/**
 * @typedef {Record<string, any>} Trace The reply of POST trace; docs/backprop.md lists its fields.
 * @typedef {number | string} Index A zero-based index, or a symbolic index such as "k".
 * @typedef {{caption: string, result: Quantity, formula?: Expression}} FormulaLine
 * @typedef {{layer: number, unit: number, array: string, from: number}} ParameterChoice A unit, and
 *   one of
 * its parameters: `from` is the source unit if `array` is "weights".
 */

/** Symbols common to both notations. */
const COMMON_SYMBOLS = {
  delta: "δ",
  error: "e",
  weighted: "h",
  weighted_delta: "ξ",
  normalized: "ĥ",
  dropout_mask: "r",
  weights: "w",
  biases: "b",
  gamma: "γ",
  beta: "β",
  mean: "μ",
};
const BACKWARD_VALUE_NAMES = ["delta", "error", "weighted_delta", "derivative"];
/** @type {Record<string, string>} */
const GRADIENT_PREFIXES = { weights: "weight", biases: "bias", gamma: "gamma", beta: "beta" };

/** @param {number} count */
export const range = (count) => [...Array(count).keys()];

/** @param {...Index} indices Rendered one-based, as in the lectures. */
function formatSubscript(...indices) {
  const labels = indices.map((index) => (typeof index === "number" ? `${index + 1}` : index));
  return labels.join(labels.some((index) => index.length > 1) ? "," : "");
}

/** @param {string} kind @param {...Index} indices */
export const formatSourceId = (kind, ...indices) =>
  [kind, ...indices.map((index) => (typeof index === "number" ? index : "*"))].join(":");

/** @param {ParameterChoice} choice */
export const getChoiceSourceId = ({ layer, unit, array, from }) =>
  array === "weights"
    ? formatSourceId("edge", layer, unit, from)
    : formatSourceId("unit", layer, unit);

/** @param {string} array @param {number} layer @param {Index[]} indices */
export const renderParameterSymbol = (array, layer, indices) =>
  attachScripts(
    createIdentifier(COMMON_SYMBOLS[/** @type {"weights"} */ (array)]),
    formatSubscript(...indices),
    formatLayerIndex(layer),
  );

export class TraceReader {
  /**
   * @param {Trace} trace
   * @param {Index} batchIndex Position of the selected sample in the batch.
   * @param {boolean} showsSampleIndex Whether symbols include the sample index, as in a batch sum.
   */
  constructor(trace, batchIndex = 0, showsSampleIndex = false) {
    this.trace = trace;
    this.batchIndex = batchIndex;
    this.showsSampleIndex = showsSampleIndex;
    this.isBatch = "batch_size" in trace;
    /** @type {number} */
    this.depth = trace.layers.length;
    /** @type {Record<string, string>} */
    this.symbols = { ...COMMON_SYMBOLS, ...getSymbols() };
  }

  /** @param {Index} batchIndex */
  selectSample(batchIndex) {
    return new TraceReader(this.trace, batchIndex, true);
  }

  /** @param {number} layer One-based. @returns {Record<string, any>} */
  getLayer(layer) {
    return this.trace.layers[layer - 1];
  }

  /** @param {number} layer 0 is the input layer. @returns {number} */
  getWidth(layer) {
    const values = layer ? this.getLayer(layer).a : this.trace.inputs;
    return (this.isBatch ? values[0] : values).length;
  }

  get sizes() {
    return range(this.depth + 1).map((layer) => this.getWidth(layer));
  }

  /** @param {any} values @param {Index} unit @returns {number | null} */
  #getSampleValue(values, unit) {
    return (this.isBatch ? values[this.batchIndex] : values)?.[unit];
  }

  /** @param {Element} symbol */
  #appendSampleIndex(symbol) {
    if (!this.showsSampleIndex) return symbol;
    const { batchIndex } = this;
    const name =
      typeof batchIndex === "number"
        ? createMathElement("mn", formatSubscript(batchIndex))
        : createIdentifier(batchIndex);
    return createMathElement("mrow", symbol, ...parenthesize([name]));
  }

  /** @param {string} name @param {number} layer @param {...Index} indices @returns {Element} */
  renderSymbol(name, layer, ...indices) {
    /** @type {(f: string) => Element} */
    const renderCall = (f) =>
      createMathElement(
        "mrow",
        createIdentifier(f),
        ...parenthesize([this.renderSymbol("z", layer, ...indices)]),
      );
    if (name === "activated") return renderCall("f");
    if (name === "derivative") return renderCall("f′");
    if (name === "variance") {
      return createMathElement(
        "msup",
        createMathElement("mrow", ...parenthesize([this.renderSymbol("σ", layer, ...indices)])),
        createMathElement("mn", "2"),
      );
    }
    return attachScripts(
      createIdentifier(this.symbols[name] ?? name),
      formatSubscript(...indices),
      layer ? formatLayerIndex(layer) : "",
    );
  }

  /**
   * Return the trace value `name` of a unit, such as "z".
   * @param {string} name
   * @param {number} layer
   * @param {Index} unit
   */
  getUnitValue(name, layer, unit) {
    return createQuantity(
      () => this.#appendSampleIndex(this.renderSymbol(name, layer, unit)),
      this.#getSampleValue(this.getLayer(layer)[name], unit),
      formatSourceId("unit", layer, unit),
      BACKWARD_VALUE_NAMES.includes(name) ? "back" : "forward",
    );
  }

  /** @param {"inputs" | "kept_inputs" | "input_mask"} name @param {Index} unit */
  getInput(name, unit) {
    const symbolName = { inputs: "x", kept_inputs: "x̃", input_mask: "r" }[name];
    const symbol = () => this.#appendSampleIndex(this.renderSymbol(symbolName, 0, unit));
    return createQuantity(
      symbol,
      this.#getSampleValue(this.trace[name], unit),
      formatSourceId("unit", 0, unit),
      "forward",
    );
  }

  /**
   * Return the value that `unit` passes to the next layer.
   * @param {number} layer
   * @param {Index} unit
   */
  getOutput(layer, unit) {
    if (layer) return this.getUnitValue("a", layer, unit);
    return this.getInput(this.trace.kept_inputs ? "kept_inputs" : "inputs", unit);
  }

  /**
   * Return the delta at the weighted sum, which precedes batch normalization.
   * @param {number} layer
   * @param {Index} unit
   */
  getWeightedDelta(layer, unit) {
    return this.getUnitValue(
      this.getLayer(layer).weighted ? "weighted_delta" : "delta",
      layer,
      unit,
    );
  }

  /** @param {Index} unit */
  getTarget(unit) {
    const value = this.#getSampleValue(this.trace.targets, unit);
    return createQuantity(
      () => this.renderSymbol("y", 0, unit),
      value,
      formatSourceId("unit", this.depth, unit),
    );
  }

  /** Return the loss of the selected sample. */
  getLoss() {
    if (!this.isBatch) return this.createScalar("J", this.trace.loss);
    const symbol = () =>
      this.selectSample(this.batchIndex).#appendSampleIndex(createIdentifier("J"));
    return createQuantity(symbol, this.trace.losses[this.batchIndex]);
  }

  /** @param {string} name @param {number | null} value */
  createScalar(name, value) {
    const [base, subscript] = name.split("_");
    return createQuantity(
      () => attachScripts(createIdentifier(this.symbols[base] ?? base), subscript),
      value,
    );
  }

  /** Return the selected sample's class weight if `layer` is the output and has one. @param {number} layer */
  getClassWeight(layer) {
    const weights = this.trace.class_weight;
    if (weights === undefined || layer < this.depth) return undefined;
    return this.createScalar("c", this.isBatch ? weights[this.batchIndex] : weights);
  }

  getLearningRate() {
    return this.createScalar("rate", this.trace.rate);
  }

  /** @param {"mean" | "variance"} name @param {number} layer @param {Index} unit */
  getStatistic(name, layer, unit) {
    const symbol = () => this.renderSymbol(name, layer, unit);
    return createQuantity(
      symbol,
      this.getLayer(layer)[name][unit],
      formatSourceId("unit", layer, unit),
    );
  }

  /**
   * Return the DropConnect mask entry, or undefined without a mask.
   * @param {number} layer
   * @param {Index} unit
   * @param {Index} from
   */
  getConnectionMask(layer, unit, from) {
    const mask = this.getLayer(layer).dropconnect_mask;
    if (!mask) return undefined;
    const symbol = () => this.renderSymbol("r", layer, unit, from);
    return createQuantity(symbol, mask[unit]?.[from], formatSourceId("edge", layer, unit, from));
  }

  /**
   * Return a parameter's value before and after the update, its gradient and its change.
   * @param {string} array
   * @param {number} layer
   * @param {Index} unit
   * @param {Index} from
   */
  getParameter(array, layer, unit, from = 0) {
    const indices = array === "weights" ? [unit, from] : [unit];
    const source = formatSourceId(array === "weights" ? "edge" : "unit", layer, ...indices);
    const renderOwnSymbol = () => renderParameterSymbol(array, layer, indices);
    /** @type {(values: any, symbol: () => Element, role?: string) => Quantity} */
    const selectQuantity = (values, symbol, role) =>
      createQuantity(
        symbol,
        indices.reduce((part, index) => part?.[index], values),
        source,
        role,
      );
    const stages = this.getLayer(layer).update[array];
    return {
      before: selectQuantity(stages.before, renderOwnSymbol),
      after: selectQuantity(stages.after, () =>
        createMathElement("mrow", renderOwnSymbol(), createMathElement("mtext", "′")),
      ),
      change: selectQuantity(
        stages.change,
        () => createMathElement("mrow", createIdentifier("Δ"), renderOwnSymbol()),
        "change",
      ),
      gradient: selectQuantity(this.getLayer(layer)[`${GRADIENT_PREFIXES[array]}_gradients`], () =>
        renderPartialDerivative(createIdentifier("J"), renderOwnSymbol()),
      ),
      /** @type {(stage: string, base: string, subscript?: string) => Quantity} */
      getStageValue: (stage, base, subscript) =>
        selectQuantity(
          stages[stage],
          () => attachScripts(createIdentifier(base), subscript),
          base === "Δ" ? "change" : "",
        ),
    };
  }

  /** @param {number} layer @param {Index} unit @param {Index} from */
  getWeight(layer, unit, from) {
    return this.getParameter("weights", layer, unit, from).before;
  }

  /** Whether the batch mean cancels the biases of `layer`. @param {number} layer */
  cancelsBiases(layer) {
    return this.isBatch && Boolean(this.getLayer(layer).normalized);
  }

  /** Return the layers whose shortcut starts at `layer`. @param {number} layer */
  getShortcutTargets(layer) {
    const layers = range(this.depth + 1);
    return layers.filter((end) => end > layer && end - this.getLayer(end).shortcut === layer);
  }
}
