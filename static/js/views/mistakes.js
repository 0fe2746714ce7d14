/** Overlay that circles the misclassified points in the Output panel. */

import { findElement } from "../core/dom.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { Canvas } from "../drawing/canvas.js";
import { getPalette } from "../drawing/palette.js";
import { getPointCoordinates, getPointRadius } from "../drawing/points.js";
import { getView } from "./tab.js";

// The overlay is enabled by default only while the Metrics tab is open.
const enabledByContext = { metrics: true, other: false };
const getContextName = () => (state.drawer === "metrics" ? "metrics" : "other");

/** @param {CanvasRenderingContext2D} context */
function drawMistakeRings(context) {
  const [mistakes, points, { surface }] = [getView("mistakes"), getView("points"), state];
  if (!mistakes || !points || !surface) return;
  const radius = getPointRadius(points.train.targets.values.length, surface.box.height) + 3;
  surface.clip(context);
  context.beginPath();
  for (const split of state.showTest ? ["train", "test"] : ["train"]) {
    mistakes[split].values.forEach(
      (/** @type {number} */ isMisclassified, /** @type {number} */ index) => {
        if (!isMisclassified) return;
        const [x, y] = getPointCoordinates(points[split], index);
        context.moveTo(surface.x(x) + radius, surface.y(y));
        context.arc(surface.x(x), surface.y(y), radius, 0, 2 * Math.PI);
      },
    );
  }
  Object.assign(context, { strokeStyle: getPalette().danger, lineWidth: 1.4 }).stroke();
}

const overlay = new Canvas(
  findElement("#mistakes-overlay", document, HTMLCanvasElement),
  drawMistakeRings,
);

function updateSubscription() {
  const isVisible = enabledByContext[getContextName()] && Boolean(state.layout?.classes);
  findElement("#mistakes").setAttribute("aria-pressed", String(isVisible));
  session.subscribe("mistakes", isVisible ? {} : null);
}

export function toggleMistakes() {
  enabledByContext[getContextName()] = !enabledByContext[getContextName()];
  updateSubscription();
}

store.watch(["drawer", "layout"], updateSubscription);
store.watch(["views.mistakes", "surface", "showTest"], overlay.refresh);
