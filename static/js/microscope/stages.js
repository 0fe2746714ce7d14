/** The ordered stages of one update, and the formulas for each stage. */

import { t } from "../core/text.js";
import {
  buildBackwardLines,
  buildErrorLine,
  buildForwardLines,
  buildInputLines,
  buildLossLines,
} from "./formulas.js";
import {
  buildBackwardMatrices,
  buildErrorMatrices,
  buildForwardMatrices,
  buildInputMatrices,
  buildUpdateMatrices,
} from "./matrices.js";
import { range } from "./trace-reader.js";
import { buildUpdateLines } from "./update.js";

/** @import { ParameterChoice, FormulaLine, TraceReader } from "./trace-reader.js" */

/**
 * @typedef {"input" | "forward" | "error" | "backward" | "update" | "chain"} Phase
 * @typedef {{phase: Phase, layer: number}} Stage
 */

/** Whether `stage` selects a parameter instead of a unit. @param {Stage} stage */
export const selectsParameter = ({ phase }) => phase === "update" || phase === "chain";

/** @param {number} depth @returns {Stage[]} */
export function listStages(depth) {
  const forwardLayers = range(depth + 1).slice(1);
  /** @type {(phase: Stage["phase"], layers: number[]) => Stage[]} */
  const createStages = (phase, layers) => layers.map((layer) => ({ phase, layer }));
  return [
    ...createStages("input", [0]),
    ...createStages("forward", forwardLayers),
    ...createStages("error", [depth]),
    ...createStages("backward", forwardLayers.toReversed()),
    ...createStages("update", forwardLayers.toReversed()),
    ...createStages("chain", forwardLayers.toReversed()),
  ];
}

/**
 * List the selectable items of `unit`: its parameters, or the unit itself.
 * @param {TraceReader} reader @param {Stage} stage @param {number} unit
 * @returns {ParameterChoice[]}
 */
export function listChoices(reader, stage, unit) {
  const { phase, layer } = stage;
  if (!selectsParameter(stage)) return [{ layer, unit, array: "", from: 0 }];
  const arrays =
    phase === "chain" ? ["weights", "biases"] : Object.keys(reader.getLayer(layer).update);
  return arrays.flatMap((array) => {
    const length = array === "weights" ? reader.getWidth(layer - 1) : 1;
    return range(length).map((from) => ({ layer, unit, array, from }));
  });
}

/** @param {string} contribution */
export const getContributionLabel = (contribution) => t(`microscope.share.${contribution}`);

/**
 * @param {TraceReader} reader
 * @param {Stage["phase"]} phase
 * @param {ParameterChoice} choice
 * @returns {FormulaLine[]}
 */
export function buildUnitLines(reader, phase, choice) {
  const { layer, unit } = choice;
  return {
    input: () => buildInputLines(reader, unit),
    forward: () => buildForwardLines(reader, layer, unit),
    error: () => [buildErrorLine(reader, unit), ...buildLossLines(reader)],
    backward: () => buildBackwardLines(reader, layer, unit),
    update: () => buildUpdateLines(reader, choice, getContributionLabel),
    chain: () => [],
  }[phase]();
}

/** @param {TraceReader} reader @param {Stage} stage @returns {FormulaLine[]} */
export function buildMatrixLines(reader, { phase, layer }) {
  return {
    input: () => buildInputMatrices(reader),
    forward: () => buildForwardMatrices(reader, layer),
    error: () => buildErrorMatrices(reader),
    backward: () => buildBackwardMatrices(reader, layer),
    update: () => buildUpdateMatrices(reader, layer, getContributionLabel),
    chain: () => [],
  }[phase]();
}
