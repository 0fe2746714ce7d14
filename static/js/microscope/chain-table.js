/** The chain rule as a table: one column for each factor, and one row for each path. */

import { h } from "../core/dom.js";
import { t } from "../core/text.js";
import {
  createIdentifier,
  createMathElement,
  createOperator,
  formatNumber,
  renderNumber,
  renderPartialDerivative,
} from "./mathml.js";
import { microscopeStore } from "./state.js";
import { renderParameterSymbol } from "./trace-reader.js";

/** @import { MicroscopeView } from "./state.js" */
/** @import { Index, TraceReader } from "./trace-reader.js" */
/**
 * @typedef {{name: string, layer: number, unit: Index, source?: number | null}} Variable
 * @typedef {{of: Variable, by: Variable, value: number | null}} Factor
 * @typedef {{units: {layer: number, unit: number, shortcut: boolean}[], factors: Factor[],
 *   product: number | null}} ChainPath
 * @typedef {{gradient: number | null, delta: number | null, input: number | null,
 *   paths: ChainPath[], path_count: number, remainder: number | null}} Chain
 */

/** The variables of one layer, in the order in which the chain visits them. */
const VARIABLE_ORDER = ["error", "a", "z", "weighted", "weights", "biases"];
/** Summation indices, from the output layer downwards. */
const INDEX_LETTERS = "kjimpqrs";

/** @param {...(Node | string)} tokens */
const renderMath = (...tokens) => createMathElement("math", ...tokens);
/** @param {number | null} value @param {number} digits */
const renderValue = (value, digits) => renderMath(renderNumber(value ?? Number.NaN, digits));
/** @param {Factor} factor */
const getColumnKey = ({ of, by }) => [of.name, of.layer, by.name, by.layer].join();
/** @param {Variable} variable */
const getRank = ({ name, layer }) =>
  name === "loss" ? -Infinity : VARIABLE_ORDER.indexOf(name) - layer * VARIABLE_ORDER.length;

/**
 * Return one factor for each column. A unit index that differs between paths becomes a letter.
 * @param {ChainPath[]} paths
 * @param {number} depth
 */
function listColumns(paths, depth) {
  const factors = paths.flatMap((path) => path.factors);
  const nodes = paths.flatMap((path) => path.units);
  /** @type {(variable: Variable) => Variable} */
  const generalize = (variable) =>
    nodes.every(({ layer, unit }) => layer !== variable.layer || unit === variable.unit)
      ? variable
      : { ...variable, unit: INDEX_LETTERS[(depth - variable.layer) % INDEX_LETTERS.length] };
  return [...new Map(factors.map((factor) => [getColumnKey(factor), factor])).values()]
    .map((factor) => ({ ...factor, of: generalize(factor.of), by: generalize(factor.by) }))
    .sort((a, b) => getRank(a.of) - getRank(b.of) || getRank(a.by) - getRank(b.by));
}

/** @param {TraceReader} reader @param {Variable} variable */
function renderVariable(reader, { name, layer, unit, source }) {
  if (name === "loss") return createIdentifier("J");
  if (source === undefined) return reader.renderSymbol(name, layer, unit);
  return renderParameterSymbol(name, layer, source === null ? [unit] : [unit, source]);
}

/** @param {TraceReader} reader @param {number} layer @param {number} source */
const renderInput = (reader, layer, source) =>
  reader.renderSymbol(layer > 1 ? "a" : "x", layer - 1, source);

/**
 * Render what a factor evaluates to in symbols, such as f′(z) for ∂a/∂z.
 * @param {TraceReader} reader
 * @param {Factor} factor
 * @returns {Element[]}
 */
