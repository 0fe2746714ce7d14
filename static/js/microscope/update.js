/** Formulas for the update of one parameter. */

import {
  constant,
  defineFunction,
  fraction,
  negate,
  power,
  product,
  sqrt,
  sum,
} from "./expression.js";
import {
  buildBatchMean,
  buildNormalizationGradient,
  collectLines,
  createLine,
} from "./formulas.js";

/** @import { Expression } from "./expression.js" */
/** @import { ParameterChoice, FormulaLine, TraceReader } from "./trace-reader.js" */

/**
 * @typedef {ReturnType<TraceReader["getParameter"]>} Parameter
 */

const [one, two] = [1, 2].map(constant);
const sign = defineFunction("sgn", Math.sign);

/** @param {TraceReader} reader @param {ParameterChoice} choice */
export const isCancelledBias = (reader, { array, layer }) =>
  array === "biases" && reader.cancelsBiases(layer);

/** @param {TraceReader} reader @param {ParameterChoice} choice */
function buildGradientLine(reader, { layer, unit, array, from }) {
  if (array === "gamma" || array === "beta")
    return buildNormalizationGradient(reader, layer, unit, array);
  const isWeight = array === "weights";
  const batchMean = buildBatchMean(reader, (n) =>
    product(n.getWeightedDelta(layer, unit), isWeight && n.getOutput(layer - 1, from)),
  );
  return createLine(
    reader.isBatch ? "gradient_batch" : isWeight ? "gradient_weight" : "gradient_bias",
    reader.getParameter(array, layer, unit, from).gradient,
    negate(product(isWeight && reader.getConnectionMask(layer, unit, from), batchMean)),
  );
}

/**
 * Return the optimizer's state update formulas, and its step before scaling by the learning rate.
 * @param {TraceReader} reader
 * @param {Parameter} parameter
 * @returns {[FormulaLine[], Expression]}
 */
function buildOptimizerStep(reader, parameter) {
  const { name, momentum, clock: stepCount } = reader.trace.optimizer;
  const p = parameter.getStageValue("push", "p");
  const m = reader.createScalar("m", momentum);
  /**
   * @type {(index: number, symbol: string, decay: Expression | undefined, increment: Expression) =>
   *   FormulaLine}
   */
  const buildStateLine = (index, symbol, decay, increment) =>
    createLine(
      symbol === "u" ? "velocity" : "squares",
      parameter.getStageValue(`memory${index}`, `${symbol}′`),
      sum(product(decay, parameter.getStageValue(`memory${index}_before`, symbol)), increment),
    );
  /** @type {(numerator: Expression, squares: Expression, epsilon: number) => Expression} */
  const divideByRoot = (numerator, squares, epsilon) =>
    fraction(numerator, sum(sqrt(squares), reader.createScalar("ε", epsilon)));
  /** @type {(average: FormulaLine, decay: number) => Expression} */
  const correctBias = (average, decay) =>
    fraction(
      average.result,
      sum(one, negate(power(constant(decay), reader.createScalar("t", stepCount)))),
    );
  const square = power(p, two);

  if (name === "adam") {
    const mean = buildStateLine(0, "u", constant(0.9), product(constant(0.1), p));
    const squares = buildStateLine(1, "q", constant(0.999), product(constant(0.001), square));
    return [
      [mean, squares],
      divideByRoot(correctBias(mean, 0.9), correctBias(squares, 0.999), 1e-8),
    ];
  }
  if (name === "rmsprop") {
    const squares = buildStateLine(0, "q", constant(0.99), product(constant(0.01), square));
    return [[squares], divideByRoot(p, squares.result, 1e-8)];
  }
  if (name === "adagrad") {
    const squares = buildStateLine(0, "q", undefined, square);
    return [[squares], divideByRoot(p, squares.result, 1e-10)];
  }
  const velocity = buildStateLine(0, "u", m, p);
  return [[velocity], name === "nesterov" ? sum(p, product(m, velocity.result)) : velocity.result];
}

/**
 * Return the sample, penalty and optimizer contributions to a batch update.
 * @param {Parameter} parameter
 * @param {(contribution: string) => string} getLabel
 */
export const getContributions = (parameter, getLabel) =>
  ["samples", "penalty", "optimizer"].map((contribution) =>
    parameter.getStageValue(contribution, "Δ", getLabel(contribution)),
  );

/**
 * @param {TraceReader} reader
 * @param {ParameterChoice} choice
 * @param {(contribution: string) => string} getContributionLabel
 */
export function buildUpdateLines(reader, choice, getContributionLabel) {
  const parameter = reader.getParameter(choice.array, choice.layer, choice.unit, choice.from);
  if (isCancelledBias(reader, choice)) return [createLine("cancelled_bias", parameter.gradient)];
  const rate = reader.getLearningRate();
  const descentStep = negate(product(rate, parameter.gradient));
  const result = createLine("result", parameter.after, sum(parameter.before, parameter.change));
  if (!reader.isBatch)
    return [
      buildGradientLine(reader, choice),
      createLine("change", parameter.change, descentStep),
      result,
    ];

  const { name, l1, l2 } = reader.trace.optimizer;
  const [samples, penalty, optimizer] = getContributions(parameter, getContributionLabel);
  const penaltyGradient =
    choice.array === "weights" &&
    l1 + l2 > 0 &&
    sum(
      l2 > 0 && product(reader.createScalar("λ_2", l2), parameter.before),
      l1 > 0 && product(reader.createScalar("λ_1", l1), sign(parameter.before)),
    );
  const [stateLines, step] = name === "sgd" ? [] : buildOptimizerStep(reader, parameter);
  const negativeGradient = parameter.getStageValue("push", "p");
  return collectLines(
    createLine("shares", parameter.change, sum(samples, penalty, optimizer)),
    result,
    buildGradientLine(reader, choice),
    createLine("share_samples", samples, descentStep),
    penaltyGradient && createLine("share_penalty", penalty, negate(product(rate, penaltyGradient))),
    step &&
      createLine(
        "push",
        negativeGradient,
        sum(negate(parameter.gradient), penaltyGradient && negate(penaltyGradient)),
      ),
    ...(stateLines ?? []),
    step &&
      createLine("share_optimizer", optimizer, product(rate, sum(step, negate(negativeGradient)))),
  );
}
