/** Diagram controls: layer and unit counts, input features and layer settings. */

import { openPopover } from "../controls/dialogs.js";
import { getSchemaVariants } from "../controls/schema.js";
import { applyLocks } from "../controls/visibility.js";
import { bootData } from "../core/boot.js";
import { createIcon, findElement, h, setText } from "../core/dom.js";
import { getFeatureLabel } from "../core/feature-labels.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { formatCount, getOptionLabel, t } from "../core/text.js";

/** @import { HiddenLayer, Spec } from "../core/types.js" */

const MAX_LAYERS = getSchemaVariants("network.hidden")[0].maxItems ?? 0;
const MAX_UNITS = getSchemaVariants("network.hidden.0.units")[0].maximum ?? 0;
// Up to this count a click adds or removes one unit; above it, a click doubles or halves it.
const DOUBLING_THRESHOLD = 16;
const COMPACT_SPACING_THRESHOLD = 80;

/**
 * Apply `transform` to the hidden layers and remove shortcuts between unequal sizes.
 * @param {(hidden: HiddenLayer[]) => HiddenLayer[]} transform
 */
function updateLayers(transform) {
  return session.patch((/** @type {Spec} */ spec) => {
    const hidden = transform(spec.network.hidden);
    const sizes = [state.layout?.shapes[0][0], ...hidden.map((layer) => layer.units)];
    const validLayers = hidden.map((layer, index) =>
      sizes[index + 1 - layer.shortcut] === layer.units ? layer : { ...layer, shortcut: 0 },
    );
    return { network: { hidden: validLayers, weights: null } };
  });
}

/** @param {number} index @param {1 | -1} direction */
function resizeLayer(index, direction) {
  const getNewUnitCount = (/** @type {number} */ units) =>
    units + direction > DOUBLING_THRESHOLD || units > DOUBLING_THRESHOLD
      ? Math.min(Math.max(Math.round(units * 2 ** direction), DOUBLING_THRESHOLD), MAX_UNITS)
      : Math.max(units + direction, 1);
  return updateLayers((hidden) =>
    hidden.map((layer, layerIndex) =>
      layerIndex === index ? { ...layer, units: getNewUnitCount(layer.units) } : layer,
    ),
  );
}

/** @param {number} index @param {HTMLElement} opener */
function openSettings(index, opener) {
  const dialog = findElement("#layer-settings", document, HTMLDialogElement);
  const fields = /** @type {DocumentFragment} */ (
    findElement("template", dialog, HTMLTemplateElement).content.cloneNode(true)
  );
  for (const field of fields.querySelectorAll("spec-field")) {
    for (const attribute of field.attributes)
      attribute.value = attribute.value.replace("#", String(index));
  }
  setText(findElement("h2", dialog), t("playground.layer", { number: index + 1 }));
  findElement(".fields", dialog).replaceChildren(fields);
  findElement(".remove", dialog).onclick = () =>
    updateLayers((hidden) => hidden.filter((_, layerIndex) => layerIndex !== index));
  applyLocks();
  // The fields are laid out in the next frame. Close the dialog if a lesson or link hid them all.
  requestAnimationFrame(() => {
    openPopover(dialog, opener.getBoundingClientRect());
    if (!findElement(".fields", dialog).offsetHeight) dialog.close();
  });
}

/** @param {number} index */
function createLayerHeader(index) {
  const number = index + 1;
  /** @type {(name: "minus" | "plus", label: string, direction: 1 | -1) => HTMLElement} */
  const createButton = (name, label, direction) =>
    h(
      "button",
      {
        class: `mini ${name}`,
        "data-control": "network.hidden.units",
        "aria-label": label,
        "data-help": label,
        onclick: () => resizeLayer(index, direction),
      },
      createIcon(name),
    );
  const settings = h("button", {
    class: "layer-chip",
    "data-help": t("playground.layer_help"),
    onclick: () => openSettings(index, settings),
  });
  settings.append(h("span"), createIcon("down"));
  return h(
    "div",
    { class: "layer-head", role: "group", "aria-label": t("playground.layer", { number }) },
    h(
      "div",
      { class: "stepper" },
      createButton("minus", t("playground.remove_unit", { number }), -1),
      h("b"),
      createButton("plus", t("playground.add_unit", { number }), 1),
    ),
    settings,
  );
}

