/** Catalogue lookup and number formatting. */

import { bootData } from "./boot.js";

export const language = document.documentElement.lang.slice(0, 2);

const decimalFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 7 });
const integerFormat = new Intl.NumberFormat("en");

/** @param {any} value @returns {string} */
function formatValue(value) {
  if (typeof value === "number")
    return (Number.isInteger(value) ? integerFormat : decimalFormat).format(value);
  return value?.key ? translate(value) : String(value);
}

/** @param {string} key @param {Record<string, unknown>} [values] */
export function t(key, values = {}) {
  if (!hasText(key)) throw new Error(`Missing catalogue key ${key}`);
  return bootData.texts[key].replace(/\{(\w+)\}(?:([a-z ]+)\(s\))?/g, (match, name, noun = "") => {
    const pluralSuffix = noun && String(values[name]) !== "1" ? "s" : "";
    return name in values ? formatValue(values[name]) + noun + pluralSuffix : match;
  });
}

/** @param {string} key */
export const hasText = (key) => Object.hasOwn(bootData.texts, key);

/**
 * Translate a `{key, values}` message from the server.
 * @param {import("./types.js").Message} message
 */
export const translate = (message) => t(message.key, message.values);

/** @param {number} value */
export const formatCount = (value) => integerFormat.format(value);

/**
 * Format with `decimals` fixed digits, or in exponential notation if the magnitude is out of range.
 * @param {number | null | undefined} value
 */
export function formatDecimal(value, decimals = 3) {
  if (value == null || !Number.isFinite(value)) return "–";
  const magnitude = Math.abs(value);
  const useFixed = magnitude === 0 || (magnitude < 1e4 && magnitude >= 10 ** -decimals);
  const text = useFixed ? value.toFixed(decimals) : value.toExponential(1).replace("+", "");
  return text.replaceAll("-", "−");
}

/** Round to `digits` significant digits, without trailing zeros. @param {number} value */
export const formatSignificant = (value, digits = 3) =>
  String(Number(value.toPrecision(digits))).replaceAll("-", "−");

/** @param {number | null | undefined} fraction */
export const formatPercent = (fraction, decimals = 1) =>
  fraction == null || Number.isNaN(fraction) ? "–" : `${(fraction * 100).toFixed(decimals)}%`;

/** Translate a built-in column, feature or class name. Other names are returned unchanged. */
export function getDataLabel(/** @type {string | number} */ name) {
  const key = `data.names.${name}`;
  return hasText(key) ? t(key) : String(name);
}

/**
 * Return the translated label of an enum value, or the value itself.
 * @param {string | number} value
 */
export const getOptionLabel = (value) =>
  hasText(`options.${value}`) ? t(`options.${value}`) : String(value);
