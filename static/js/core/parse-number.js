/** Parsing of numbers that students type. */

const MAX_MAGNITUDE = 1e15;

/**
 * Parse `text`, accepting full-width digits, Unicode minus signs and a decimal comma.
 * Returns NaN if it is not a number, or exceeds `maxMagnitude`.
 * @param {string} text
 */
export function parseNumber(text, maxMagnitude = MAX_MAGNITUDE) {
  const normalized = text.normalize("NFKC").trim().replace(/[−–—]/g, "-").replace(/[,。]/, ".");
  const value = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(normalized)
    ? Number(normalized)
    : Number.NaN;
  return Math.abs(value) <= maxMagnitude ? value : Number.NaN;
}
