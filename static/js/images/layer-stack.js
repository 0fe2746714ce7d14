/** Layer stack panel: the network builder, with the feature maps of the selected image. */

import { ApiError, requestJson } from "../core/api.js";
import { findElement, findElements, setText } from "../core/dom.js";
import { sliceTensor } from "../core/frames.js";
import { session } from "../core/session.js";
import { scheduleRender, state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { getView } from "../views/tab.js";
import { addLayer, getCurrentStack, MAX_LAYERS } from "./builder.js";
import { showLayerError } from "./layer-editor.js";
import { LayerRow } from "./layer-row.js";
import { getCurrentPreset } from "./preset-selector.js";
import { imageCatalog, imagesStore } from "./state.js";
import { resizeList } from "./tile.js";

/** @type {LayerRow[]} */
const rows = [];
/** JSON of the rendered stack, and of the stack in the last size request. */
let [renderedJson, requestedJson] = ["", ""];
/** @type {Promise<any>} */
let sizesPromise;

/** @param {import("./state.js").LayerStack} stack */
function fetchLayerSizes(stack) {
  const stackJson = JSON.stringify(stack);
  if (stackJson !== requestedJson) sizesPromise = requestJson("POST", "api/images/sizes", stack);
  requestedJson = stackJson;
  return sizesPromise.catch((error) => {
    requestedJson = "";
    return { layers: [], problem: error };
  });
}

/** @param {HTMLElement} panel */
async function renderStack(panel) {
  const stack = getCurrentStack();
  if (!stack) return;
  const [sizes] = await Promise.all([fetchLayerSizes(stack), imageCatalog]);
  if (JSON.stringify(stack) !== JSON.stringify(getCurrentStack())) return;
  renderedJson = JSON.stringify(stack);
  const { channels, side, hidden } = stack;
  const { draft } = imagesStore.state;
  const error = sizes.problem ?? draft?.error;
  const reason = error ? new ApiError(422, error).reason : "";
  const invalidIndex = Math.min(sizes.layers.length, hidden.length);
  const output = { type: "dense", units: stack.classes, activation: state.layout?.output ?? "" };

  resizeList(findElement("ol", panel), rows, hidden.length + 2, (number) => new LayerRow(number));
  const image = { below: [], shape: [channels, side, side], receptive_field: null, parameters: 0 };
  rows[0].renderSummary(null, image, { title: t("images.stack.input"), side });
  for (const [index, layer] of [...hidden, output].entries()) {
    const title = layer === output ? t("images.stack.output") : undefined;
    const layerError = index === invalidIndex ? reason : "";
    rows[index + 1].renderSummary(layer, sizes.layers[index], { title, error: layerError, side });
  }
  showLayerError(reason);
  for (const button of findElements("[data-add]", panel))
    button.toggleAttribute("disabled", hidden.length >= MAX_LAYERS);
  let total = 0;
  for (const layer of sizes.layers) total += layer.parameters;
  setText(
    findElement(".total", panel),
    sizes.problem ? "" : t("images.stack.total", { count: total }),
  );
  const name = draft?.referenceNetwork ?? (!error && getCurrentPreset());
  const caption = error && !draft?.referenceNetwork ? "images.stack.unused" : "images.stack.own";
  setText(findElement(".caption", panel), t(name ? `images.networks.${name}.help` : caption));
  panel.classList.toggle("sizes-only", Boolean(draft?.referenceNetwork || error));
  scheduleRender(showMaps);
  scheduleRender(showShortcuts);
}

function showShortcuts() {
  for (const row of rows) row.drawShortcut(rows);
}

function showMaps() {
  const featureMaps = getView("feature_maps");
  if (!featureMaps || imagesStore.state.draft || renderedJson !== JSON.stringify(getCurrentStack()))
    return;
  if (featureMaps.layers.length !== rows.length - 2) return;
  rows[0].showImage(sliceTensor(featureMaps.pixels, 0), featureMaps.white);
  for (const [index, layer] of featureMaps.layers.entries())
    rows[index + 1].showActivations(sliceTensor(layer, 0));
  rows[rows.length - 1].showActivations(featureMaps.outputs);
}

/** Highlight the selected cell, its input window and its receptive field. */
function renderHighlights() {
  const cell = imagesStore.state.cell && getView("map_cell");
  for (const row of rows) {
    for (const [unit, tile] of row.tiles.entries()) {
      const isSelected = unit === cell?.unit;
      if (!cell) tile.setOutline();
      else if (row.number === 0) tile.setOutline(cell.field);
      else if (row.number === cell.layer - 1)
        tile.setOutline(cell.filter || isSelected ? cell.box : null);
      else if (row.number === cell.layer && isSelected)
        tile.setOutline({ top: cell.row, left: cell.column, size: 1 });
      else tile.setOutline();
    }
  }
}

/** A reference network is not trained, so suspend everything that acts on the session's network. */
function renderReferenceMode() {
  const isReference = Boolean(imagesStore.state.draft?.referenceNetwork);
  if (isReference && state.playing) session.pause();
  const selector =
    ".images > :is(.transport, .settings), .images .panel:not(.chooser, .stack), .stack [data-opens=gradient-check]";
  for (const element of findElements(selector)) element.inert = isReference;
}

/** @param {HTMLElement} panel */
export default function mount(panel) {
  for (const button of findElements("[data-add]", panel))
    button.addEventListener("click", () => addLayer(button.dataset.add ?? ""));
  new ResizeObserver(showShortcuts).observe(panel);
  store.watch(["spec"], () => renderStack(panel));
  imagesStore.watch(["draft"], () => renderStack(panel));
  store.watch(["views.feature_maps", "theme"], showMaps);
  store.watch(["views.map_cell"], renderHighlights);
  imagesStore.watch(["draft"], renderReferenceMode);
  imagesStore.watch(["cell"], renderHighlights);
}