/** Update the headers in place, to preserve keyboard focus. @param {HTMLElement} headers */
function renderLayerHeaders(headers) {
  const { spec, diagram } = state;
  const hidden = spec?.network.hidden;
  if (!hidden || diagram?.sizes.length !== hidden.length + 2) return;
  while (headers.children.length > hidden.length) headers.lastElementChild?.remove();
  while (headers.children.length < hidden.length)
    headers.append(createLayerHeader(headers.children.length));
  headers.classList.toggle("tight", diagram.spacing < COMPACT_SPACING_THRESHOLD);
  hidden.forEach((layer, index) => {
    const header = /** @type {HTMLElement} */ (headers.children[index]);
    const hasExtraOptions =
      layer.dropout || layer.dropconnect || layer.batch_norm || layer.shortcut;
    header.style.left = `${diagram.getCentreX(index + 1)}px`;
    header.style.maxWidth = `${diagram.spacing - 2}px`;
    setText(findElement("b", header), formatCount(layer.units));
    findElement(".minus", header, HTMLButtonElement).disabled = layer.units === 1;
    const chip = findElement(".layer-chip", header);
    setText(findElement("span", chip), getOptionLabel(layer.activation));
    chip.classList.toggle("extras", Boolean(hasExtraOptions));
    chip.setAttribute(
      "aria-label",
      t("playground.layer_settings", {
        number: index + 1,
        activation: getOptionLabel(layer.activation),
      }),
    );
  });
  applyLocks();
}

/** @param {string} name */
function toggleFeature(name) {
  return session.patch((/** @type {Spec} */ { data }) => {
    const features = state.layout?.usable_features.filter(
      (feature) => data.features.includes(feature) !== (feature === name),
    );
    return { data: { features }, network: { weights: null } };
  });
}

/** @param {HTMLElement} row */
function renderFeatures(row) {
  const { usable_features: usable = [], features = [] } = state.layout ?? {};
  const chips = findElement("div", row);
  row.hidden = !usable.length;
  if (chips.textContent !== usable.map(getFeatureLabel).join("")) {
    chips.replaceChildren(
      ...usable.map((name) =>
        h(
          "button",
          {
            class: "chip math",
            "data-control": `data.features.${name}`,
            "data-help": t("playground.feature_help", { name: getFeatureLabel(name) }),
            onclick: () => toggleFeature(name),
          },
          getFeatureLabel(name),
        ),
      ),
    );
  }
  usable.forEach((name, index) => {
    chips.children[index].setAttribute("aria-pressed", String(features.includes(name)));
  });
}

/** @param {HTMLElement} panel */
export function mountLayerControls(panel) {
  const [removeButton, addButton] = ["#remove-layer", "#add-layer"].map((id) =>
    findElement(id, panel, HTMLButtonElement),
  );
  addButton.addEventListener("click", () =>
    updateLayers((hidden) => [...hidden, hidden.at(-1) ?? bootData.defaults.network.hidden[1]]),
  );
  removeButton.addEventListener("click", () => updateLayers((hidden) => hidden.slice(0, -1)));
  store.watch(["spec", "diagram"], () => renderLayerHeaders(findElement(".layer-heads", panel)));
  store.watch(["spec"], () => {
    if (!state.spec || !state.layout) return;
    const layers = state.spec.network.hidden.length;
    removeButton.disabled = !layers;
    addButton.disabled = layers >= MAX_LAYERS;
    setText(findElement(".layer-count", panel), t("playground.layers", { layers }));
    setText(
      findElement(".parameters", panel),
      t("playground.parameters", { count: state.layout.parameters }),
    );
    renderFeatures(findElement(".features", panel));
  });
}
