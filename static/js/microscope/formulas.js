/** Per-unit formulas for the forward pass, the error and the backward pass. */

import { ACTIVATIONS, exp } from "./activations.js";
import {
  combineForms,
  constant,
  defineFunction,
  fraction,
  negate,
  omitNumericForm,
  power,
  product,
  series,
  sqrt,
  sum,
} from "./expression.js";
import { range } from "./trace-reader.js";

/** @import { Expression } from "./expression.js" */
/** @import { Index, FormulaLine, TraceReader } from "./trace-reader.js" */

const MAX_LISTED_INPUTS = 10;
const MAX_EXPANDED_SAMPLES = 64;
const [one, two] = [1, 2].map(constant);
const ln = defineFunction("ln", Math.log);

/** @param {...(FormulaLine | false | undefined)} candidates */
export const collectLines = (...candidates) => candidates.filter((candidate) => !!candidate);

/**
 * @param {string} caption
 * @param {FormulaLine["result"]} result
 * @param {Expression} [formula]
 * @returns {FormulaLine}
 */
export const createLine = (caption, result, formula) => ({ caption, result, formula });

/**
 * Average `term` over the batch, or apply it to a single sample. Batches larger than `maxSamples`
 * render in symbolic form only.
 * @param {TraceReader} reader
 * @param {(sampleReader: TraceReader) => Expression} term
 */
export function buildBatchMean(reader, term, maxSamples = MAX_EXPANDED_SAMPLES) {
  if (!reader.isBatch) return term(reader);
  const { batch_size: size, samples } = reader.trace;
  const isExpanded = size <= Math.min(samples.length, maxSamples);
  const total = series(
    "n",
    isExpanded ? size : 1,
    (batchIndex) => term(reader.selectSample(batchIndex)),
    0,
  );
  const mean = product(fraction(one, reader.createScalar("N", size)), total);
  return isExpanded ? mean : omitNumericForm(mean);
}

/** @param {TraceReader} reader @param {number} layer */
function getSlope(reader, layer) {
  const { slope } = reader.getLayer(layer);
  return slope === 1 ? undefined : reader.createScalar("s", slope);
}

/** @param {TraceReader} reader @param {number} layer @param {number} unit */
const buildStandardDeviation = (reader, layer, unit) =>
  sqrt(sum(reader.getStatistic("variance", layer, unit), reader.createScalar("ε", 1e-5)));

/** @param {TraceReader} reader @param {number} unit */
export function buildInputLines(reader, unit) {
  const listUnitsIfNarrow = (/** @type {number} */ layer) =>
    reader.getWidth(layer) <= MAX_LISTED_INPUTS && range(reader.getWidth(layer));
  const inputs = listUnitsIfNarrow(0) || [unit];
  const x = (/** @type {number} */ j) => reader.getInput("inputs", j);
  return [
    ...inputs.map((j) => createLine("input", x(j))),
    ...(listUnitsIfNarrow(reader.depth) || []).map((k) =>
      createLine("target", reader.getTarget(k)),
    ),
    ...(reader.trace.input_mask ? inputs : []).map((j) =>
      createLine(
        "dropout",
        reader.getOutput(0, j),
        product(reader.getInput("input_mask", j), x(j)),
      ),
    ),
  ];
}

/** @param {TraceReader} reader @param {number} layer @param {number} unit */
function buildNormalizationLines(reader, layer, unit) {
  const [mean, variance] = [
    reader.getStatistic("mean", layer, unit),
    reader.getStatistic("variance", layer, unit),
  ];
  const [gamma, beta] = ["gamma", "beta"].map(
    (name) => reader.getParameter(name, layer, unit).before,
  );
  const buildCentredValue = (/** @type {TraceReader} */ sampleReader) =>
    sum(sampleReader.getUnitValue("weighted", layer, unit), negate(mean));
  const normalized = reader.getUnitValue("normalized", layer, unit);
  const { isBatch } = reader;
  return collectLines(
    isBatch &&
      createLine(
        "batch_mean",
        mean,
        buildBatchMean(reader, (n) => n.getUnitValue("weighted", layer, unit)),
      ),
    isBatch &&
      createLine(
        "batch_variance",
        variance,
        buildBatchMean(reader, (n) => power(buildCentredValue(n), two)),
      ),
    createLine(
      isBatch ? "normalize" : "normalize_running",
      normalized,
      fraction(buildCentredValue(reader), buildStandardDeviation(reader, layer, unit)),
    ),
    createLine(
      "rescale",
      reader.getUnitValue("z", layer, unit),
      sum(product(gamma, normalized), beta),
    ),
  );
}

