/** An exercise's network diagram: its values, and highlighting of an entry's operands. */

import { findElement, findElements, setText } from "../core/dom.js";
import { formatSignificant } from "../core/text.js";

/** @param {Record<string, number>} numbers Given and entered values, by name. */
export function renderDiagramValues(numbers) {
  for (const element of findElements(".sketch [data-name]")) {
    const value = numbers[element.dataset.name ?? ""];
    if (element.matches("line")) {
      element.classList.toggle("negative", value < 0);
      element.style.strokeWidth = String(1 + 2.5 * Math.abs(value));
    } else {
      // A given value, such as 12.34, must not be rounded.
      const digits = element.matches(".given, .input") ? 6 : 3;
      const text = value === undefined ? "?" : formatSignificant(value, digits);
      setText(findElement("b", element), text);
    }
  }
}

/** @param {string[]} names */
export function highlightOperands(names) {
  for (const element of findElements(".sketch [data-name]")) {
    const elementNames = `${element.dataset.name} ${element.dataset.also}`.split(" ");
    element.classList.toggle(
      "highlighted",
      elementNames.some((name) => names.includes(name)),
    );
  }
}
