/** Labels and number formats of lesson metrics. */

import { formatCount, formatPercent, formatSignificant, t } from "../core/text.js";

const FRACTION_METRIC_PATTERN = /_accuracy$|_share$|^excess_error$/;

/** @param {string} name */
export const getMetricLabel = (name) => t(`lessons.measures.${name}`);

/** @param {string} name @param {number | null | undefined} value */
export function formatMetric(name, value) {
  if (value == null) return "–";
  if (FRACTION_METRIC_PATTERN.test(name)) return formatPercent(value);
  if (Math.abs(value) >= 1e6) return value.toExponential(1).replace("+", "");
  return Number.isInteger(value)
    ? formatCount(value)
    : formatSignificant(value, Math.abs(value) < 0.1 ? 3 : 4);
}