/** @param {TraceReader} reader @param {number} layer @param {number} unit */
function buildActivation(reader, layer, unit) {
  const z = (/** @type {Index} */ index) => reader.getUnitValue("z", layer, index);
  const name = reader.getLayer(layer).activation;
  if (name !== "softmax") return ACTIVATIONS[name]?.f(z(unit), getSlope(reader, layer));
  return fraction(
    exp(z(unit)),
    series("k", reader.getWidth(layer), (k) => exp(z(k))),
  );
}

/** @param {TraceReader} reader @param {number} layer @param {number} unit */
export function buildForwardLines(reader, layer, unit) {
  const layerTrace = reader.getLayer(layer);
  const getValue = (/** @type {string} */ name) => reader.getUnitValue(name, layer, unit);
  const weighted = sum(
    series("j", reader.getWidth(layer - 1), (j) =>
      product(
        reader.getConnectionMask(layer, unit, j),
        reader.getWeight(layer, unit, j),
        reader.getOutput(layer - 1, j),
      ),
    ),
    reader.getParameter("biases", layer, unit).before,
  );
  const outputCaption = layerTrace.shortcut
    ? layerTrace.dropout_mask
      ? "dropout_shortcut"
      : "shortcut"
    : "dropout";
  return collectLines(
    createLine(
      layerTrace.dropconnect_mask ? "sum_dropconnect" : "sum",
      getValue(layerTrace.weighted ? "weighted" : "z"),
      weighted,
    ),
    ...(layerTrace.weighted ? buildNormalizationLines(reader, layer, unit) : []),
    createLine(
      layerTrace.activation === "softmax" ? "softmax" : "activation",
      getValue(layerTrace.activated ? "activated" : "a"),
      buildActivation(reader, layer, unit),
    ),
    layerTrace.activated &&
      createLine(
        outputCaption,
        getValue("a"),
        sum(
          product(layerTrace.dropout_mask && getValue("dropout_mask"), getValue("activated")),
          layerTrace.shortcut > 0 && reader.getOutput(layer - layerTrace.shortcut, unit),
        ),
      ),
  );
}

/** @param {TraceReader} reader */
function buildLossFormula(reader) {
  const { depth } = reader;
  const sumOverOutputs = (/** @type {(k: Index) => Expression} */ term) =>
    series("k", reader.getWidth(depth), term);
  if (reader.trace.loss_function === "squared") {
    return product(
      fraction(one, two),
      sumOverOutputs((k) => power(reader.getUnitValue("error", depth, k), two)),
    );
  }
  /** The numeric form omits terms with a zero factor, because they may contain ln(0). */
  const buildTerms = (/** @type {Index} */ k, includeZeroTerms = true) => {
    const [y, a] = [reader.getTarget(k), reader.getOutput(depth, k)];
    const isBinary = reader.getLayer(depth).activation === "sigmoid";
    return [
      (includeZeroTerms || y.value !== 0) && product(y, ln(a)),
      isBinary &&
        (includeZeroTerms || y.value !== 1) &&
        product(sum(one, negate(y)), ln(sum(one, negate(a)))),
    ];
  };
  const nonzeroTerms = Array.from({ length: reader.getWidth(depth) }, (_, k) =>
    buildTerms(k, false),
  );
  return negate(
    combineForms(
      sumOverOutputs((k) => sum(...buildTerms(k))),
      sum(...nonzeroTerms.flat()),
    ),
  );
}

/** @param {TraceReader} reader @param {number} unit */
export function buildErrorLine(reader, unit) {
  const difference = sum(reader.getTarget(unit), negate(reader.getOutput(reader.depth, unit)));
  return createLine("error", reader.getUnitValue("error", reader.depth, unit), difference);
}

/** @param {TraceReader} reader */
export function buildLossLines(reader) {
  const { trace } = reader;
  return collectLines(
    createLine(
      trace.loss_function,
      reader.getLoss(),
      product(reader.getClassWeight(reader.depth), buildLossFormula(reader)),
    ),
    reader.isBatch &&
      createLine(
        "batch_loss",
        reader.createScalar("J", trace.loss),
        buildBatchMean(reader, (n) => n.getLoss()),
      ),
  );
}

/**
 * Whether `layer` gets no gradient because the output layer uses the perceptron rule.
 * @param {TraceReader} reader
 * @param {number} layer
 */
export const isGradientBlocked = (reader, layer) =>
  layer === reader.depth - 1 && reader.getLayer(reader.depth).activation === "step";

