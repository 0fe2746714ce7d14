/** Plots f and f′ of the selected unit, with its z marked. */

import { ApiError, requestJson } from "../core/api.js";
import { findElement } from "../core/dom.js";
import { session } from "../core/session.js";
import { t } from "../core/text.js";
import { drawTicks, PlotScale } from "../drawing/axes.js";
import { Canvas } from "../drawing/canvas.js";
import { getPalette } from "../drawing/palette.js";
import { formatNumber } from "./mathml.js";
import { microscopeStore } from "./state.js";

/** @typedef {Record<"z" | "activation" | "derivative", number[]>} ActivationCurve */

const [MIN_LIMIT, MAX_LIMIT] = [4, 2 ** 19];
const LEGEND_HEIGHT = 22;

/** Return the selected unit's values, or null if its stage or layer has no plot. */
function getPlottedUnit() {
  const { view, form } = microscopeStore.state;
  if (!view || form !== "formulas" || !["forward", "backward"].includes(view.stage.phase))
    return null;
  const { reader, choice } = view;
  const { activation, slope, activated, derivative } = reader.getLayer(choice.layer);
  const getValue = (/** @type {string} */ name) =>
    reader.getUnitValue(name, choice.layer, choice.unit).value;
  const z = getValue("z");
  const limit = Math.max(2 ** Math.ceil(Math.log2(Math.abs(z) * 1.1)), MIN_LIMIT);
  if (activation === "softmax" || !(limit <= MAX_LIMIT)) return null;
  return {
    request: { layer: choice.layer, limit },
    curveKey: String([activation, slope, limit]),
    symbol: reader.symbols.z,
    z,
    activation: getValue(activated ? "activated" : "a"),
    derivative: derivative ? getValue("derivative") : null,
  };
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {import("../core/types.js").Box} box
 * @param {ActivationCurve} curve
 * @param {NonNullable<ReturnType<typeof getPlottedUnit>>} unit
 */
function drawPlot(context, box, curve, unit) {
  const { accent, danger, faint, muted, font } = getPalette();
  const values = [...curve.activation, ...curve.derivative, 0];
  const [low, high, { limit }] = [Math.min(...values), Math.max(...values), unit.request];
  const padding = (high - low) * 0.06;
  const scale = new PlotScale(box, [-limit, limit], [low - padding, high + padding]);
  /** @type {(points: number[][], strokeStyle: string, lineWidth: number, dash?: number[]) => void} */
  const strokeLine = (points, strokeStyle, lineWidth, dash = []) => {
    Object.assign(context, { strokeStyle, lineWidth }).setLineDash(dash);
    context.beginPath();
    for (const [x, y] of points) context.lineTo(scale.x(x), scale.y(y));
    context.stroke();
  };
  drawTicks(context, scale, 11);
  strokeLine(
    scale.xRange.map((x) => [x, 0]),
    faint,
    1,
  );
  strokeLine(
    scale.yRange.map((y) => [unit.z, y]),
    muted,
    1,
    [3, 3],
  );
  Object.assign(context, { font: `600 12px ${font}`, textAlign: "left", fillStyle: muted });
  const legendPitch = (box.x + box.width) / 3;
  context.fillText(`${unit.symbol} ${formatNumber(unit.z, 3)}`, 4, 8);
  const series = /** @type {const} */ ([
    ["activation", "f", accent],
    ["derivative", "f′", danger],
  ]);
  for (const [index, [name, label, colour]] of series.entries()) {
    const value = unit[name];
    strokeLine(
      curve.z.map((z, point) => [z, curve[name][point]]),
      colour,
      2,
      index ? [5, 3] : [],
    );
    context.fillStyle = colour;
    const text = value === null ? label : `${label} ${formatNumber(value, 3)}`;
    context.fillText(text, 4 + (index + 1) * legendPitch, 8);
    if (value === null) continue;
    context.beginPath();
    context.arc(scale.x(unit.z), scale.y(value), 4.5, 0, 2 * Math.PI);
    context.fill();
  }
}

/** @param {HTMLElement} figure */
export function mountActivationPlot(figure) {
  /** @type {Map<string, ActivationCurve>} */
  const curves = new Map();
  const element = findElement("canvas", figure, HTMLCanvasElement);
  const canvas = new Canvas(element, (context, width, height) => {
    const unit = getPlottedUnit();
    const curve = unit && curves.get(unit.curveKey);
    const box = { x: 30, y: LEGEND_HEIGHT, width: width - 38, height: height - LEGEND_HEIGHT - 20 };
    if (curve) drawPlot(context, box, curve, unit);
  });
  microscopeStore.watch(["view", "form"], async () => {
    const unit = getPlottedUnit();
    figure.hidden = !unit;
    canvas.refresh();
    if (!unit) return;
    element.setAttribute("aria-label", t("chain.plot.label", { z: unit.symbol }));
    if (curves.has(unit.curveKey)) return;
    try {
      const path = `${session.path}/views/activation_curve`;
      const curve = await requestJson("POST", path, unit.request);
      // The layer may have been edited during the request.
      if (getPlottedUnit()?.curveKey === unit.curveKey) curves.set(unit.curveKey, curve);
      canvas.refresh();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      figure.hidden = true;
    }
  });
}
