/** Converts the network's outputs for one row to labelled entries. */

import { getDataLabel } from "../core/text.js";

/**
 * A single sigmoid output expands to two classes; otherwise each output is one class or target.
 * @param {import("../core/types.js").Layout} layout
 * @param {number[]} outputs
 * @param {number} maxEntries Maximum number of entries. For classes, the highest outputs are kept.
 */
export function interpretOutputs({ classes, output, target_names }, outputs, maxEntries) {
  const isProbability = Boolean(classes) && ["sigmoid", "softmax"].includes(output);
  const values = isProbability && outputs.length === 1 ? [1 - outputs[0], outputs[0]] : outputs;
  const isPerClass = classes?.length === values.length;
  const entries = [...values.keys()]
    .sort((a, b) => (isPerClass ? values[b] - values[a] : 0))
    .slice(0, maxEntries)
    .sort((a, b) => a - b)
    .map((index) => ({
      index,
      name: getDataLabel((isPerClass ? classes : target_names)[index]),
      value: values[index],
    }));
  return { isProbability, isPerClass, entries };
}
