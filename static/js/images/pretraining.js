/** RBM pre-training: the stages of training, and one layer's filters, reconstructions and chains. */

import { findElement, h, runWhileVisible, setText } from "../core/dom.js";
import { sliceTensor } from "../core/frames.js";
import { session } from "../core/session.js";
import { scheduleRender, state, store } from "../core/store.js";
import { formatSignificant, t } from "../core/text.js";
import { Canvas } from "../drawing/canvas.js";
import { getView } from "../views/tab.js";
import { ImageTile, resizeList } from "./tile.js";

/** @import { Tensor } from "../core/types.js" */

/** A stage of training, with a curve that fills its width as the stage proceeds. */
class StageCard {
  #title = h("b");
  #detail = h("small");
  /** @type {number[][]} Points of (fraction of the stage, value). */
  #points = [];

  /** @param {"button" | "div"} tag @param {Record<string, any>} attributes */
  constructor(tag, attributes) {
    const canvas = h("canvas", { "aria-hidden": "true" });
    this.element = h(tag, { class: "stage", ...attributes }, this.#title, this.#detail, canvas);
    this.canvas = new Canvas(canvas, (context, width, height) => {
      const maxValue = Math.max(...this.#points.map(([, value]) => value));
      context.strokeStyle = getComputedStyle(canvas).color;
      Object.assign(context, { lineWidth: 2, lineCap: "round", lineJoin: "round" });
      context.beginPath();
      for (const [fraction, value] of this.#points)
        context.lineTo(1 + fraction * (width - 2), 1 + (1 - value / maxValue) * (height - 2));
      context.stroke();
    });
  }

  /** @param {string} title @param {string} detail @param {number[][]} points @param {boolean} isCurrent */
  render(title, detail, points, isCurrent) {
    setText(this.#title, title);
    setText(this.#detail, detail);
    this.element.ariaCurrent = isCurrent ? "step" : null;
    this.#points = points;
    this.canvas.refresh();
  }
}

/** Return the images along the first axis of `tensor`. @param {Tensor} tensor */
const splitImages = (tensor) =>
  Array.from({ length: tensor.shape[0] }, (_, index) => sliceTensor(tensor, index));

/** Return a function that draws images into the grid of `figure`. @param {HTMLElement} figure */
function createGridRenderer(figure, isSigned = false) {
  /** @type {ImageTile[]} */
  const tiles = [];
  return (/** @type {Tensor[]} */ images) => {
    resizeList(findElement(".tile-grid", figure), tiles, images.length, () => new ImageTile());
    for (const [index, image] of images.entries())
      if (isSigned) tiles[index].drawSigned(image);
      else tiles[index].drawImage(image, 1);
  };
}

/** @param {HTMLElement} panel */
export default function mount(panel) {
  const find = (/** @type {string} */ selector) => findElement(selector, panel);
  const drawFilters = createGridRenderer(find(".rbm-filters"), true);
  const drawReconstructions = createGridRenderer(find(".reconstructions"));
  const drawChains = createGridRenderer(find(".chains"));
  /** @type {{layer: number | null, seed: number}} */
  const params = { layer: null, seed: 0 };
  /** @type {StageCard[]} */
  const layerCards = [];
  const fineTuningCard = new StageCard("div", {
    "data-help": t("pretraining.panel.fine_tuning_help"),
  });
  find(".stages").append(fineTuningCard.element);
  let isVisible = false;

  const updateSubscription = () =>
    session.subscribe("rbm", isVisible && state.spec?.training.pretraining ? { ...params } : null);

  /** @param {number} index */
  function createLayerCard(index) {
    const onclick = () => {
      params.layer = params.layer === index + 1 ? null : index + 1;
      updateSubscription();
    };
    const help = t("pretraining.panel.layer_help");
    return new StageCard("button", { type: "button", "data-help": help, onclick });
  }

  function renderStages() {
    const [view, progress] = [getView("rbm"), state.status?.pretraining];
    if (!view || !progress) return;
    for (const card of layerCards.slice(view.errors.length)) card.canvas.dispose();
    resizeList(find(".stages"), layerCards, view.errors.length, createLayerCard);
    for (const [index, card] of layerCards.entries()) {
      /** @type {number[]} */
      const errors = view.errors[index];
      card.render(
        t("pretraining.panel.layer", { layer: index + 1 }),
        errors.length
          ? t("pretraining.panel.error", { error: formatSignificant(errors.at(-1) ?? 0, 2) })
          : t("pretraining.panel.waiting"),
        errors.map((error, epoch) => [epoch / Math.max(progress.epochs - 1, 1), error]),
        !progress.finished && progress.layer === index + 1,
      );
      card.element.ariaPressed = String(view.layer === index + 1);
    }
    const lastEpoch = Math.max(state.history.at(-1)?.[0] ?? 0, 1);
    fineTuningCard.render(
      t("pretraining.panel.fine_tuning"),
      progress.finished
        ? t("pretraining.panel.epochs", { epochs: state.status?.epoch })
        : t("pretraining.panel.waiting"),
      state.history.map(([epoch, loss]) => [epoch / lastEpoch, loss]),
      progress.finished,
    );
    find(".fine-tuned").classList.toggle("applies", Boolean(state.status?.updates));
  }

  function renderImages() {
    const view = getView("rbm");
    if (!view) return;
    const { layer, steps } = view;
    const [inputs, chains] = [splitImages(view.inputs), splitImages(view.chains)];
    drawFilters(splitImages(view.filters));
    drawReconstructions([...inputs, ...splitImages(view.reconstructions)]);
    drawChains(
      chains.flatMap((image, index) =>
        index % steps.length ? [image] : [inputs[index / steps.length], image],
      ),
    );
    if (!find(".steps").children.length)
      find(".steps").append(...[0, ...steps].map((step) => h("small", {}, String(step))));
    setText(find(".rbm-filters h3"), t("pretraining.panel.filters", { layer }));
    setText(
      find(".rbm-filters figcaption"),
      t(layer > 1 ? "pretraining.panel.filters_upper" : "pretraining.panel.filters_first"),
    );
    setText(
      find(".reconstructions figcaption"),
      t("pretraining.panel.reconstructions_about", { layer }),
    );
  }

  find(".resample").onclick = () => {
    params.seed++;
    updateSubscription();
  };
  runWhileVisible(panel, () => {
    isVisible = true;
    updateSubscription();
    return () => {
      isVisible = false;
      scheduleRender(updateSubscription);
    };
  });
  store.watch(["spec"], () => {
    const layers = state.spec?.network.hidden ?? [];
    const isSigmoidStack = layers.every(
      (layer) => layer.type === "dense" && layer.activation === "sigmoid",
    );
    panel.hidden = !(layers.length && isSigmoidStack);
    find(".content").hidden = !state.spec?.training.pretraining;
    if (Number(params.layer) > layers.length) params.layer = null;
    updateSubscription();
  });
  store.watch(["views.rbm", "theme"], renderImages);
  store.watch(["views.rbm", "status", "history"], renderStages);
}
