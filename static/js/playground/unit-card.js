/** Popover with a unit's heatmap, bias and weights: read-only on hover, editable on click. */

import { openPopover } from "../controls/dialogs.js";
import { positionNearAnchor } from "../controls/positioning.js";
import { findElement, findElements, h, setText } from "../core/dom.js";
import { getFeatureLabel } from "../core/feature-labels.js";
import { sliceTensor } from "../core/frames.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { Canvas } from "../drawing/canvas.js";
import { drawNetworkUnit } from "../drawing/field.js";
import { MAX_DRAWN_UNITS } from "./geometry.js";

/** @import { NetworkItem } from "../core/types.js" */

/** @param {number} layer @param {number} unit */
export function getUnitLabel(layer, unit) {
  const { features = [], shapes = [] } = state.layout ?? {};
  if (layer === 0) return getFeatureLabel(features[unit]);
  if (layer < shapes.length - 1) return t("playground.unit", { layer, unit: unit + 1 });
  return shapes[layer][0] === 1
    ? t("playground.output")
    : t("playground.output_unit", { unit: unit + 1 });
}

export class UnitCard {
  /** @type {NetworkItem | null} */
  item = null;
  #dialog = findElement("#unit-card", document, HTMLDialogElement);
  #canvas = new Canvas(
    findElement("canvas", this.#dialog, HTMLCanvasElement),
    (context, width, height) => {
      const [view, box] = [this.#view, { x: 0, y: 0, width, height }];
      if (view) drawNetworkUnit(context, sliceTensor(view.picture, 0), box, view, state.layout);
    },
  );

  /** @param {() => void} onChange Called when `item` changes. */
  constructor(onChange) {
    this.onChange = onChange;
    this.#dialog.addEventListener("close", () => this.#dialog.open || this.#setItem(null));
    store.watch(["views.unit"], () => this.#renderValues());
  }

  get isEditing() {
    return this.#dialog.open;
  }

  get #view() {
    const view = state["views.unit"];
    return this.item && view?.layer === this.item.layer && view.unit === this.item.unit
      ? view
      : null;
  }

  /**
   * Show `item` without taking focus or pointer events.
   * @param {NetworkItem | null} item
   * @param {DOMRect} [anchor]
   */
  showPreview(item, anchor) {
    if (this.isEditing) return;
    this.#setItem(item);
    this.#dialog.classList.toggle("hover-preview", Boolean(item));
    this.#dialog.inert = Boolean(item);
    if (anchor) positionNearAnchor(this.#dialog, anchor, "beside");
  }

  /**
   * Open the editor for `item`. It stays open until it is dismissed.
   * @param {NetworkItem} item
   * @param {DOMRect} anchor
   */
  openEditor(item, anchor) {
    this.#setItem(item);
    this.#dialog.classList.remove("hover-preview");
    this.#dialog.inert = false;
    openPopover(this.#dialog, anchor, "beside");
    // On touch devices, focusing an input would open the keyboard over the heatmap.
    if (matchMedia("(hover: hover)").matches)
      findElements(".chosen input", this.#dialog)[0]?.focus();
  }

  close() {
    this.#dialog.close();
    this.showPreview(null);
  }

  /** @param {NetworkItem | null} item */
  #setItem(item) {
    if (JSON.stringify(item) === JSON.stringify(this.item)) return;
    this.item = item;
    session.subscribe("unit", item && { axes: state.axes, layer: item.layer, unit: item.unit });
    this.onChange();
    if (!item) return;
    const { layer, unit, source } = item;
    const sources = state.layout?.shapes[layer - 1]?.[0] ?? 0;
    const listedSources =
      source !== undefined ? [source] : sources > MAX_DRAWN_UNITS ? [] : [...Array(sources).keys()];
    setText(findElement("h2", this.#dialog), getUnitLabel(layer, unit));
    this.#dialog.classList.toggle("edge", source !== undefined);
    const rows = layer
      ? [...listedSources, undefined].map((sourceIndex) =>
          this.#createInputRow({ layer, unit, source: sourceIndex }),
        )
      : [];
    findElement(".numbers", this.#dialog).replaceChildren(...rows);
    this.#renderValues();
  }

  /** @param {NetworkItem} item */
  #createInputRow(item) {
    const { layer, source } = item;
    const input = h("input", {
      type: "number",
      step: "any",
      "data-source": source,
      oninput: () => {
        input.dataset.typing = "";
      },
      onblur: () => delete input.dataset.typing,
      onchange: async () => {
        const [value, previousValue] = [input.valueAsNumber, this.#getParameterValue(source)];
        let isAccepted = false;
        try {
          if (!Number.isFinite(value)) return;
          await session.setWeight(item, value, previousValue ?? 0, input);
          isAccepted = true;
        } finally {
          delete input.dataset.typing;
          // No frame follows a rejected value, so restore the current one here.
          if (!isAccepted) this.#renderValues();
        }
      },
    });
    const getSourceLabel = () =>
      layer === 1
        ? getUnitLabel(0, source ?? 0)
        : t("playground.unit_below", { unit: (source ?? 0) + 1 });
    const name =
      source === undefined
        ? t("playground.bias")
        : t("playground.weight_from", { name: getSourceLabel() });
    return h(
      "label",
      { class: source === this.item?.source && "chosen" },
      h("span", {}, name),
      input,
    );
  }

  /** @param {number | undefined} source @returns {number | undefined} */
  #getParameterValue(source) {
    return source === undefined ? this.#view?.bias : this.#view?.weights[source];
  }

  /** Update all inputs from the view, except the one being edited. */
  #renderValues() {
    this.#canvas.refresh();
    for (const input of this.#dialog.querySelectorAll("input")) {
      const { source, typing } = input.dataset;
      const value = this.#getParameterValue(source === undefined ? source : Number(source));
      const text = value === undefined ? "" : String(Number(value.toPrecision(6)));
      if (typing === undefined && input.value !== text) input.value = text;
    }
  }
}
