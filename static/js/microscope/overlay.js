/** Overlay on the network diagram: animated edge signals and unit values for the current stage. */

import { getPointerPosition } from "../core/dom.js";
import { state, store } from "../core/store.js";
import { Canvas } from "../drawing/canvas.js";
import { drawChain, SHORTCUT_ARC_HEIGHT, traceShortcut } from "./chain-overlay.js";
import { DiagramLabels } from "./labels.js";
import { formatNumber } from "./mathml.js";
import { microscopeStore } from "./state.js";
import { formatSourceId, getChoiceSourceId, range } from "./trace-reader.js";

/** @import { DiagramGeometry } from "../playground/geometry.js" */
/** @import { LabelTheme } from "./labels.js" */
/** @import { MicroscopeView } from "./state.js" */
/**
 * @typedef {{context: CanvasRenderingContext2D, geometry: DiagramGeometry, view: MicroscopeView,
 *   labels: DiagramLabels, theme: LabelTheme}} OverlayScene
 */
/** @typedef {{unit: number, from: number, size: number, selected: boolean}} EdgeSignal */

const ANIMATION_MS = 1100;
const MAX_LABELLED_EDGES = 8;
const SPACING_PER_LABEL = 45;
const MIN_LABEL_PITCH = 15;
const MIN_OPERAND_SPACING = 150;

/**
 * Return the layer whose incoming edges are active in this stage, or 0.
 * @param {MicroscopeView} view
 */
function getActiveLayer({ stage: { phase, layer }, reader }) {
  if (phase === "backward") return layer < reader.depth ? layer + 1 : 0;
  return phase === "error" ? 0 : layer;
}

/**
 * Return the signals on the edges into `layer`. `size` only sets the line width.
 * @param {OverlayScene} scene
 * @param {number} layer
 * @returns {EdgeSignal[]}
 */
function getEdgeSignals({ geometry, view: { reader, stage, choice } }, layer) {
  /** @type {(unit: number, from: number) => EdgeSignal} */
  function getSignal(unit, from) {
    const { before, change } = reader.getParameter("weights", layer, unit, from);
    if (stage.phase === "update") {
      const selected = choice.array === "weights" && unit === choice.unit && from === choice.from;
      return { unit, from, size: change.value, selected };
    }
    const isBackward = stage.phase === "backward";
    const input = isBackward
      ? reader.getWeightedDelta(layer, unit)
      : reader.getOutput(layer - 1, from);
    const size =
      before.value * input.value * (reader.getConnectionMask(layer, unit, from)?.value ?? 1);
    return { unit, from, size, selected: (isBackward ? from : unit) === choice.unit };
  }
  const [units, sources] = [range(geometry.sizes[layer]), range(geometry.sizes[layer - 1])];
  // Between wide layers, draw only the selected unit's edges to keep them legible.
  if (!geometry.hasMatrix(layer))
    return units.flatMap((unit) => sources.map((from) => getSignal(unit, from)));
  return stage.phase === "backward"
    ? units.map((unit) => getSignal(unit, choice.unit))
    : sources.map((from) => getSignal(choice.unit, from));
}

/** @param {OverlayScene} scene @param {{x: number, y: number}} position @param {number} radius */
function drawParticle({ context }, { x, y }, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fillStyle = context.strokeStyle;
  context.fill();
}

/**
 * @param {OverlayScene} scene
 * @param {number} layer
 * @param {EdgeSignal[]} signals
 * @param {number} progress
 */
function drawSignals(scene, layer, signals, progress) {
  const { context, geometry, theme } = scene;
  const { phase } = scene.view.stage;
  const maxMagnitude = Math.max(...signals.map(({ size }) => Math.abs(size) || 0)) || 1;
  const maxWidth = signals.length > 30 ? 2.5 : 4;
  context.strokeStyle =
    phase === "update" ? theme.change : phase === "backward" ? theme.backward : theme.forward;
  for (const { unit, from, size, selected } of signals) {
    const width = 0.8 + (maxWidth * Math.abs(size || 0)) / maxMagnitude;
    context.globalAlpha = selected ? 0.95 : 0.3;
    context.lineWidth = width * (phase === "update" ? 1 + Math.sin(progress * Math.PI) : 1);
    // Dash edges with a zero signal: a dropped connection or an inactive unit.
    context.setLineDash(size ? [] : [2, 4]);
    geometry.traceEdge(context, layer, unit, from);
    context.stroke();
    if (progress === 1 || phase === "update" || !size) continue;
    context.globalAlpha = selected ? 1 : 0.6;
    const fraction = phase === "backward" ? 1 - progress : progress;
    drawParticle(scene, geometry.getEdgePoint(layer, unit, from, fraction), 2 + width * 0.7);
  }
  context.setLineDash([]);
  context.globalAlpha = 1;
}

/**
 * Draw the selected unit's shortcuts in the direction of the current pass.
 * @param {OverlayScene} scene
 * @param {number} progress
 */
