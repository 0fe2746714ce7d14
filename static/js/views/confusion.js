/** Confusion matrix table: one row per true class, one column per predicted class. */

import { findElements, h, setText } from "../core/dom.js";
import { state } from "../core/store.js";
import { formatCount, formatPercent, t } from "../core/text.js";
import { createSwatch } from "../drawing/points.js";

// With more classes, the headers are too narrow for swatches.
const MAX_SWATCH_CLASSES = 5;

/** @param {HTMLTableElement} table @param {string[]} names */
function buildTable(table, names) {
  const createHeaderCell = (/** @type {string} */ scope, /** @type {number} */ label) =>
    h(
      "th",
      { scope, title: names[label] },
      names.length <= MAX_SWATCH_CLASSES && createSwatch(label),
      names[label],
    );
  const headerRow = h(
    "tr",
    {},
    h("td", {}, t("drawer.metrics.corner")),
    ...names.map((_, label) => createHeaderCell("col", label)),
    h("th", { scope: "col", class: "rate" }, t("drawer.metrics.recall")),
  );
  const rows = names.map((_, row) =>
    h(
      "tr",
      {},
      createHeaderCell("row", row),
      ...names.map((_, column) => h("td", { class: row === column ? "right" : "wrong" })),
      h("td", { class: "rate" }),
    ),
  );
  table.replaceChildren(h("thead", {}, headerRow), h("tbody", {}, ...rows));
  table.classList.add("confusion");
  table.style.setProperty("--classes", String(names.length));
}

/**
 * @param {HTMLTableElement} table
 * @param {import("../core/types.js").Tensor} matrix One split's matrix from the `metrics` view.
 * @param {string[]} names
 */
export function drawConfusion(table, { values }, names) {
  const renderKey = JSON.stringify([state.theme, names]);
  if (table.dataset.built !== renderKey) {
    table.dataset.built = renderKey;
    buildTable(table, names);
  }
  findElements("tbody tr", table).forEach((row, rowIndex) => {
    const counts = Array.from(
      values.subarray(rowIndex * names.length, (rowIndex + 1) * names.length),
    );
    const total = counts.reduce((sum, value) => sum + value);
    const cells = findElements("td", row);
    counts.forEach((sampleCount, column) => {
      setText(cells[column], formatCount(sampleCount));
      // The square root keeps small counts visible next to large ones.
      cells[column].style.setProperty("--share", Math.sqrt(sampleCount / (total || 1)).toFixed(2));
      cells[column].classList.toggle("none", !sampleCount);
    });
    setText(cells[names.length], formatPercent(counts[rowIndex] / total, 0));
  });
}
