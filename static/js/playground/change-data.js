/** Replaces the session's dataset. */

import { session } from "../core/session.js";
import { state } from "../core/store.js";

/** @import { Layout, Spec } from "../core/types.js" */

/**
 * Replace the data, restart training, and reset the settings that depend on the old data.
 * @param {(oldData: Spec["data"]) => object} getNewData Returns the new `spec.data`.
 * @param {Layout["task"]} task
 */
export function changeData(getNewData, task) {
  const createPatch = (/** @type {Spec} */ { data, network }) => {
    /** @type {Spec["data"]} */
    const newData = getNewData(data);
    const isSameTask = task === state.layout?.task;
    return {
      data: newData,
      network: {
        weights: null,
        // A shortcut from the input layer depends on the input count, so remove it.
        hidden: network.hidden.map((layer, index) =>
          layer.shortcut > index ? { ...layer, shortcut: 0 } : layer,
        ),
        ...(!isSameTask && { output: "auto" }),
      },
      training: {
        ...(!isSameTask && { loss: "auto", class_weights: null }),
        ...(!newData.validation_fraction && { early_stopping: null }),
      },
    };
  };
  return session.patch(createPatch, { reset: true });
}
