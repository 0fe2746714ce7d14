/** Form control that selects one spec field to vary and its values. */

import { getSchemaVariants, getValueAtPath } from "../controls/schema.js";
import { bootData } from "../core/boot.js";
import { findElement, h } from "../core/dom.js";
import { t } from "../core/text.js";
import { getFieldLabel, getValueLabel } from "./labels.js";

const DROPOUTS = [0, 0.1, 0.3, 0.5];
const PENALTIES = [0, 0.0001, 0.001, 0.01, 0.1];

/** Fields listed first, with their suggested values. @type {Record<string, any[]>} */
const COMMON_FIELDS = {
  "training.optimizer": ["sgd", "momentum", "rmsprop", "adam"],
  "training.schedule.kind": ["constant", "linear", "adaptive"],
  "network.hidden.*.activation": ["tanh", "sigmoid", "relu", "linear"],
  "network.init.kind": ["xavier", "he", "uniform", "zero"],
  settings: [
    {},
    { "training.l1": 0.001 },
    { "training.l2": 0.003 },
    { "network.hidden.*.dropout": 0.2 },
    { "network.hidden.*.dropconnect": 0.2 },
  ],
  "training.learning_rate": [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10],
  "network.depth": [1, 2, 3, 4],
  "network.width": [1, 2, 4, 8, 16],
  "training.batch_size": [5, 20, 80, "full"],
};

/** @type {Record<string, any[]>} */
const SUGGESTED_VALUES = {
  ...COMMON_FIELDS,
  "data.name": ["circle", "xor", "moons", "spiral"],
  "data.seed": [0, 1, 2, 3],
  "data.samples": [50, 100, 200, 500],
  "data.noise": [0, 0.1, 0.3, 0.5],
  "data.features": [
    ["x1", "x2"],
    ["x1", "x2", "x1_x2"],
    ["x1", "x2", "x1_squared", "x2_squared"],
    ["x1", "x2", "sin_x1", "sin_x2"],
  ],
  "network.hidden.*.dropout": DROPOUTS,
  "network.hidden.*.dropconnect": DROPOUTS,
  "network.input_dropout": DROPOUTS,
  "network.init.scale": [0.01, 0.1, 1, 10],
  "training.momentum": [0, 0.5, 0.9, 0.99],
  "training.l1": PENALTIES,
  "training.l2": PENALTIES,
  "training.target_loss": [0.1, 0.01],
};

/** The other spec fields that have a label in the catalogue. */
const ALL_PATHS = Object.keys(bootData.texts)
  .flatMap((key) => key.match(/^fields\.(.+\..+)\.label$/)?.[1] ?? [])
  .map((path) => path.replace(/^layer/, "network.hidden.*"))
  .filter(
    (path) =>
      !(path in COMMON_FIELDS) && !path.endsWith(".units") && getSchemaVariants(path).length,
  );

/** Return the selectable values for `path`, or null for free text input. @param {string} path */
function getChoices(path) {
  const [schema] = getSchemaVariants(path);
  if (path === "data.name") return Object.keys(bootData.datasets);
  if (schema?.type === "boolean") return [false, true];
  return (
    schema?.enum ??
    (typeof SUGGESTED_VALUES[path]?.[0] === "object" ? SUGGESTED_VALUES[path] : null)
  );
}

/** @param {unknown} value */
const serializeValue = (value) => JSON.stringify(value);

export class VariationControl {
  #select;
  #container;
  /** @type {() => any[]} */
  values = () => [];

  /** @param {HTMLElement} element @param {() => any} getSpec @param {() => void} onChange */
  constructor(element, getSpec, onChange) {
    this.#select = findElement("select", element, HTMLSelectElement);
    this.#container = findElement(".values", element);
    this.onChange = onChange;
    const createOptionGroup = (/** @type {string} */ name, /** @type {string[]} */ paths) =>
      h(
        "optgroup",
        { label: t(`experiments.setup.groups.${name}`) },
        ...paths.map((path) => h("option", { value: path }, getFieldLabel(path))),
      );
    this.#select.append(
      h("option", { value: "" }, t("experiments.setup.nothing")),
      createOptionGroup("usual", Object.keys(COMMON_FIELDS)),
      ...["data", "network", "training"].map((section) =>
        createOptionGroup(
          section,
          ALL_PATHS.filter((path) => path.startsWith(section)),
        ),
      ),
    );
    this.#select.addEventListener("change", () => {
      const { path } = this;
      const currentValue =
        getValueAtPath(getSpec(), path.replace("*", "0")) ?? getSchemaVariants(path)[0]?.default;
      this.setSelection(path, SUGGESTED_VALUES[path] ?? getChoices(path) ?? [currentValue ?? 0]);
      onChange();
    });
  }

  get path() {
    return this.#select.value;
  }

  /** Disable the option for `path`, which the other control varies. @param {string} path */
  disablePath(path) {
    for (const option of this.#select.options) option.disabled = !!path && option.value === path;
  }

  /** @param {string} path @param {any[]} values */
  setSelection(path, values) {
    // An experiment created through the REST API may vary a path that has no option.
    if (![...this.#select.options].some((option) => option.value === path))
      this.#select.append(h("option", { value: path }, path));
    this.#select.value = path;
    const choices = getChoices(path);
    const isFreeText = !choices && values.every((value) => typeof value !== "object");
    if (!path) this.#container.replaceChildren();
    else if (isFreeText) this.#renderTextInput(values);
    else this.#renderChips(choices ?? [], values);
  }

  /** @param {any[]} values */
  #renderTextInput(values) {
    const input = h("textarea", {
      rows: values.length > 5 ? 3 : 1,
      required: true,
      autocomplete: "off",
      "aria-label": t("experiments.setup.values", { field: getFieldLabel(this.path) }),
      "data-help": t("experiments.setup.values_help"),
      oninput: this.onChange,
    });
    input.value = values.join(", ");
    this.values = () =>
      (
        input.value
          .normalize("NFKC")
          .replaceAll("−", "-")
          .match(/[^\s,;、]+/g) ?? []
      ).map((token) => (Number.isFinite(Number(token)) ? Number(token) : token));
    this.#container.replaceChildren(input);
  }

  /** @param {any[]} choices @param {any[]} values */
  #renderChips(choices, values) {
    const options = new Map([...choices, ...values].map((value) => [serializeValue(value), value]));
    const selectedKeys = new Set(values.map(serializeValue));
    this.values = () =>
      [...options].filter(([key]) => selectedKeys.has(key)).map(([, value]) => value);
    const chips = [...options].map(([key, value]) => {
      const onclick = () => {
        if (!selectedKeys.delete(key)) selectedKeys.add(key);
        chip.setAttribute("aria-pressed", String(selectedKeys.has(key)));
        this.onChange();
      };
      const chip = h(
        "button",
        { type: "button", class: "chip", "aria-pressed": String(selectedKeys.has(key)), onclick },
        getValueLabel(this.path, value),
      );
      return chip;
    });
    this.#container.replaceChildren(...chips);
  }
}