/** @param {TraceReader} reader @param {number} layer @param {number} unit */
function buildBackpropagatedError(reader, layer, unit) {
  const error = reader.getUnitValue("error", layer, unit);
  if (isGradientBlocked(reader, layer)) return createLine("cut_off", error);
  const nextLayer = layer + 1;
  const shortcuts = reader
    .getShortcutTargets(layer)
    .map((end) => reader.getUnitValue("error", end, unit));
  const weightedDeltas = series("k", reader.getWidth(nextLayer), (k) =>
    product(
      reader.getConnectionMask(nextLayer, k, unit),
      reader.getWeight(nextLayer, k, unit),
      reader.getWeightedDelta(nextLayer, k),
    ),
  );
  return createLine(
    shortcuts.length ? "blame_shortcut" : "blame",
    error,
    sum(weightedDeltas, ...shortcuts),
  );
}

/**
 * @param {TraceReader} reader
 * @param {number} layer
 * @param {number} unit
 * @param {"gamma" | "beta"} array
 */
export function buildNormalizationGradient(reader, layer, unit, array) {
  const term = (/** @type {TraceReader} */ n) =>
    product(
      n.getUnitValue("delta", layer, unit),
      array === "gamma" && n.getUnitValue("normalized", layer, unit),
    );
  return createLine(
    "gradient",
    reader.getParameter(array, layer, unit).gradient,
    negate(buildBatchMean(reader, term)),
  );
}

/** @param {TraceReader} reader @param {number} layer @param {number} unit */
function buildNormalizationBackwardLines(reader, layer, unit) {
  const [gamma, beta] = ["gamma", "beta"].map((name) => reader.getParameter(name, layer, unit));
  const { isBatch } = reader;
  const correctedDelta = sum(
    reader.getUnitValue("delta", layer, unit),
    isBatch && beta.gradient,
    isBatch && product(reader.getUnitValue("normalized", layer, unit), gamma.gradient),
  );
  return collectLines(
    isBatch && buildNormalizationGradient(reader, layer, unit, "beta"),
    isBatch && buildNormalizationGradient(reader, layer, unit, "gamma"),
    createLine(
      isBatch ? "unnormalize_batch" : "unnormalize",
      reader.getWeightedDelta(layer, unit),
      product(fraction(gamma.before, buildStandardDeviation(reader, layer, unit)), correctedDelta),
    ),
  );
}

/**
 * Return the caption key if the delta of `layer` equals its error, else undefined.
 * @param {TraceReader} reader
 * @param {number} layer
 */
export function getIdentityDeltaCaption(reader, layer) {
  if (layer < reader.depth) return undefined;
  if (reader.trace.loss_function === "cross_entropy") return "delta_cross_entropy";
  const { activation: activationName } = reader.getLayer(layer);
  return ["step", "linear"].includes(activationName) ? `delta_${activationName}` : undefined;
}

/** @param {TraceReader} reader @param {number} layer @param {number} unit */
export function buildBackwardLines(reader, layer, unit) {
  const layerTrace = reader.getLayer(layer);
  const getValue = (/** @type {string} */ name, /** @type {Index} */ index = unit) =>
    reader.getUnitValue(name, layer, index);
  const identityCaption = getIdentityDeltaCaption(reader, layer);
  const classWeight = reader.getClassWeight(layer);
  if (identityCaption)
    return [
      createLine(identityCaption, getValue("delta"), product(classWeight, getValue("error"))),
    ];
  if (layerTrace.activation === "softmax") {
    const weightedErrorSum = series("k", reader.getWidth(layer), (k) =>
      product(getValue("a", k), getValue("error", k)),
    );
    return [
      createLine(
        "delta_softmax",
        getValue("delta"),
        product(classWeight, getValue("a"), sum(getValue("error"), negate(weightedErrorSum))),
      ),
    ];
  }
  const activated = getValue(layerTrace.activated ? "activated" : "a");
  const slope = ACTIVATIONS[layerTrace.activation]?.derivative(
    getValue("z"),
    activated,
    getSlope(reader, layer),
  );
  return collectLines(
    layer < reader.depth && buildBackpropagatedError(reader, layer, unit),
    createLine("derivative", getValue("derivative"), slope),
    createLine(
      layerTrace.dropout_mask ? "delta_dropout" : "delta",
      getValue("delta"),
      product(
        classWeight,
        getValue("derivative"),
        layerTrace.dropout_mask && getValue("dropout_mask"),
        getValue("error"),
      ),
    ),
    ...(layerTrace.weighted ? buildNormalizationBackwardLines(reader, layer, unit) : []),
  );
}
