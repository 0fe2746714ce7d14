/** Prediction panel: the outputs and saliency map for a selected or drawn image. */

import { findElement, h, setText } from "../core/dom.js";
import { sliceTensor } from "../core/frames.js";
import { state, store } from "../core/store.js";
import { formatDecimal, formatPercent, t } from "../core/text.js";
import { getView } from "../views/tab.js";
import { mountDrawingPad } from "./drawing-pad.js";
import { fetchImages } from "./image-cache.js";
import { getClassLabel, getEvaluationSplit, imagesStore } from "./state.js";
import { enableArrowNavigation, getGroupButtonAttributes, ImageTile, resizeList } from "./tile.js";

const SAMPLES_PER_PAGE = 8;

/** @param {HTMLElement} strip */
function mountSamples(strip) {
  /** @type {ImageTile[]} */
  const tiles = [];
  const list = findElement("div", strip);
  let page = 0;
  const renderSamples = async () => {
    if (!state.layout?.image_shape) return;
    const split = getEvaluationSplit();
    const rows = state.layout.rows[split];
    const indexes = Array.from(
      { length: SAMPLES_PER_PAGE },
      (_, position) => (page * SAMPLES_PER_PAGE + position) % rows,
    );
    const samples = await fetchImages(indexes);
    const { image: selected } = imagesStore.state;
    resizeList(
      list,
      tiles,
      SAMPLES_PER_PAGE,
      (position) => new ImageTile("button", getGroupButtonAttributes(position)),
    );
    for (const [position, { image, white, label }] of samples.entries()) {
      const [{ element }, index] = [tiles[position].drawImage(image, white), indexes[position]];
      element.setAttribute("aria-label", t("images.reader.sample", { name: getClassLabel(label) }));
      element.setAttribute(
        "aria-pressed",
        String(!selected.strokes && index === (selected.index ?? 0)),
      );
      element.onclick = () => imagesStore.update({ image: { part: split, index }, target: null });
    }
  };
  findElement(".icon-button", strip).onclick = () => {
    page++;
    renderSamples();
  };
  enableArrowNavigation(list);
  store.watch(["layout", "theme"], renderSamples);
  imagesStore.watch(["image"], renderSamples);
}

/** @param {number} target */
function createOutputBar(target) {
  const [name, bar, valueLabel] = [h("span"), h("i"), h("span", { class: "share" })];
  const onclick = () =>
    imagesStore.update({ target: imagesStore.state.target === target ? null : target });
  const attributes = {
    ...getGroupButtonAttributes(target),
    "data-help": t("images.reader.answer_help"),
    onclick,
  };
  return { name, bar, valueLabel, element: h("button", attributes, name, bar, valueLabel) };
}

/** @param {HTMLElement} element */
function renderPrediction(element) {
  const featureMaps = getView("feature_maps");
  if (!featureMaps) return;
  const { picked: predictedClass, label } = featureMaps;
  const untrained = !state.status?.updates && !state.spec?.network.weights;
  const kind = untrained ? "guess" : [null, predictedClass].includes(label) ? "answer" : "wrong";
  element.dataset.kind = kind;
  setText(
    element,
    t(`images.reader.${kind}`, {
      answer: getClassLabel(predictedClass),
      truth: getClassLabel(label),
    }),
  );
}

/** @param {HTMLElement} panel */
export default function mount(panel) {
  const [image, saliency, outline] = [new ImageTile(), new ImageTile(), new ImageTile()];
  const [pad, list] = [findElement(".pad", panel), findElement(".answers", panel)];
  /** @type {ReturnType<typeof createOutputBar>[]} */
  const outputBars = [];
  pad.prepend(image.element);
  findElement(".saliency", panel).prepend(h("div", {}, saliency.element, outline.element));
  mountDrawingPad(pad);
  mountSamples(findElement(".samples", panel));
  enableArrowNavigation(list);
  store.watch(["views.feature_maps", "status"], () =>
    renderPrediction(findElement(".verdict", panel)),
  );
  store.watch(["views.feature_maps", "theme"], () => {
    const featureMaps = getView("feature_maps");
    if (!featureMaps) return;
    for (const tile of [image, outline])
      tile.drawImage(sliceTensor(featureMaps.pixels, 0), featureMaps.white);
    saliency.drawSigned(sliceTensor(featureMaps.saliency, 0));
    const name = getClassLabel(featureMaps.target);
    setText(findElement(".saliency figcaption", panel), t("images.reader.saliency", { name }));
    const isProbability = ["softmax", "sigmoid"].includes(state.layout?.output ?? "");
    list.classList.toggle("text-labels", typeof state.layout?.classes?.[0] === "string");
    resizeList(list, outputBars, featureMaps.outputs.shape[0], createOutputBar);
    for (const [index, outputBar] of outputBars.entries()) {
      const output = featureMaps.outputs.values[index];
      setText(outputBar.name, getClassLabel(index));
      setText(
        outputBar.valueLabel,
        isProbability ? formatPercent(output, 0) : formatDecimal(output, 1),
      );
      outputBar.bar.style.setProperty("--share", formatPercent(Math.max(0, Math.min(output, 1))));
      outputBar.element.classList.toggle("selected", index === featureMaps.picked);
      outputBar.element.setAttribute("aria-pressed", String(index === imagesStore.state.target));
    }
  });
}
