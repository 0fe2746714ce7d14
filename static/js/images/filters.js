/** The first layer's weights, rendered as images. */

import { findElement, runWhileVisible, setText } from "../core/dom.js";
import { sliceTensor } from "../core/frames.js";
import { session } from "../core/session.js";
import { scheduleRender, state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { getView } from "../views/tab.js";
import { getClassLabel, imagesStore } from "./state.js";
import { enableArrowNavigation, getGroupButtonAttributes, ImageTile, resizeList } from "./tile.js";

/** @type {ImageTile[]} */
const tiles = [];

const getSelectedFilter = () =>
  imagesStore.state.filter ?? { layer: getView("filters")?.layer ?? 1, unit: 0 };

/** @param {number} unit */
function createTile(unit) {
  const onclick = () => imagesStore.update({ filter: { layer: getView("filters").layer, unit } });
  return new ImageTile("button", { ...getGroupButtonAttributes(unit), onclick });
}

/** @param {HTMLElement} panel */
function renderFilters(panel) {
  const filters = getView("filters");
  if (!filters) return;
  const { layer, units, pictures: images } = filters;
  const [visibleCount] = images.shape;
  const kind = state.spec?.network.hidden[layer - 1]?.type ?? "output";
  setText(findElement(".caption", panel), t(`images.filters.${kind}`));
  setText(
    findElement(".shown", panel),
    visibleCount < units ? t("images.filters.shown", { shown: visibleCount, units }) : "",
  );
  for (const [unit, tile] of resizeList(
    findElement(".tiles", panel),
    tiles,
    visibleCount,
    createTile,
  ).entries()) {
    const { element } = tile.drawSigned(sliceTensor(images, unit));
    element.dataset.name = kind === "output" ? getClassLabel(unit) : String(unit + 1);
    element.setAttribute("aria-label", t("images.filters.one", { name: element.dataset.name }));
    element.setAttribute(
      "aria-pressed",
      String(getSelectedFilter().layer === layer && getSelectedFilter().unit === unit),
    );
  }
}

/** @param {HTMLElement} panel */
export default function mount(panel) {
  let visible = false;
  // The patch search competes with training, so subscribe only while patches are visible.
  const updateSubscription = () => {
    const isNeeded = visible || imagesStore.state.cell?.pinned;
    session.subscribe("top_patches", isNeeded ? getSelectedFilter() : null);
  };
  session.subscribe("filters", {});
  runWhileVisible(panel, () => {
    visible = true;
    updateSubscription();
    return () => {
      visible = false;
      scheduleRender(updateSubscription);
    };
  });
  enableArrowNavigation(findElement(".tiles", panel));
  const update = () => {
    updateSubscription();
    renderFilters(panel);
  };
  imagesStore.watch(["filter", "cell"], update);
  store.watch(["views.filters", "theme"], update);
}
