/** Truth table with toggle buttons for the targets. The other cells come from the session. */

import { findElements, h, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { formatSubscripted } from "./network-diagram.js";

/**
 * @typedef {object} Column
 * @property {Node | string} heading
 * @property {string[]} cells
 */

export class TruthTable {
  /** The row that the diagram shows. */
  row = 1;
  #shape = "";

  /**
   * @param {HTMLElement} element
   * @param {(row: number) => void} onToggle
   * @param {() => void} onRowSelect
   */
  constructor(element, onToggle, onRowSelect) {
    this.element = element;
    this.onToggle = onToggle;
    this.onRowSelect = onRowSelect;
  }

  /** @param {number[][]} inputs @param {Column[]} hiddenColumns */
  #buildRows(inputs, hiddenColumns) {
    const headings = [
      ...inputs[0].map((_, index) => formatSubscripted("x", index)),
      ...hiddenColumns.map((column) => column.heading),
      "y",
      t("workshop.table.wanted"),
    ];
    const rows = inputs.map((bits, row) => {
      const selectRow = () => {
        this.row = row;
        this.onRowSelect();
      };
      return h(
        "tr",
        { onpointerenter: selectRow, onfocusin: selectRow },
        ...bits.map((bit) => h("td", { class: "given" }, String(bit))),
        ...hiddenColumns.map(() => h("td", { class: "middle" })),
        h("td", { class: "answer" }),
        h("td", {}, h("button", { type: "button", onclick: () => this.onToggle(row) })),
      );
    });
    this.element.replaceChildren(
      h("thead", {}, h("tr", {}, ...headings.map((text) => h("th", { scope: "col" }, text)))),
      h("tbody", {}, ...rows),
    );
  }

  /**
   * @param {any} table The `truth_table` view.
   * @param {Column[]} hiddenColumns Columns between the inputs and the output.
   */
  render({ inputs, targets, picked }, hiddenColumns) {
    const shape = `${inputs.length} ${hiddenColumns.length}`;
    if (shape !== this.#shape) this.#buildRows(inputs, hiddenColumns);
    this.#shape = shape;
    this.row = Math.min(this.row, inputs.length - 1);
    findElements("tbody tr", this.element).forEach((rowElement, row) => {
      rowElement.classList.toggle("selected", row === this.row);
      rowElement.classList.toggle("wrong", picked[row] !== targets[row]);
      const texts = [...hiddenColumns.map(({ cells }) => cells[row]), picked[row], targets[row]];
      const cells = findElements(".middle, .answer, button", rowElement);
      for (const [index, cell] of cells.entries()) setText(cell, String(texts[index]));
      const button = cells[cells.length - 1];
      button.setAttribute("aria-pressed", String(targets[row] === 1));
      button.setAttribute(
        "aria-label",
        t("workshop.table.flip", { value: targets[row], row: inputs[row].join(" ") }),
      );
    });
  }
}
