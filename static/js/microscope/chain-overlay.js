/** Draws the paths of the chain rule on the network diagram. */

import { getUnitCentre } from "./labels.js";
import { formatNumber } from "./mathml.js";

/** @import { Chain, ChainPath } from "./chain-table.js" */
/** @import { OverlayScene } from "./overlay.js" */

export const SHORTCUT_ARC_HEIGHT = 52;
const MIN_GRADIENT_LABEL_SPACING = 200;

/**
 * Return the edges of `path` in forward order, starting with the selected weight.
 * @param {OverlayScene} scene
 * @param {ChainPath} path
 */
function listEdges({ view: { choice } }, { units }) {
  const edges = units.map((node, index) => ({
    ...node,
    source: index ? units[index - 1].unit : choice.from,
    sourceLayer: index ? units[index - 1].layer : node.layer - 1,
  }));
  return choice.array === "weights" ? edges : edges.slice(1);
}

/** @param {OverlayScene} scene @param {ChainPath} path */
function strokePath(scene, path) {
  const { context, geometry } = scene;
  for (const { layer, unit, source, sourceLayer, shortcut } of listEdges(scene, path)) {
    if (shortcut) traceShortcut(scene, sourceLayer, layer, unit);
    else geometry.traceEdge(context, layer, unit, source);
    context.stroke();
  }
}

/**
 * Begin a canvas path along the shortcut of `unit`, and return its endpoints.
 * @param {OverlayScene} scene @param {number} fromLayer @param {number} toLayer @param {number} unit
 */
export function traceShortcut({ context, geometry }, fromLayer, toLayer, unit) {
  const [from, to] = [fromLayer, toLayer].map((layer) => getUnitCentre(geometry, layer, unit));
  context.beginPath();
  context.moveTo(from.x, from.y);
  context.quadraticCurveTo((from.x + to.x) / 2, from.y - SHORTCUT_ARC_HEIGHT, to.x, to.y);
  return [from, to];
}

/**
 * Draw all listed paths, and label the factors of the path at `pathIndex`.
 * @param {OverlayScene} scene
 * @param {Chain} chain
 * @param {number} pathIndex
 */
export function drawChain(scene, chain, pathIndex) {
  const { context, labels, theme, view } = scene;
  const { choice } = view;
  const selectedPath = chain.paths[pathIndex];
  Object.assign(context, { strokeStyle: theme.backward, lineWidth: 2, globalAlpha: 0.4 });
  for (const path of chain.paths) strokePath(scene, path);
  Object.assign(context, { strokeStyle: theme.highlight, lineWidth: 11, globalAlpha: 0.7 });
  strokePath(scene, selectedPath);
  Object.assign(context, { strokeStyle: theme.backward, lineWidth: 3.5, globalAlpha: 1 });
  strokePath(scene, selectedPath);

  if (choice.array === "weights") {
    const name = choice.layer > 1 ? view.reader.symbols.a : "x";
    const text = `${name} ${formatNumber(chain.input ?? Number.NaN, 3)}`;
    const part = { layer: choice.layer - 1, unit: choice.from };
    labels.drawUnitLabel(part, text, theme.forward, { strong: true });
  }
  for (const { of, by, value } of selectedPath.factors) {
    const [part, text] = [
      { layer: by.layer, unit: Number(by.unit) },
      formatNumber(value ?? Number.NaN, 3),
    ];
    if (by.name === "z")
      labels.drawUnitLabel(part, `${of.name === "loss" ? "−δ" : "f′"} ${text}`, theme.backward, {
        strong: true,
      });
  }
  const gradient = formatNumber(chain.gradient ?? Number.NaN, 3);
  const gradientLabel =
    scene.geometry.spacing < MIN_GRADIENT_LABEL_SPACING ? "w" : `∂J/∂w ${gradient}`;
  for (const { layer, unit, source, shortcut } of listEdges(scene, selectedPath)) {
    if (shortcut) continue;
    const [text, colour] =
      layer === choice.layer
        ? [gradientLabel, theme.change]
        : [`w ${formatNumber(view.reader.getWeight(layer, unit, source).value, 3)}`, theme.text];
    labels.drawEdgeLabel({ layer, unit, source }, text, colour, true);
  }
}
