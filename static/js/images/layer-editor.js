/** The popover that edits one layer. Its ranges and choices come from the spec's schema. */

import { openPopover } from "../controls/dialogs.js";
import { applyLocks } from "../controls/visibility.js";
import { findElement, findElements, h, setText } from "../core/dom.js";
import { getOptionLabel, hasText, t } from "../core/text.js";
import { editLayers, getCurrentStack, getFieldSchemas, getLayerLabel } from "./builder.js";

const FIELD_ORDER = [
  ...["units", "filters", "kind", "size", "stride", "padding"],
  ...["activation", "batch_norm", "dropout", "dropconnect", "shortcut"],
];

const dialog = findElement("#layer-editor", document, HTMLDialogElement);
let index = 0;

/** @param {any} schema @param {any} value */
function createInput(schema, value) {
  if (schema.type === "boolean") return h("input", { type: "checkbox", checked: value });
  if (!schema.enum) {
    const step = schema.type === "integer" ? 1 : 0.05;
    const { minimum: min, maximum: max } = schema;
    return h("input", { type: "number", value: String(value), min, max, step, required: true });
  }
  const createOption = (/** @type {string} */ name) => {
    const text = hasText(`images.pools.${name}`) ? t(`images.pools.${name}`) : getOptionLabel(name);
    return h("option", { value: name, selected: name === value }, text);
  };
  return h("select", {}, ...schema.enum.map(createOption));
}

/** @param {string} name @param {any} schema @param {any} value */
function createField(name, schema, value) {
  const key = hasText(`images.layer.${name}.label`) ? "images.layer" : "fields.layer";
  const input = createInput(schema, value);
  input.addEventListener("change", () => {
    // Accept a float within range even if it is not a multiple of `step`.
    const { stepMismatch, rangeUnderflow, rangeOverflow } = input.validity;
    const isOnlyStepMismatch =
      schema.type === "number" && stepMismatch && !rangeUnderflow && !rangeOverflow;
    if (!isOnlyStepMismatch && !input.reportValidity()) return;
    const inputValue = input instanceof HTMLSelectElement ? input.value : input.valueAsNumber;
    const newValue = schema.type === "boolean" ? input.matches(":checked") : inputValue;
    editLayers((hidden) => Object.assign(hidden[index] ?? {}, { [name]: newValue }));
  });
  const help = t(`${key}.${name}.help`);
  const attributes = { "data-help": help, "data-control": `network.hidden.${name}` };
  return h("label", attributes, t(`${key}.${name}.label`), input);
}

function renderEditor() {
  const hidden = getCurrentStack()?.hidden ?? [];
  const layer = hidden[index];
  const schemas = getFieldSchemas(layer.type);
  setText(
    findElement("h2", dialog),
    t("images.stack.numbered", { number: index + 1, name: getLayerLabel(layer) }),
  );
  findElement(".fields", dialog).replaceChildren(
    ...FIELD_ORDER.filter((name) => name in schemas).map((name) =>
      createField(name, schemas[name], layer[name]),
    ),
  );
  for (const button of findElements("[data-move]", dialog))
    button.toggleAttribute("disabled", !hidden[index + Number(button.dataset.move)]);
  applyLocks();
}

/** @param {number} layerIndex @param {HTMLElement} anchor */
export function editLayer(layerIndex, anchor) {
  index = layerIndex;
  renderEditor();
  openPopover(dialog, anchor.getBoundingClientRect(), "beside");
}

/** @param {string} reason Empty if the layers are valid. */
export const showLayerError = (reason) => setText(findElement(".notice", dialog), reason);

for (const button of findElements("[data-move]", dialog)) {
  button.addEventListener("click", () => {
    const targetIndex = index + Number(button.dataset.move);
    editLayers((hidden) => hidden.splice(targetIndex, 0, ...hidden.splice(index, 1)));
    index = targetIndex;
    renderEditor();
  });
}
findElement(".remove", dialog).addEventListener("click", () => {
  dialog.close();
  editLayers((hidden) => hidden.splice(index, 1));
});
