/** The Landscape tab. It uses REST, because a landscape is too slow to compute per frame. */

import { ApiError, requestJson } from "../core/api.js";
import { findElement, findElements, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { formatPercent, t } from "../core/text.js";
import { Chart } from "../drawing/plotly.js";
import { buildContourFigure, buildSurfaceFigure } from "./landscape-figures.js";
import { mountChipGroup, showTabError } from "./tab.js";
import { WeightPicker } from "./weight-picker.js";

const MIN_REQUEST_INTERVAL_MS = 500;
// During training, the delay between requests is this multiple of the last request's duration.
const THROTTLE_FACTOR = 3;

/**
 * Return a trigger that runs `task` serially. Calls made during a run coalesce into one rerun.
 * @param {() => Promise<void>} task
 */
function throttleTask(task) {
  let [isBusy, isRequested] = [false, false];
  return async () => {
    isRequested = true;
    if (isBusy) return;
    isBusy = true;
    try {
      while (isRequested) {
        isRequested = false;
        const startTime = performance.now();
        await task();
        const delayMs = Math.max(
          THROTTLE_FACTOR * (performance.now() - startTime),
          MIN_REQUEST_INTERVAL_MS,
        );
        if (state.playing) await new Promise((resolve) => setTimeout(resolve, delayMs));
      }
    } finally {
      isBusy = false;
    }
  };
}

/** @param {import("./landscape-figures.js").Landscape} landscape @param {boolean} usesWeightAxes */
function describeLandscape({ path, variance_shown }, usesWeightAxes) {
  if (usesWeightAxes) return t("drawer.landscape.of_weights");
  if (path.epochs.length < 2 || variance_shown === null) return t("drawer.landscape.untrained");
  return t("drawer.landscape.of_directions", { share: formatPercent(variance_shown, 0) });
}

/** @param {HTMLElement} tab */
export default function mount(tab) {
  /** @type {{landscape: import("./landscape-figures.js").Landscape, titles: string[]} | null} */
  let displayed = null;
  let isDragging = false;
  const element = findElement(".chart", tab);
  const chart = new Chart(element, () => {
    // Redrawing during a drag would reset the camera to its position at the start of the drag.
    if (!displayed || isDragging) return null;
    return (getChartType() === "surface" ? buildSurfaceFigure : buildContourFigure)(
      displayed.landscape,
      displayed.titles,
    );
  });
  element.addEventListener("pointerdown", () => {
    isDragging = true;
  });
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, () => {
      if (isDragging) setTimeout(() => chart.refresh());
      isDragging = false;
    });
  }

  const refreshLandscape = throttleTask(async () => {
    if (state.drawer !== tab.id || !state.connected) return;
    const usesWeightAxes = getPlaneType() === "weights";
    const titles = pickers.map((picker, axis) =>
      usesWeightAxes ? picker.symbol : t("drawer.landscape.direction", { number: axis + 1 }),
    );
    try {
      const landscape = await requestJson("POST", `${session.path}/views/landscape`, {
        weights: usesWeightAxes ? pickers.map(({ weight }) => weight) : null,
        reach: 2 ** rangeInput.valueAsNumber,
      });
      displayed = { landscape, titles };
      showTabError(tab, "");
      setText(findElement(".about", tab), describeLandscape(landscape, usesWeightAxes));
      chart.refresh();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      showTabError(tab, error.reason);
    }
  });

  const pickers = findElements(".picker", tab).map(
    (row, source) => new WeightPicker(row, { layer: 1, unit: 0, source }, refreshLandscape),
  );
  const rangeInput = findElement(".plot-range input", tab, HTMLInputElement);
  rangeInput.addEventListener("input", refreshLandscape);
  const getChartType = mountChipGroup(findElement(".form", tab), () => chart.refresh());
  const getPlaneType = mountChipGroup(findElement(".plane", tab), () => {
    const usesWeightAxes = getPlaneType() === "weights";
    findElement(".pickers", tab).hidden = !usesWeightAxes;
    // Default to the two weights that changed most during training.
    if (usesWeightAxes && !pickers.some((picker) => picker.isUserSelected))
      for (const [axis, weight] of displayed?.landscape.moved_most.entries() ?? [])
        pickers[axis].setWeight(weight);
    refreshLandscape();
  });

  store.watch(["layout"], () => {
    for (const picker of pickers) picker.setWeight(picker.weight);
  });
  store.watch(["selected"], () => {
    const item = state.selected;
    if (!item?.layer || state.drawer !== tab.id || getPlaneType() !== "weights") return;
    const weight = { layer: item.layer, unit: item.unit, source: item.source ?? null };
    if (pickers.some((picker) => picker.hasWeight(weight))) return;
    pickers[1].isUserSelected = true;
    pickers[0].setWeight(pickers[1].weight);
    pickers[1].setWeight(weight);
    refreshLandscape();
  });
  // Every edit updates `marks`. Ignore `status` changes that leave `updates` unchanged.
  let updates = -1;
  store.watch(["drawer", "marks", "connected"], refreshLandscape);
  store.watch(["status"], () => {
    if (state.status?.updates !== updates) refreshLandscape();
    updates = state.status?.updates ?? -1;
  });
}
