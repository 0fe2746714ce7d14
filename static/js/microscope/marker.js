/** Markers on the output plot: the traced point, and a prompt to open the microscope. */

import { requestJson } from "../core/api.js";
import { findElement } from "../core/dom.js";
import { session } from "../core/session.js";
import { loadItem } from "../core/storage.js";
import { on, state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { getPointCoordinates } from "../drawing/points.js";
import { isMicroscopeAvailable, MICROSCOPE_TAB, microscopeStore } from "./state.js";

// While training is running, show the prompt only after this many epochs.
const PROMPT_AFTER_EPOCHS = 150;

/** @returns {Promise<{part: string, sample: number}>} */
export const fetchLeastCertainPoint = async () => ({
  part: "train",
  ...(await requestJson("POST", `${session.path}/views/least_certain`)),
});

/** @param {{part: string, sample: number}} point */
function inspectPoint(point) {
  if (state.playing) session.pause();
  microscopeStore.update({ point, subject: "point" });
  store.update({ drawer: MICROSCOPE_TAB });
  // On narrow screens the diagram and the formulas are below the plot.
  requestAnimationFrame(() => {
    if (findElement(`#${MICROSCOPE_TAB}`).getBoundingClientRect().bottom > innerHeight)
      findElement(".network").scrollIntoView();
  });
}

/**
 * Position `element` at `point`, or hide it if the point is not drawn.
 * @param {HTMLElement} element
 * @param {typeof microscopeStore.state.point} point
 */
function positionMarker(element, point) {
  const { surface, "views.points": points } = state;
  const splitPoints = point && (point.part === "train" || state.showTest) && points?.[point.part];
  const [x, y] = splitPoints
    ? getPointCoordinates(splitPoints, splitPoints.indices.values.indexOf(point.sample))
    : [];
  element.hidden = !surface || y === undefined;
  if (!surface || y === undefined) return;
  const { box } = surface;
  Object.assign(element.style, { left: `${surface.x(x)}px`, top: `${surface.y(y)}px` });
  element.style.setProperty("--x-fraction", String((surface.x(x) - box.x) / box.width));
  element.style.setProperty("--axis-distance", `${box.y + box.height - surface.y(y)}px`);
}

/** @param {HTMLElement} layer */
export default function mount(layer) {
  const [ring, promptElement] = [findElement(".traced", layer), findElement(".prompt", layer)];
  /** @type {typeof microscopeStore.state.point} */
  let suggestedPoint = null;
  let requestKey = "";

  function renderMarkers() {
    const { point, subject, trace, batchIndex } = microscopeStore.state;
    const batchPoint = trace?.samples && { part: "train", sample: trace.samples[batchIndex] };
    positionMarker(
      ring,
      state.drawer === MICROSCOPE_TAB && trace ? (subject === "batch" ? batchPoint : point) : null,
    );
    positionMarker(promptElement, suggestedPoint);
  }

  async function updatePrompt() {
    const { status, playing, layout } = state;
    const ready = playing ? (status?.epoch ?? 0) >= PROMPT_AFTER_EPOCHS : status?.updates;
    const shouldPrompt = ready && state.drawer !== MICROSCOPE_TAB && status?.state !== "diverged";
    // Keep the same point during training, because a moving target is hard to click.
    const currentKey = shouldPrompt
      ? JSON.stringify([layout?.rows, playing || status?.train_loss])
      : "";
    if (currentKey === requestKey) return;
    requestKey = currentKey;
    const point =
      currentKey &&
      !loadItem("traced") &&
      isMicroscopeAvailable() &&
      (await fetchLeastCertainPoint().catch(() => null));
    if (currentKey !== requestKey) return;
    suggestedPoint = point || null;
    const key = layout?.classes ? "invite" : "invite_regression";
    findElement("span", promptElement).textContent = t(`microscope.panel.${key}`);
    renderMarkers();
  }

  on(
    "point",
    (point) =>
      isMicroscopeAvailable() &&
      (!state.playing || state.drawer === MICROSCOPE_TAB) &&
      inspectPoint(point),
  );
  promptElement.addEventListener("click", () => suggestedPoint && inspectPoint(suggestedPoint));
  store.watch(["status", "playing", "drawer"], updatePrompt);
  store.watch(["surface", "showTest", "drawer"], renderMarkers);
  microscopeStore.watch(["point", "trace", "batchIndex"], renderMarkers);
}
