/** Caption sentences that qualify an experiment's figure. */

import { t } from "../core/text.js";
import { getFieldLabel, getValueLabel } from "./labels.js";

/** @import { ExperimentReport } from "./state.js" */

/** @param {ExperimentReport} report */
export function describeTrainingLength({ state, runs, epochs }) {
  if (state === "done") return t("experiments.length.done", { epochs });
  const reachedEpochs = runs.map((run) => run.epoch);
  return t("experiments.length.partial", {
    low: Math.min(...reachedEpochs),
    high: Math.max(...reachedEpochs),
    epochs,
  });
}

/**
 * Name a varied field whose values gave the same final loss for every seed, if there is one.
 * @param {ExperimentReport} report
 */
export function describeIdenticalVariants({ state, vary, groups, runs, seeds }) {
  if (state !== "done") return "";
  const sentences = Object.keys(vary).flatMap((path) => {
    /** Values of `path`, by the other varied value and the losses. @type {Map<string, any[]>} */
    const valuesByOutcome = new Map();
    groups.forEach(({ values, diverged }, index) => {
      if (diverged) return;
      const losses = runs.slice(index * seeds, (index + 1) * seeds).map((run) => run.train_loss);
      const key = JSON.stringify([{ ...values, [path]: null }, losses]);
      valuesByOutcome.set(key, [...(valuesByOutcome.get(key) ?? []), values[path]]);
    });
    const identicalSets = [...valuesByOutcome.values()].filter((values) => values.length > 1);
    if (!identicalSets.length) return [];
    const isEverywhere = identicalSets.length === valuesByOutcome.size;
    return t(`experiments.identical.${isEverywhere ? "all" : "some"}`, {
      field: getFieldLabel(path),
      values: identicalSets[0].map((value) => getValueLabel(path, value)).join(", "),
    });
  });
  return sentences.join(" ");
}