function drawShortcuts(scene, progress) {
  const { context, theme } = scene;
  const { reader, stage, choice } = scene.view;
  const shortcutLength = stage.phase === "forward" && reader.getLayer(stage.layer).shortcut;
  const isBackward = stage.phase === "backward";
  for (const layer of isBackward
    ? reader.getShortcutTargets(stage.layer)
    : shortcutLength
      ? [stage.layer - shortcutLength]
      : []) {
    const [from, to] = traceShortcut(scene, layer, stage.layer, choice.unit);
    Object.assign(context, {
      strokeStyle: isBackward ? theme.backward : theme.forward,
      lineWidth: 2,
    });
    context.setLineDash([7, 4]);
    context.stroke();
    context.setLineDash([]);
    const y = from.y - 2 * SHORTCUT_ARC_HEIGHT * progress * (1 - progress);
    if (progress < 1) drawParticle(scene, { x: from.x + (to.x - from.x) * progress, y }, 4);
  }
}

/**
 * Return the name of the value to show on the units of `layer`, or null.
 * @param {MicroscopeView} view
 * @param {number} layer
 */
function getDisplayedValueName(view, layer) {
  const { phase, layer: stageLayer } = view.stage;
  if (phase === "input" || phase === "forward") return layer <= stageLayer ? "a" : null;
  if (layer < stageLayer) return "a";
  if (phase === "error") return "error";
  return layer === getActiveLayer(view) && view.reader.getLayer(layer).weighted
    ? "weighted_delta"
    : "delta";
}

/**
 * Format the operands that prefix the label of `unit` in the stage's layer.
 * @param {OverlayScene} scene
 * @param {number} unit
 */
function formatOperands({ labels, geometry, view: { reader, stage } }, unit) {
  if (geometry.spacing < MIN_OPERAND_SPACING) return "";
  if (stage.phase === "forward") return `${labels.formatUnitValue("z", stage.layer, unit)} → `;
  if (stage.phase !== "error") return "";
  const target = `${reader.symbols.y} ${formatNumber(reader.getTarget(unit).value, 3)}`;
  return `${target},  ${labels.formatUnitValue("a", stage.layer, unit)} → `;
}

/**
 * Whether the source id `pattern`, which may contain `*` wildcards, matches `parts`.
 * @param {string} pattern
 * @param {...(string | number)} parts
 */
const matchesSource = (pattern, ...parts) =>
  pattern.split(":").every((segment, index) => segment === "*" || segment === String(parts[index]));

/**
 * @param {OverlayScene} scene
 * @param {boolean} hasArrived Whether the signals have reached the stage's layer.
 */
function drawUnits(scene, hasArrived) {
  const { geometry, labels, theme, view } = scene;
  const { stage, choice } = view;
  const { highlightedSource } = microscopeStore.state;
  geometry.sizes.forEach((size, layer) => {
    const active = layer === stage.layer;
    const name = getDisplayedValueName(view, layer);
    if (!name || (active && !hasArrived)) return;
    const isDense = geometry.isWide(layer) || geometry.pitch < MIN_LABEL_PITCH;
    for (const unit of range(size)) {
      const isSelectedSource =
        getChoiceSourceId(choice) === formatSourceId("edge", layer + 1, choice.unit, unit);
      const emphasized = isSelectedSource || (active && unit === choice.unit);
      if (isDense && !emphasized && highlightedSource !== formatSourceId("unit", layer, unit))
        continue;
      const prefix = active ? formatOperands(scene, unit) : "";
      const text = prefix + labels.formatUnitValue(name, layer, unit);
      // Shift a prefixed label to the right, where no labels are drawn yet.
      const labelStyle = { strong: emphasized, shift: prefix ? 38 : 0 };
      const box = labels.drawUnitLabel(
        { layer, unit },
        text,
        name === "a" ? theme.forward : theme.backward,
        labelStyle,
      );
      if (matchesSource(highlightedSource, "unit", layer, unit)) drawHighlight(scene, box);
    }
  });
}

/** @param {OverlayScene} scene @param {import("../core/types.js").Box} box */
function drawHighlight({ context, theme }, { x, y, width, height }) {
  context.beginPath();
  context.roundRect(x - 3, y - 3, width + 6, height + 6, height);
  Object.assign(context, { strokeStyle: theme.highlight, lineWidth: 4 });
  context.stroke();
}

/** @param {number} layer @param {EdgeSignal[]} signals */
function getHighlightedEdges(layer, signals) {
  const { highlightedSource } = microscopeStore.state;
  const [kind, , unit, from] = highlightedSource.split(":");
  if (kind !== "edge") return [];
  if (!highlightedSource.includes("*")) return [{ unit: Number(unit), from: Number(from) }];
  return signals.filter((signal) =>
    matchesSource(highlightedSource, "edge", layer, signal.unit, signal.from),
  );
}

/** List the edges of all layers that are not drawn as a matrix. @param {OverlayScene} scene */
const listEdges = ({ geometry }) =>
  geometry.sizes.flatMap((size, layer) =>
    range(layer && !geometry.hasMatrix(layer) ? size : 0).flatMap((unit) =>
      range(geometry.sizes[layer - 1]).map((source) => ({ layer, unit, source })),
    ),
  );

