/** Fetches the trace and navigates through its stages. */

import { ApiError, requestJson } from "../core/api.js";
import { notationStore } from "../core/notation.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { fetchChain } from "./chain-request.js";
import { fetchLeastCertainPoint } from "./marker.js";
import { listChoices, listStages, selectsParameter } from "./stages.js";
import { MICROSCOPE_TAB, microscopeStore } from "./state.js";
import { TraceReader } from "./trace-reader.js";

/** @import { NetworkItem } from "../core/types.js" */
/** @import { Stage } from "./stages.js" */

const MAX_PARAMETERS = 100_000;
const MAX_LISTED_SAMPLES = 250;
const STAGE_DURATION_MS = 2200;
// A row of the chain holds many factors, so it defaults to few digits in either precision.
const CHAIN_DIGITS = 4;
/**
 * Significant digit options and their default, by precision.
 * @type {Record<string, [number[], number]>}
 */
export const DIGIT_OPTIONS = { float32: [[3, 4, 5, 6], 4], float64: [[3, 4, 6, 9, 10], 9] };

export const getPrecision = () => state.spec?.training.precision ?? "float32";

let latestRequestId = 0;

async function fetchTrace() {
  const { layout, status, playing, drawer } = state;
  const requestId = ++latestRequestId;
  /** @type {(trace: any, errorMessage?: string) => void} */
  const setTrace = (trace, errorMessage = "") => {
    // Keep the previous object if the trace is unchanged, to avoid re-rendering the formulas.
    const isUnchanged = JSON.stringify(trace) === JSON.stringify(microscopeStore.state.trace);
    if (requestId === latestRequestId)
      microscopeStore.update({
        trace: isUnchanged ? microscopeStore.state.trace : trace,
        errorMessage,
      });
  };
  if (!layout || drawer !== MICROSCOPE_TAB) return setTrace(null);
  if (playing || status?.state === "running") return setTrace(null, t("microscope.panel.running"));
  if (layout.parameters > MAX_PARAMETERS || layout.shapes.some((shape) => shape.length > 1))
    return setTrace(null, t("microscope.panel.too_large", { most: MAX_PARAMETERS }));
  const { point, subject } = microscopeStore.state;
  try {
    if (!point || point.sample >= layout.rows[/** @type {"train"} */ (point.part)]) {
      const defaultPoint = await fetchLeastCertainPoint();
      return requestId === latestRequestId && microscopeStore.update({ point: defaultPoint });
    }
    const tracesBatch = subject === "batch" && layout.experts === 1;
    const body = tracesBatch ? { batch: "next", listed: MAX_LISTED_SAMPLES } : point;
    setTrace(await requestJson("POST", `${session.path}/trace`, body));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    setTrace(null, error.reason);
  }
}

/** Derive `view`, clamping the selection to the current trace, whose network may have changed. */
function updateView() {
  const { trace, batchIndex, step, requestedChoice, digits } = microscopeStore.state;
  // A mixture of experts has no stages: responsibilities.js shows its trace.
  if (!trace || trace.mixture) return microscopeStore.update({ view: null, animating: false });
  const validBatchIndex = batchIndex < (trace.samples?.length ?? 1) ? batchIndex : 0;
  const reader = new TraceReader(trace, validBatchIndex);
  const traceStages = listStages(reader.depth);
  const clampedStep = Math.min(step, traceStages.length - 1);
  const stage = traceStages[clampedStep];
  const unit = requestedChoice.unit < reader.getWidth(stage.layer) ? requestedChoice.unit : 0;
  const availableChoices = listChoices(reader, stage, unit);
  const choice =
    availableChoices.find(
      ({ array, from }) => array === requestedChoice.array && from === requestedChoice.from,
    ) ?? availableChoices[0];
  const [choices, precisionDigits] = DIGIT_OPTIONS[getPrecision()];
  const defaultDigits = stage.phase === "chain" ? CHAIN_DIGITS : precisionDigits;
  const view = { reader, stage, choice, digits: choices.includes(digits) ? digits : defaultDigits };
  microscopeStore.update({
    view,
    batchIndex: validBatchIndex,
    step: clampedStep,
    highlightedSource: "",
  });
}

const getCurrentStages = () => listStages(microscopeStore.state.trace?.layers.length ?? 0);

/** @param {number} offset */
export function moveStage(offset) {
  const step = Math.max(
    Math.min(microscopeStore.state.step + offset, getCurrentStages().length - 1),
    0,
  );
  if (microscopeStore.state.trace) microscopeStore.update({ step, animating: false });
}

/** @param {Stage["phase"]} phase @param {number} [layer] Defaults to the phase's first stage. */
export function goToStage(phase, layer) {
  const step = getCurrentStages().findIndex(
    (stage) => stage.phase === phase && stage.layer === (layer ?? stage.layer),
  );
  if (step >= 0) microscopeStore.update({ step, animating: false });
}

/**
 * Select the adjacent unit or, in the update phase, the adjacent parameter.
 * @param {1 | -1} offset
 */
export function moveSelection(offset) {
  if (!microscopeStore.state.view) return;
  const { reader, stage, choice } = microscopeStore.state.view;
  const choices = listChoices(reader, stage, choice.unit);
  const index = choices.findIndex(
    ({ array, from }) => array === choice.array && from === choice.from,
  );
  const units = reader.getWidth(stage.layer);
  const adjacentChoices = listChoices(reader, stage, (choice.unit + offset + units) % units);
  microscopeStore.update({
    requestedChoice: choices[index + offset] ?? adjacentChoices.at(offset > 0 ? 0 : -1),
    animating: false,
  });
}

/**
 * Select a clicked unit or edge, keeping the current phase if it applies.
 * @param {NetworkItem} part
 */
function selectPart({ layer, unit, source }) {
  const currentStage = microscopeStore.state.view?.stage;
  if (!currentStage) return;
  const isEdge = source !== undefined;
  const array = !isEdge && selectsParameter(currentStage) ? "biases" : "weights";
  microscopeStore.update({ requestedChoice: { unit, array, from: source ?? 0 } });
  if (isEdge) goToStage(currentStage.phase === "chain" ? "chain" : "update", layer);
  else if (layer === 0) goToStage("input");
  else if (
    currentStage.phase === "input" ||
    (currentStage.phase === "error" && layer < currentStage.layer)
  )
    goToStage("forward", layer);
  else goToStage(currentStage.phase, layer);
}

const getLastAnimatedStep = () =>
  getCurrentStages().findLastIndex(({ phase }) => phase === "update");

export function toggleAnimation() {
  const { animating, step } = microscopeStore.state;
  const last = getLastAnimatedStep();
  microscopeStore.update({
    animating: !animating,
    step: animating ? step : step < last ? step + 1 : 0,
  });
}

export function startNavigation() {
  store.watch(["drawer", "status", "playing", "layout"], fetchTrace);
  microscopeStore.watch(["point", "subject"], fetchTrace);
  microscopeStore.watch(["trace", "batchIndex", "step", "requestedChoice", "digits"], updateView);
  notationStore.watch(["notation"], updateView);
  microscopeStore.watch(["view"], fetchChain);
  store.watch(
    ["selected"],
    () => state.selected && state.drawer === MICROSCOPE_TAB && selectPart(state.selected),
  );
  let timer = 0;
  microscopeStore.watch(["animating", "step"], () => {
    clearTimeout(timer);
    const { animating, step } = microscopeStore.state;
    const next = step < getLastAnimatedStep() ? { step: step + 1 } : { animating: false };
    if (animating) timer = setTimeout(() => microscopeStore.update(next), STAGE_DURATION_MS);
  });
}