function renderClosedForm(reader, { of, by, value }) {
  const renderSymbol = (/** @type {string} */ name) => reader.renderSymbol(name, by.layer, by.unit);
  if (by.name === "error")
    return [...(reader.getClassWeight(by.layer)?.render(0) ?? []), renderSymbol("error")];
  if (of.name === "loss") return [createOperator("−", "prefix"), renderSymbol("delta")];
  if (by.name === "z") return [renderSymbol("derivative")];
  if (by.name === "weighted")
    return [renderSymbol("gamma"), createMathElement("mtext", "/"), renderSymbol("σ")];
  if (by.name === "weights") return [renderInput(reader, by.layer, Number(by.source))];
  if (by.name === "a" && ["z", "weighted"].includes(of.name))
    return [renderParameterSymbol("weights", of.layer, [of.unit, by.unit])];
  return [renderNumber(Number(value), 1)];
}

/** @param {ChainPath} path @param {number} index @param {Factor[]} columns @param {number} digits */
function renderPathRow(path, index, columns, digits) {
  const factors = new Map(path.factors.map((factor) => [getColumnKey(factor), factor]));
  const units = path.units.map(({ unit, shortcut }) => `${shortcut ? "↷" : ""}${unit + 1}`);
  const selectPath = () => microscopeStore.update({ pathIndex: index });
  const label = t("chain.table.path_label", { number: index + 1, units: units.join(", ") });
  return h(
    "tr",
    { "data-path": index, onpointerenter: selectPath },
    h(
      "th",
      { scope: "row" },
      h("button", { type: "button", "aria-label": label, onclick: selectPath }, String(index + 1)),
    ),
    ...columns.map((column) => {
      const factor = factors.get(getColumnKey(column));
      return h("td", { class: factor && "factor" }, factor && renderValue(factor.value, digits));
    }),
    h("td", { class: "product" }, renderValue(path.product, digits)),
  );
}

/** @param {Chain} chain @param {MicroscopeView} view */
export function renderChainTable(chain, { reader, choice, digits }) {
  const { paths, path_count: pathCount } = chain;
  const columns = listColumns(paths, reader.depth);
  const parameter = paths[0].factors[paths[0].factors.length - 1].by;
  const deltaName = reader.getLayer(choice.layer).weighted ? "weighted_delta" : "delta";
  /** @type {(label: (Node | string)[], value: number | null, name: string) => HTMLElement} */
  const renderTotalRow = (label, value, name) =>
    h(
      "tr",
      { class: name },
      h("th", { scope: "row", colspan: columns.length + 1 }, ...label),
      h("td", { class: "product" }, renderValue(value, digits)),
    );
  const formatPathCount = (/** @type {number} */ count) => formatNumber(count, 6);
  const identity = renderMath(
    renderPartialDerivative(createIdentifier("J"), renderVariable(reader, parameter)),
    createOperator("="),
    createOperator("−", "prefix"),
    reader.renderSymbol(deltaName, choice.layer, choice.unit),
    ...(choice.array === "weights" ? [renderInput(reader, choice.layer, choice.from)] : []),
  );
  const renderHeader = (/** @type {Factor} */ factor) =>
    h(
      "th",
      { scope: "col" },
      renderMath(
        renderPartialDerivative(
          renderVariable(reader, factor.of),
          renderVariable(reader, factor.by),
        ),
      ),
      h("span", {}, renderMath(...renderClosedForm(reader, factor))),
    );
  const remainderLabel = t("chain.table.remainder", {
    count: formatPathCount(pathCount - paths.length),
  });
  const sumLabel = t("chain.table.sum", { count: formatPathCount(pathCount) });
  return h(
    "table",
    { class: "chain" },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        h("th", { scope: "col" }, t("chain.table.path")),
        ...columns.map(renderHeader),
        h("th", { scope: "col" }, t("chain.table.product")),
      ),
    ),
    h(
      "tbody",
      {},
      ...paths.map((path, index) => renderPathRow(path, index, columns, digits)),
      pathCount > paths.length && renderTotalRow([remainderLabel], chain.remainder, "remainder"),
    ),
    h("tfoot", {}, renderTotalRow([sumLabel, identity], chain.gradient, "total")),
  );
}
