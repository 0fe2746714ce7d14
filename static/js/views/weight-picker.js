/** Three selects that identify one weight by layer, unit and source. */

import { findElements, h } from "../core/dom.js";
import { getFeatureLabel } from "../core/feature-labels.js";
import { formatLayerIndex } from "../core/notation.js";
import { state } from "../core/store.js";
import { t } from "../core/text.js";
import { getLayerLabel } from "./tab.js";

/**
 * @typedef {{layer: number, unit: number, source: number | null}} WeightIndex A null source is the
 *   bias.
 */

export class WeightPicker {
  #selects;
  #optionsKey = "";
  /** Whether the user has changed the selection. */
  isUserSelected = false;

  /** @param {HTMLElement} element @param {WeightIndex} weight @param {() => void} onChange */
  constructor(element, weight, onChange) {
    this.#selects = /** @type {HTMLSelectElement[]} */ (findElements("select", element));
    this.weight = weight;
    element.addEventListener("change", () => {
      const [layer, unit, source] = this.#selects.map(({ value }) => Number(value));
      this.setWeight({ layer, unit, source: source < 0 ? null : source });
      this.isUserSelected = true;
      onChange();
    });
  }

  /** Select `requested`, clamped to the network's shape. @param {WeightIndex} requested */
  setWeight(requested) {
    if (!state.layout) return;
    const { shapes, features } = state.layout;
    const layer = Math.min(requested.layer, shapes.length - 1);
    const [[sourceCount], [units]] = shapes.slice(layer - 1);
    const unit = Math.min(requested.unit, units - 1);
    const source =
      requested.source !== null && requested.source < sourceCount ? requested.source : null;
    this.weight = { layer, unit, source };

    const getUnitLabel = (/** @type {number} */ index) =>
      t("playground.unit_below", { unit: index + 1 });
    const createOptions = (
      /** @type {number} */ length,
      /** @type {(index: number) => string} */ getLabel,
    ) => Array.from({ length }, (_, value) => h("option", { value }, getLabel(value)));
    // Replacing the options closes an open select, so do it only when they change.
    const optionsKey = JSON.stringify([shapes, features, layer]);
    if (optionsKey !== this.#optionsKey) {
      this.#optionsKey = optionsKey;
      const layers = createOptions(shapes.length, (number) =>
        getLayerLabel(number, shapes.length - 1),
      );
      this.#selects[0].replaceChildren(...layers.slice(1));
      this.#selects[1].replaceChildren(...createOptions(units, getUnitLabel));
      this.#selects[2].replaceChildren(
        ...createOptions(sourceCount, (index) =>
          layer > 1 ? getUnitLabel(index) : getFeatureLabel(features[index]),
        ),
        h("option", { value: -1 }, t("playground.bias")),
      );
    }
    [layer, unit, source ?? -1].forEach((value, index) => {
      this.#selects[index].value = String(value);
    });
  }

  /** @param {WeightIndex} other */
  hasWeight({ layer, unit, source }) {
    const selected = this.weight;
    return selected.layer === layer && selected.unit === unit && selected.source === source;
  }

  /** The weight's symbol in the lectures' notation, as Plotly markup. */
  get symbol() {
    const { layer, unit, source } = this.weight;
    return source === null
      ? `b<sub>${unit + 1}</sub><sup>${formatLayerIndex(layer)}</sup>`
      : `w<sub>${unit + 1},${source + 1}</sub><sup>${formatLayerIndex(layer)}</sup>`;
  }
}