/** Redraw the edges over the dimmed diagram, so that a projector shows them. @param {OverlayScene} scene */
function drawEdges(scene) {
  const { context, geometry, theme } = scene;
  Object.assign(context, { strokeStyle: theme.faint, lineWidth: 1.2 });
  for (const { layer, unit, source } of listEdges(scene)) {
    geometry.traceEdge(context, layer, unit, source);
    context.stroke();
  }
}

/**
 * Label the edges of small layers with their weights, and in other layers the selected edges.
 * @param {OverlayScene} scene
 * @param {number} activeLayer
 * @param {EdgeSignal[]} signals
 */
function drawWeights(scene, activeLayer, signals) {
  const { geometry, labels, theme, view } = scene;
  const selectedEdges = signals
    .filter(({ selected }) => selected && !geometry.hasMatrix(activeLayer))
    .map(({ unit, from }) => ({ layer: activeLayer, unit, source: from }));
  // Labels are ambiguous where edges are close together.
  const maxEdgeCount = Math.min(geometry.spacing / SPACING_PER_LABEL, MAX_LABELLED_EDGES);
  const otherEdges = listEdges(scene).filter(
    ({ layer }) => geometry.sizes[layer] * geometry.sizes[layer - 1] <= maxEdgeCount,
  );
  for (const edge of [...selectedEdges, ...otherEdges]) {
    const { value } = view.reader.getWeight(edge.layer, edge.unit, edge.source);
    const colour = selectedEdges.includes(edge) ? theme.text : theme.muted;
    labels.drawEdgeLabel(edge, formatNumber(value, 3), colour);
  }
}

/** @param {OverlayScene} scene @param {number} progress Animation progress, from 0 to 1. */
function drawStage(scene, progress) {
  const { context, geometry, labels, theme, view } = scene;
  drawEdges(scene);
  if (view.stage.phase === "chain") {
    const { chain, pathIndex } = microscopeStore.state;
    if (chain?.view === view && typeof chain.result !== "string")
      drawChain(scene, chain.result, pathIndex);
    return;
  }
  const layer = getActiveLayer(view);
  const signals = layer ? getEdgeSignals(scene, layer) : [];
  drawSignals(scene, layer, signals, progress);
  drawShortcuts(scene, progress);
  const highlightedEdges = getHighlightedEdges(layer, signals);
  Object.assign(context, {
    strokeStyle: theme.highlight,
    lineWidth: highlightedEdges.length === 1 ? 6 : 3,
  });
  for (const { unit, from } of highlightedEdges) {
    geometry.traceEdge(context, layer, unit, from);
    context.stroke();
  }
  const updating = view.stage.phase === "update";
  drawUnits(scene, !layer || updating || progress > 0.85);
  if (updating) {
    const others =
      signals.length <= MAX_LABELLED_EDGES ? signals.filter(({ selected }) => !selected) : [];
    for (const { unit, from, size, selected } of [
      ...signals.filter((signal) => signal.selected),
      ...others,
    ])
      labels.drawEdgeLabel(
        { layer, unit, source: from },
        `Δw ${formatNumber(size, 3)}`,
        theme.change,
        selected,
      );
  } else if (highlightedEdges.length === 1) {
    const [{ unit, from }] = highlightedEdges;
    const weight = formatNumber(view.reader.getWeight(layer, unit, from).value, 3);
    labels.drawEdgeLabel({ layer, unit, source: from }, `w ${weight}`, theme.text);
  }
  drawWeights(scene, layer, updating ? [] : signals);
}

/** @param {HTMLCanvasElement} element */
export function mountOverlay(element) {
  const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
  let startTime = 0;
  /** @type {DiagramLabels | null} */
  let labels = null;
  const canvas = new Canvas(element, (context, width, height) => {
    const [{ view }, geometry] = [microscopeStore.state, state.diagram];
    labels = null;
    // The diagram can be a frame ahead of the trace.
    if (!view || !geometry || String(geometry.sizes) !== String(view.reader.sizes)) return;
    labels = new DiagramLabels(context, geometry, view.reader, element);
    Object.assign(context, { fillStyle: labels.theme.card, globalAlpha: 0.68 });
    context.fillRect(0, 0, width, height);
    context.globalAlpha = 1;
    const progress = reducedMotion.matches
      ? 1
      : Math.min((performance.now() - startTime) / ANIMATION_MS, 1);
    drawStage({ context, geometry, view, labels, theme: labels.theme }, progress);
    if (progress < 1) requestAnimationFrame(canvas.refresh);
  });
  // A label is wider than its unit, so capture clicks before they reach the edges under it.
  element.parentElement?.addEventListener(
    "click",
    (event) => {
      const part =
        event.target instanceof HTMLCanvasElement &&
        labels?.getPartAt(getPointerPosition(event, element));
      if (!part) return;
      event.stopPropagation();
      store.update({ selected: { ...part } });
    },
    true,
  );
  microscopeStore.watch(["step", "trace"], () => {
    startTime = performance.now();
  });
  microscopeStore.watch(["view", "highlightedSource", "chain", "pathIndex"], canvas.refresh);
  store.watch(["diagram"], canvas.refresh);
}
