/** The theme's colours, read from the style sheet, for canvases and charts. */

import { state } from "../core/store.js";

/** @typedef {[number, number, number]} Rgb */

const CLASS_COLOUR_COUNT = 8;

function readPalette() {
  const style = getComputedStyle(document.documentElement);
  const getColour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
  return {
    ink: getColour("text"),
    muted: getColour("muted"),
    faint: getColour("faint"),
    line: getColour("line"),
    card: getColour("card"),
    neutral: getColour("neutral"),
    accent: getColour("accent"),
    danger: getColour("danger"),
    negative: getColour("class-0"),
    positive: getColour("class-1"),
    classes: Array.from({ length: CLASS_COLOUR_COUNT }, (_, index) => getColour(`class-${index}`)),
    font: style.fontFamily,
  };
}

/** @type {Record<string, ReturnType<typeof readPalette>>} */
const paletteCache = {};

export function getPalette() {
  const theme = String(document.documentElement.dataset.theme);
  paletteCache[theme] ??= readPalette();
  return paletteCache[theme];
}

/**
 * Call `callback` with the light theme active. It is synchronous, so the page is not repainted.
 * @template Result
 * @param {() => Result} callback
 */
export function runWithLightPalette(callback) {
  const { dataset } = document.documentElement;
  dataset.theme = "light";
  try {
    return callback();
  } finally {
    dataset.theme = state.theme;
  }
}

/** @param {number} index */
export const getClassColour = (index) => getPalette().classes[index % CLASS_COLOUR_COUNT];

/** @param {number} value */
export const getSignColour = (value) => (value < 0 ? getPalette().negative : getPalette().positive);

/** @param {string} hex As "#rrggbb". @returns {Rgb} */
export function parseHexColour(hex) {
  const value = Number.parseInt(hex.slice(1), 16);
  return [value >> 16, (value >> 8) & 255, value & 255];
}

/** @type {Map<string, Uint32Array>} */
const rampCache = new Map();

/** Return 256 RGBA pixels interpolated from the neutral colour to `hex`. @param {string} hex */
export function getColourRamp(hex) {
  const key = state.theme + hex;
  let pixels = rampCache.get(key);
  if (!pixels) {
    const [from, to] = [parseHexColour(getPalette().neutral), parseHexColour(hex)];
    const bytes = Uint8ClampedArray.from({ length: 1024 }, (_, index) => {
      const [channel, fraction] = [index % 4, (index >> 2) / 255];
      return channel === 3 ? 255 : from[channel] + (to[channel] - from[channel]) * fraction;
    });
    pixels = new Uint32Array(bytes.buffer);
    rampCache.set(key, pixels);
  }
  return pixels;
}

/** Return the CSS colour of `value` in [-1, 1]. @param {number} value */
export function getDivergingColour(value) {
  return blendColours(getPalette().neutral, getSignColour(value), Math.min(Math.abs(value), 1));
}

/**
 * Interpolate linearly between two "#rrggbb" colours. Returns "rgb(r,g,b)", which Plotly accepts.
 * @param {string} from @param {string} to @param {number} fraction
 */
export function blendColours(from, to, fraction) {
  const end = parseHexColour(to);
  return `rgb(${parseHexColour(from).map((channel, index) => Math.round(channel + (end[index] - channel) * fraction))})`;
}
