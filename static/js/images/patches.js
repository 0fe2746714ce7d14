/** The image patches with the highest activation for the selected filter. */

import { h, setText } from "../core/dom.js";
import { sliceTensor } from "../core/frames.js";
import { state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { getView } from "../views/tab.js";
import { getClassLabel, imagesStore } from "./state.js";
import {
  cropSquare,
  enableArrowNavigation,
  getGroupButtonAttributes,
  ImageTile,
  resizeList,
} from "./tile.js";

/** Create a button that shows a patch above its source image. @param {number} position */
function createPatchButton(position) {
  const [patch, source] = [new ImageTile(), new ImageTile()];
  const onclick = () => {
    const topPatches = getView("top_patches");
    if (topPatches)
      imagesStore.update({
        image: { part: topPatches.part, index: topPatches.indexes.values[position] },
      });
  };
  const label = t("images.patches.open", { number: position + 1 });
  const attributes = { ...getGroupButtonAttributes(position), "aria-label": label, onclick };
  return { patch, source, element: h("button", attributes, patch.element, source.element) };
}

/** @param {HTMLElement} container */
export default function mount(container) {
  const [caption, list] = [h("p", { class: "caption" }), h("div")];
  /** @type {ReturnType<typeof createPatchButton>[]} */
  const pairs = [];
  container.append(caption, list);
  enableArrowNavigation(list);
  store.watch(["views.top_patches", "theme"], () => {
    const topPatches = getView("top_patches");
    if (!topPatches) return;
    const { layer, unit, searched, pixels, white, boxes } = topPatches;
    const kind = boxes ? "filter" : state.spec?.network.hidden[layer - 1] ? "unit" : "output";
    const values = { layer, number: unit + 1, name: getClassLabel(unit), searched };
    setText(caption, t(`images.patches.${kind}`, values));
    resizeList(list, pairs, pixels.shape[0], createPatchButton);
    for (const [position, { patch, source }] of pairs.entries()) {
      const [image, square] = [sliceTensor(pixels, position), boxes?.[position]];
      source.drawImage(image, white).setOutline(square);
      // Hide the patch if the receptive field covers the whole image.
      patch.element.hidden = !square || square.size >= image.shape[0];
      if (!patch.element.hidden) patch.drawImage(cropSquare(image, square), white);
    }
  });
}
