/** Labels of the network's inputs. */

import { state } from "./store.js";
import { getDataLabel } from "./text.js";

/**
 * Return the label of an input feature, with the table's column names in place of x₁ and x₂.
 * @param {string | number} name
 */
export function getFeatureLabel(name) {
  const { columns = [], usable_features = [] } = state.layout ?? {};
  const label = getDataLabel(name);
  if (!usable_features.includes(String(name))) return label;
  const names = columns.map((column) => getDataLabel(column.name));
  if (name === "x1_x2") return names.join("") === label ? label : names.join(" × ");
  return label.replace(/x[₁₂]/, (variable) => names[variable === "x₁" ? 0 : 1]);
}
