/** Formula cards: the symbolic form, the numeric form and the result. */

import { h } from "../core/dom.js";
import { t } from "../core/text.js";
import { findRequiredDigits } from "./expression.js";
import { createOperator, formatNumber, splitAtOperators } from "./mathml.js";

/** @import { Quantity } from "./expression.js" */
/** @import { FormulaLine, Trace } from "./trace-reader.js" */

/**
 * @param {FormulaLine} line
 * @param {Record<string, string>} symbols Symbols of the selected notation.
 * @param {number} digits
 */
export function renderFormulaCard({ caption, result, formula }, symbols, digits) {
  const operandDigits =
    formula && !result.isMatrix ? findRequiredDigits(result, formula, digits) : digits;
  const inexact = !operandDigits && Number.isFinite(formula?.evaluate(digits));
  const resultTokens = result.render(digits);
  resultTokens[0].classList.add("answer");
  const conclusion = [createOperator(inexact ? "≈" : "="), ...resultTokens];
  const rows = formula
    ? [
        [createOperator("="), ...formula.render(0)],
        [createOperator("="), ...formula.render(operandDigits || digits + 2), ...conclusion],
      ]
    : [conclusion];
  return h(
    "figure",
    { class: "formula", "data-line": caption },
    h("figcaption", {}, t(`microscope.line.${caption}`, symbols)),
    h("div", { class: "left" }, ...splitAtOperators(result.render(0))),
    h(
      "div",
      { class: "right" },
      ...rows.map((tokens) => h("span", {}, ...splitAtOperators(tokens))),
    ),
    inexact && h("small", {}, t("microscope.panel.inexact")),
  );
}

/**
 * Render a waterfall chart of `contributions`, which sum to `change`.
 * @param {Quantity[]} contributions
 * @param {Quantity} change
 * @param {number} digits
 */
export function renderWaterfall(contributions, change, digits) {
  const ends = [0];
  for (const { value } of contributions) ends.push(ends[ends.length - 1] + value);
  const [low, span] = [Math.min(...ends), Math.max(...ends) - Math.min(...ends) || 1];
  const rows = ["samples", "penalty", "optimizer", "change"].map((name, index) => {
    const { value } = contributions[index] ?? change;
    const start = contributions[index] ? ends[index] : 0;
    const left = (Math.min(start, start + value) - low) / span;
    const style = `margin-left: ${left * 100}%; width: ${(Math.abs(value) / span) * 100}%`;
    return h(
      "div",
      { class: name },
      h("dt", {}, t(`microscope.share.${name}`)),
      h(
        "dd",
        {},
        h("span", {}, h("i", { style, class: value < 0 && "down" })),
        formatNumber(value, digits),
      ),
    );
  });
  return h("dl", { class: "waterfall" }, ...rows);
}

/** Format the loss before and after the update. @param {Trace} trace @param {number} digits */
export function formatLossChange({ loss, loss_after }, digits) {
  const [before, after] = [loss, loss_after].map((value) =>
    formatNumber(value ?? Number.NaN, digits),
  );
  return t("microscope.panel.loss_moves", { before, after });
}
