/**
 * `<spec-field path="training.l2">` edits one field of the session's spec. The input type, range
 * and options come from the JSON schema. Attributes:
 *
 *   ladder="0 0.1 1"   a select with these preset values and an option to enter another
 *   slider="max step"  a range input; `percent` formats its value as a percentage
 *   explain            show the help text inline instead of in a tooltip
 *   when="path=a,b"    visible only while the field at `path` has one of these values;
 *                      without `=`, while it is not null
 *   disabled-when      disabled while this condition holds; same syntax as `when`
 *   reset              a change also restarts training
 *
 * A `*` in the path matches every layer.
 */

import { ApiError } from "../core/api.js";
import { h, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { formatPercent, getOptionLabel, t } from "../core/text.js";
import { buildPatch, getFieldTextKey, getSchemaVariants, getValueAtPath } from "./schema.js";
import { showToast } from "./toast.js";

const OTHER = "other";
const MIXED = "mixed";
// These fields change the network's shape or initialization, so explicit weights are cleared.
const INVALIDATES_WEIGHTS = /^seed$|^network\.(init|experts)|\.units$|^data\.(classes|bits)$/;
const DEFAULT_VALIDATION_FRACTION = 0.2;
let nextFieldId = 0;

/**
 * Return the values of a checkbox for the field at `path`, or undefined if it needs another input.
 * @param {string} path
 */
function getCheckboxValues(path) {
  const [first, second] = getSchemaVariants(path);
  if (first.type === "boolean") return { on: true, off: false };
  if (second?.type === "null" && (first.const || first.type === "object"))
    return { on: first.const ?? {}, off: null };
}

/**
 * Return the patch that keeps early stopping and its validation split consistent, if one is needed.
 * @param {string} path @param {unknown} value
 */
function getEarlyStoppingPatch(path, value) {
  const { validation_fraction, test_fraction } = state.spec?.data ?? {};
  if (path === "data.validation_fraction" && !value) return { training: { early_stopping: null } };
  if (path !== "training.early_stopping" || !value || validation_fraction) return undefined;
  const halfOfTraining = Math.round(50 * (1 - test_fraction)) / 100;
  return { data: { validation_fraction: Math.min(DEFAULT_VALIDATION_FRACTION, halfOfTraining) } };
}

class SpecField extends HTMLElement {
  /** @type {HTMLInputElement | HTMLSelectElement} */
  #input = h("input");
  #valueOutput = h("output");
  /** Set during a drag, so that its edits form one undo step. @type {object | undefined} */
  #gesture;
  #unwatch = () => {};

  get #path() {
    return this.getAttribute("path") ?? "";
  }

  get #value() {
    if (!this.#path.includes("*")) return getValueAtPath(state.spec, this.#path);
    const [list, name] = this.#path.split(".*.");
    const values = new Set(
      getValueAtPath(state.spec, list)?.flatMap((/** @type {any} */ item) => item[name] ?? []),
    );
    return values.size > 1 ? MIXED : [...values][0];
  }

  connectedCallback() {
    const key = getFieldTextKey(this.#path);
    const id = `field-${nextFieldId++}`;
    const hasInlineHelp = this.hasAttribute("explain");
    this.dataset.control ??= this.#path.replace(/\.[\d*]+\./, ".");
    if (!hasInlineHelp) this.dataset.help = t(`${key}.help`);
    this.replaceChildren(
      h("label", { for: id }, t(`${key}.label`)),
      this.#input,
      h("small", { id: `${id}-help`, hidden: !hasInlineHelp }, t(`${key}.help`)),
    );
    this.#input.id = id;
    this.#setInput(this.#createInput());
    if (this.hasAttribute("slider")) this.#input.before(this.#valueOutput);
    this.#valueOutput.setAttribute("aria-hidden", "true");
    this.#unwatch = store.watch(["spec"], () => this.#render());
  }

  disconnectedCallback() {
    this.#unwatch();
  }

  /** @param {HTMLInputElement | HTMLSelectElement} input */
  #setInput(input) {
    input.id = this.#input.id;
    input.setAttribute("aria-describedby", `${input.id}-help`);
    input.addEventListener("change", () => this.#commitValue());
    this.#input.replaceWith(input);
    this.#input = input;
  }

  #createInput() {
    const variants = getSchemaVariants(this.#path);
    if (getCheckboxValues(this.#path)) return h("input", { type: "checkbox" });
    if (variants[0].enum || this.hasAttribute("ladder")) return h("select");
    if (!this.hasAttribute("slider")) return this.#createNumberInput();
    const [max, step] = this.getAttribute("slider")?.split(" ") ?? [];
    const oninput = () => {
      this.#gesture ??= {};
      this.#sendValue(Number(this.#input.value));
      this.#renderSliderValue(Number(this.#input.value));
    };
    return h("input", { type: "range", min: variants[0].minimum, max, step, oninput });
  }

  #createNumberInput() {
    const variants = getSchemaVariants(this.#path);
    const [{ minimum: min, maximum: max, type }] = variants;
    const placeholder = variants.some((variant) => variant.type === "null") && t("options.none");
    return h("input", {
      type: "number",
      min,
      max,
      step: type === "integer" ? 1 : "any",
      placeholder,
    });
  }

  /** @param {HTMLSelectElement} select @param {string | number} value */
  #renderOptions(select, value) {
    const presetValues = this.getAttribute("ladder")?.split(" ").map(Number);
    const numbers = [
      ...new Set([...(presetValues ?? []), ...(typeof value === "number" ? [value] : [])]),
    ];
    const enumValues = getSchemaVariants(this.#path).flatMap(
      (variant) => variant.enum ?? variant.const ?? [],
    );
    const choices = [
      ...numbers.sort((a, b) => a - b),
      ...new Set(enumValues),
      ...(presetValues ? [OTHER] : []),
      ...(value === MIXED ? [MIXED] : []),
    ];
    if (choices.join() === [...select.options].map((option) => option.value).join()) return;
    select.replaceChildren(
      ...choices.map((choice) =>
        h("option", { value: choice, disabled: choice === MIXED }, getOptionLabel(choice)),
      ),
    );
  }

  /** @param {number} value */
  #renderSliderValue(value) {
    setText(
      this.#valueOutput,
      this.hasAttribute("percent") ? formatPercent(value, 0) : String(value),
    );
  }

  /** @param {string} attribute The name of an attribute that holds `path` or `path=a,b`. */
  #matchesCondition(attribute) {
    const [path, values] = this.getAttribute(attribute)?.split("=") ?? [];
    if (!path) return false;
    const actual = getValueAtPath(state.spec, path);
    return values?.split(",").includes(String(actual)) ?? Boolean(actual);
  }

  #render() {
    const [input, value] = [this.#input, this.#value];
    if (this.hasAttribute("when")) this.hidden = !this.#matchesCondition("when");
    input.disabled = value === undefined || this.#matchesCondition("disabled-when");
    if (this.#gesture || value === undefined) return;
    if (input instanceof HTMLSelectElement) this.#renderOptions(input, value);
    else if (input.type === "checkbox") input.checked = Boolean(value);
    else if (input.type === "range") this.#renderSliderValue(value);
    input.value = value ?? "";
  }

  async #commitValue() {
    const input = this.#input;
    if (input.value === OTHER) return this.#showCustomInput();
    if (input instanceof HTMLInputElement && input.validity.badInput) return this.#render();
    const number = input.value === "" ? null : Number(input.value);
    if (input instanceof HTMLInputElement && input.type === "checkbox")
      await this.#sendValue(getCheckboxValues(this.#path)?.[input.checked ? "on" : "off"]);
    else await this.#sendValue(Number.isNaN(number) ? input.value : number);
    this.#gesture = undefined;
  }

  #showCustomInput() {
    const [list, numberInput] = [this.#input, this.#createNumberInput()];
    numberInput.style.width = `${list.offsetWidth}px`;
    this.#setInput(numberInput);
    this.#render();
    numberInput.addEventListener(
      "blur",
      () => {
        this.#setInput(this.#createInput());
        this.#render();
      },
      { once: true },
    );
    numberInput.focus();
    numberInput.select();
  }

  /** @param {unknown} value */
  async #sendValue(value) {
    const dependentPatch = getEarlyStoppingPatch(this.#path, value);
    const createPatch = (/** @type {import("../core/types.js").Spec} */ spec) => {
      const fieldPatch = { ...dependentPatch, ...buildPatch(spec, this.#path.split("."), value) };
      return INVALIDATES_WEIGHTS.test(this.#path)
        ? { ...fieldPatch, network: { ...fieldPatch.network, weights: null } }
        : fieldPatch;
    };
    try {
      await session.patch(createPatch, {
        gesture: this.#gesture,
        // The network must not have been trained on the new validation rows.
        reset: this.hasAttribute("reset") || Boolean(dependentPatch),
      });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      showToast(
        t("page.labelled", {
          label: t(`${getFieldTextKey(this.#path)}.label`),
          text: error.reason,
        }),
        "error",
      );
      this.#gesture = undefined;
      this.#render();
    }
  }
}

customElements.define("spec-field", SpecField);
