/** The microscope of a mixture of experts: one row for each expert, from the gate to the deltas. */

import { findElement, h } from "../core/dom.js";
import { state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { getExpertColour } from "../drawing/experts.js";
import { formatNumber } from "./mathml.js";
import { microscopeStore } from "./state.js";

/** @import { Trace } from "./trace-reader.js" */

const DIGITS = 4;
const MAX_LISTED_OUTPUTS = 3;

/** @param {number | null | (number | null)[]} value The server sends a non-finite number as null. */
function formatValues(value) {
  const values = [value].flat();
  const texts = values
    .slice(0, MAX_LISTED_OUTPUTS)
    .map((number) => formatNumber(number ?? Number.NaN, DIGITS));
  if (values.length > MAX_LISTED_OUTPUTS) texts.push("…");
  return values.length > 1 ? `(${texts.join(", ")})` : texts[0];
}

/** Render `formula`, in which `_k` and `_j` are subscripts. @param {string} formula */
const renderFormula = (formula) =>
  h(
    "var",
    {},
    ...formula.split(/_([kj])/).map((part, index) => (index % 2 ? h("sub", {}, part) : part)),
  );

/** Return the formula of each array of `trace.mixture`. @param {Trace} trace */
const getColumnFormulas = ({ loss_function }) => ({
  gate: "g_k",
  outputs: "a_k",
  likelihoods: loss_function === "squared" ? "p_k = exp(−‖y − a_k‖² / 2)" : "p_k = P_k(y)",
  responsibilities: "h_k = g_k p_k / Σ_j g_j p_j",
  expert_deltas: "δ = h_k (y − a_k)",
  gate_deltas: "δ = h_k − g_k",
});

/** @param {Trace} trace */
function renderTable(trace) {
  const columns = Object.entries(getColumnFormulas(trace));
  const headers = columns.map(([name, formula]) =>
    h("th", { scope: "col" }, t(`experts.table.${name}`), renderFormula(formula)),
  );
  const rows = Array.from({ length: trace.mixture.gate.length }, (_, expert) =>
    h(
      "tr",
      { style: `--expert: ${getExpertColour(expert)}` },
      h("th", { scope: "row" }, t("experts.expert", { number: expert + 1 })),
      ...columns.map(([name]) => {
        const value = trace.mixture[name][expert];
        const hasBar = name === "gate" || name === "responsibilities";
        const attributes = { class: hasBar && "share", style: hasBar && `--share: ${value ?? 0}` };
        return h("td", { ...attributes, "data-column": name }, formatValues(value));
      }),
    ),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, h("td"), ...headers)), h("tbody", {}, ...rows));
}

/** @param {Trace} trace */
function renderSummary({ targets, layers, loss, class_weight }) {
  const formulas = [
    `y = ${formatValues(targets)}`,
    `a = Σ_k g_k a_k = ${formatValues(layers.at(-1).a)}`,
    `J = −ln Σ_k g_k p_k = ${formatValues(loss)}`,
  ];
  const note = class_weight && t("experts.table.weighted", { weight: formatValues(class_weight) });
  return [...formulas.map(renderFormula), h("small", {}, note || "")];
}

/** @param {HTMLElement} panel */
export function mountResponsibilities(panel) {
  const section = findElement(".responsibilities", panel);
  const row = findElement("input", section, HTMLInputElement);
  function renderSection() {
    const { trace } = microscopeStore.state;
    section.hidden = !trace?.mixture;
    if (!trace?.mixture) return;
    row.max = String(state.layout?.rows[/** @type {"train"} */ (trace.part)]);
    row.value = trace.sample + 1;
    findElement("label span", section).textContent = t(`microscope.panel.${trace.part}`);
    findElement(".table", section).replaceChildren(renderTable(trace));
    findElement(".summary", section).replaceChildren(...renderSummary(trace));
  }
  row.addEventListener("change", () => {
    const part = microscopeStore.state.point?.part ?? "train";
    if (row.reportValidity())
      microscopeStore.update({ point: { part, sample: row.valueAsNumber - 1 }, subject: "point" });
  });
  microscopeStore.watch(["trace"], renderSection);
  store.watch(["theme"], renderSection);
}
