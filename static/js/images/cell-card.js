/** Card with the computation of one feature map cell. Follows the pointer until pinned. */

import { positionNearAnchor } from "../controls/positioning.js";
import { findClosest, findElement, h, setText } from "../core/dom.js";
import { sliceTensor } from "../core/frames.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { getOptionLabel, t } from "../core/text.js";
import { getMaxAbs } from "../drawing/field.js";
import { getView } from "../views/tab.js";
import {
  formatValue,
  MAX_NUMERIC_GRID_SIZE,
  renderNumericGrid,
  zeroPadding,
} from "./numeric-grid.js";
import { imagesStore, joinNonBreaking } from "./state.js";
import { ImageTile } from "./tile.js";

const MAX_TERMS = 8;

const mapTile = new ImageTile();

/** Render one column per input channel: window, filter slice and partial sum. @param {any} cell */
function renderChannelColumns({ window, filter, sums }) {
  const tensors = [zeroPadding(window), filter].filter(Boolean);
  const visibleCount = Math.min(window.shape[0], MAX_TERMS);
  const hiddenCount = (sums?.shape[0] ?? 1) - visibleCount;
  const renderColumn = (/** @type {number} */ index) =>
    h(
      "div",
      {},
      ...tensors.map(
        (tensor) =>
          new ImageTile().drawSigned(sliceTensor(tensor, index), getMaxAbs(tensor.values)).element,
      ),
      h("small", {}, sums && formatValue(sums.values[index])),
    );
  const names = ["window", "filter", "part"].slice(0, filter ? 3 : 1);
  return h(
    "div",
    { class: "columns" },
    h("div", {}, ...names.map((name) => h("small", {}, t(`images.cell.${name}`)))),
    ...Array.from({ length: visibleCount }, (_, index) => renderColumn(index)),
    hiddenCount > 0 && h("small", {}, `+${hiddenCount}`),
  );
}

/** @param {any} cell */
function renderTerms(cell) {
  const [channelCount, size] = cell.window.shape;
  if (channelCount > 1 || size > MAX_NUMERIC_GRID_SIZE) return [renderChannelColumns(cell)];
  const window = renderNumericGrid(sliceTensor(cell.window, 0), t("images.cell.window"));
  if (!cell.filter) return [window];
  return [
    window,
    h("b", {}, "×"),
    renderNumericGrid(sliceTensor(cell.filter, 0), t("images.cell.filter")),
  ];
}

/** @param {any} cell @param {import("../core/types.js").HiddenLayer} layer */
function formatComputation(cell, layer) {
  if (!cell.filter) return `${t(`images.cell.${layer.kind}`)} = ${formatValue(cell.a)}`;
  const values = { sum: cell.weighted - cell.bias, bias: cell.bias, total: cell.weighted };
  const formatted = Object.entries(values).map(([name, value]) => [name, formatValue(value)]);
  const steps = [
    t("images.cell.sum", Object.fromEntries(formatted)),
    layer.batch_norm && `${t("images.stack.normalized")} ${formatValue(cell.z)}`,
    `${getOptionLabel(layer.activation)} ${formatValue(cell.activated)}`,
    layer.shortcut && t("images.cell.shortcut", { total: formatValue(cell.a) }),
  ];
  return joinNonBreaking(steps, "  →  ");
}

/**
 * Position `card` left of the feature maps if it fits, so that it covers no highlight.
 * @param {HTMLElement} card
 */
function positionCard(card) {
  const row = imagesStore.state.cell?.anchor.parentElement?.getBoundingClientRect();
  if (row)
    positionNearAnchor(card, new DOMRect(row.left, row.top, innerWidth, row.height), "beside");
}

/** @param {HTMLElement} card */
function renderCard(card) {
  const [selection, cell, featureMaps] = [
    imagesStore.state.cell,
    getView("map_cell"),
    getView("feature_maps"),
  ];
  const maps = featureMaps?.layers[cell?.layer - 1];
  const layer = state.spec?.network.hidden[cell?.layer - 1];
  const wasPinned = card.matches(".pinned:not([hidden])");
  card.hidden = !(selection && maps && layer);
  if (!selection || !maps || !layer) return;
  card.classList.toggle("pinned", selection.pinned);
  setText(
    findElement("h2", card),
    t("images.cell.title", { layer: cell.layer, map: cell.unit + 1 }),
  );
  mapTile
    .drawSigned(sliceTensor(sliceTensor(maps, 0), cell.unit))
    .setOutline({ top: cell.row, left: cell.column, size: 1 });
  findElement(".terms", card).replaceChildren(...renderTerms(cell));
  setText(findElement(".sum", card), formatComputation(cell, layer));
  positionCard(card);
  if (selection.pinned && !wasPinned) findElement(".map", card).focus({ preventScroll: true });
}

/** @param {{row: number, column: number}} position */
function selectCell(position) {
  const { cell } = imagesStore.state;
  if (cell) imagesStore.update({ cell: { ...cell, ...position } });
}

function closeCard() {
  imagesStore.state.cell?.anchor.focus({ preventScroll: true });
  imagesStore.update({ cell: null });
}

/** @param {HTMLElement} card */
export default function mount(card) {
  const mapContainer = findElement(".map", card);
  mapContainer.append(mapTile.element);
  mapContainer.onpointermove = mapContainer.onpointerdown = (event) =>
    selectCell(mapTile.getCellAt(event));
  mapContainer.onkeydown = (event) => {
    const { cell } = imagesStore.state;
    const position = cell && mapTile.moveCellByKey(event, cell);
    if (position) selectCell(position);
  };
  findElement("button", card).onclick = closeCard;
  document.addEventListener("keydown", ({ key }) => key === "Escape" && closeCard());
  document.addEventListener("pointerdown", (event) => {
    if (!findClosest(event, ".cell-card, .maps")) imagesStore.update({ cell: null });
  });
  imagesStore.watch(["cell", "image"], () => {
    const { cell, image, filter } = imagesStore.state;
    const { layer = 0, unit = 0, row, column } = cell ?? {};
    session.subscribe("map_cell", cell && { ...image, layer, unit, row, column });
    if (cell?.pinned && (filter?.layer !== layer || filter.unit !== unit))
      imagesStore.update({ filter: { layer, unit } });
    renderCard(card);
  });
  store.watch(["views.map_cell", "theme"], () => renderCard(card));
  // Reposition when the patches load and increase the card's height.
  new ResizeObserver(() => positionCard(card)).observe(card);
}
