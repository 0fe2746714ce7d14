/** The Predict tab: a form for one row in original units, with a live prediction. */

import { ApiError, requestJson } from "../core/api.js";
import { findElement, findElements, h, runWhileVisible, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { formatDecimal, formatPercent, formatSignificant, getDataLabel, t } from "../core/text.js";
import { interpretOutputs } from "../drawing/outputs.js";
import { getClassColour } from "../drawing/palette.js";
import { createSwatch } from "../drawing/points.js";

/** @import { Layout } from "../core/types.js" */

const REQUEST_INTERVAL_MS = 150;
const MAX_CLASSES = 6;

/**
 * Create the input for column `index`, initialized to `layout.typical[index]`.
 * @param {Layout} layout
 * @param {number} index
 */
function createField({ columns, typical }, index) {
  const { name, categories } = columns[index];
  const id = `predict-${index}`;
  const missingLabel = t("tables.predict.unknown");
  const control = categories
    ? h(
        "select",
        { id },
        ...categories.map((value, itemIndex) =>
          h("option", { value, selected: itemIndex === typical[index] }, value),
        ),
        h("option", { value: "" }, missingLabel),
      )
    : h("input", {
        id,
        type: "number",
        step: "any",
        value: Number(typical[index].toPrecision(4)),
        placeholder: missingLabel,
      });
  return h("div", { class: "field" }, h("label", { for: id }, getDataLabel(name)), control);
}

/** @param {HTMLElement} fields */
function readRow(fields) {
  return /** @type {HTMLInputElement[]} */ (findElements("input, select", fields)).map(
    (control) => {
      if (control.validity.badInput) {
        const column = control.labels?.[0].textContent;
        throw new ApiError(422, { message: t("tables.predict.not_number", { column }) });
      }
      if (!control.value) return null;
      return control.type === "number" ? control.valueAsNumber : control.value;
    },
  );
}

/**
 * @param {HTMLElement} resultElement
 * @param {Layout} layout
 * @param {{outputs: number[][], labels?: (string | number)[]}} reply
 */
function renderPrediction(resultElement, layout, { outputs, labels }) {
  const { isProbability, isPerClass, entries } = interpretOutputs(layout, outputs[0], MAX_CLASSES);
  const name = getDataLabel(layout.target_names[0]);
  const value = labels
    ? getDataLabel(labels[0])
    : formatSignificant(outputs[0][0] ?? Number.NaN, 5);
  setText(findElement(".verdict", resultElement), `${name} ${labels ? "=" : "≈"} ${value}`);
  const visibleEntries = labels ? entries : entries.slice(1);
  findElement(".shares", resultElement).replaceChildren(
    ...visibleEntries.flatMap(({ index, name, value }) => [
      h("span", {}, isPerClass && createSwatch(index), h("span", {}, name)),
      h("i", {
        style: isProbability && `width: ${value * 100}%; background: ${getClassColour(index)}`,
      }),
      h("b", {}, isProbability ? formatPercent(value) : formatDecimal(value)),
    ]),
  );
}

/** @param {HTMLElement} section */
export default function mount(section) {
  const [form, fields, resultElement] = ["form", ".row", ".answer"].map((selector) =>
    findElement(selector, section),
  );
  let [isBusy, isStale, renderedKey] = [false, false, ""];

  async function requestPrediction() {
    const { layout, status, connected } = state;
    isStale = isBusy;
    if (isBusy || !layout || !connected) return;
    isBusy = true;
    const columnsKey = JSON.stringify([state.spec?.data.name, layout.columns]);
    if (columnsKey !== renderedKey)
      fields.replaceChildren(
        ...layout.columns.map((_, itemIndex) => createField(layout, itemIndex)),
      );
    renderedKey = columnsKey;
    let reason = "";
    try {
      const response = await requestJson("POST", `${session.path}/predict`, {
        inputs: [readRow(fields)],
      });
      if (layout === state.layout) renderPrediction(resultElement, layout, response);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      reason = error.reason;
    } finally {
      setTimeout(() => {
        isBusy = false;
        if (isStale) requestPrediction();
      }, REQUEST_INTERVAL_MS);
    }
    setText(findElement(".notice", resultElement), reason);
    const textKey = status?.updates ? "tables.predict.after" : "tables.predict.untrained";
    setText(findElement("small", resultElement), t(textKey, { epoch: status?.epoch }));
    // Disable announcements during training, because the text changes continuously.
    findElement(".verdict", resultElement).ariaLive = state.playing ? "off" : "polite";
  }

  form.addEventListener("input", requestPrediction);
  form.addEventListener("submit", (event) => event.preventDefault());
  runWhileVisible(section, () => store.watch(["layout", "status", "theme"], requestPrediction));
}
