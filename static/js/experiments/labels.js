/** Localized labels for an experiment's fields, values and specs. */

import { getFieldTextKey } from "../controls/schema.js";
import { formatPercent, formatSignificant, getOptionLabel, hasText, t } from "../core/text.js";

/** @param {string} path */
export function getFieldLabel(path) {
  const key = [`experiments.paths.${path}`, `${getFieldTextKey(path)}.label`].find(hasText);
  return key ? t(key) : path;
}

/** @param {string} path @param {any} value @returns {string} */
export function getValueLabel(path, value) {
  if (path === "settings") return getVariantLabel(value) || getOptionLabel("none");
  if (path === "data.name" && hasText(`data.sets.${value}.label`))
    return t(`data.sets.${value}.label`);
  if (typeof value === "number") return formatSignificant(value, 7);
  return typeof value === "object" && value
    ? JSON.stringify(value)
    : getOptionLabel(value ?? "none");
}

/**
 * Format a variant. Non-string values are prefixed with their field label.
 * @param {Record<string, any>} values
 */
export function getVariantLabel(values) {
  return Object.entries(values)
    .map(([path, value]) => {
      const isSelfDescribing = typeof value === "string" || path === "settings";
      return !isSelfDescribing
        ? `${getFieldLabel(path)} ${getValueLabel(path, value)}`
        : getValueLabel(path, value);
    })
    .join(" · ");
}

/** @param {any} spec */
export function getDatasetLabel({ data }) {
  const key = `data.sets.${data.name}.label`;
  return t(hasText(key) ? key : "experiments.own_data");
}

/** @param {import("./state.js").ExperimentRequest} request */
export function formatExperimentTitle({ spec, vary, seeds }) {
  const variedLabels = Object.keys(vary).map(getFieldLabel).join(" × ");
  return t(variedLabels ? "experiments.title.varied" : "experiments.title.starts", {
    data: getDatasetLabel(spec),
    varied: variedLabels,
    seeds,
  });
}

/**
 * Summarize `spec` in one line, omitting the fields in `variedPaths`.
 * @param {any} spec
 * @param {string[]} variedPaths
 */
export function describeSpec(spec, variedPaths) {
  /** @type {any[]} */
  const hidden = spec.network.hidden;
  const { optimizer, learning_rate } = spec.training;
  const sizes = hidden.map((layer) => layer.units ?? layer.type).join("-");
  const activations = hidden.flatMap((layer) => (layer.type === "pool" ? [] : layer.activation));
  /** @type {[RegExp, string][]} */
  const parts = [
    [/depth|width|units/, t("experiments.hidden", { sizes: sizes || getOptionLabel("none") })],
    [/activation/, [...new Set(activations)].map(getOptionLabel).join("/")],
    [/optimizer/, getOptionLabel(optimizer)],
    [/learning_rate/, t("experiments.rate", { rate: formatSignificant(learning_rate) })],
  ];
  return parts
    .flatMap(([paths, text]) => (text && !variedPaths.some((path) => paths.test(path)) ? text : []))
    .join(" · ");
}

/** @param {Record<string, number>} success */
export const formatSuccessCriterion = ({ train_accuracy, train_loss }) =>
  train_loss === undefined
    ? t("experiments.success.accuracy", {
        least: `${formatSignificant(100 * train_accuracy, 10)}%`,
      })
    : t("experiments.success.loss", { most: formatSignificant(train_loss, 10) });

/** @param {any} group */
export const formatConfidenceInterval = ({ interval }) =>
  interval
    ? t("experiments.success.interval", {
        low: formatPercent(interval[0], 0),
        high: formatPercent(interval[1], 0),
      })
    : "";
