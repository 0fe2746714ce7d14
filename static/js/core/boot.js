/** Data that the server embeds in the page as JSON. */

/**
 * @typedef {object} Thumbnail
 * @property {string} group
 * @property {string[]} reads The fields of `spec.data` that affect this dataset.
 * @property {number} columns
 * @property {number[]} axes Indices of the two columns to plot by default.
 * @property {number} steps Upper bound of the quantized coordinates `x` and `y`.
 * @property {number[]} x
 * @property {number[]} y
 * @property {number} classes 0 for regression.
 * @property {number[]} targets
 */

/**
 * @type {{texts: Record<string, string>, schema: any, defaults: import("./types.js").Spec,
 *   datasets: Record<string, Thumbnail>}}
 */
export const bootData = JSON.parse(document.getElementById("boot")?.textContent ?? "{}");

/** Return the URL of a file in static/. @param {string} name */
export const getAssetUrl = (name) => new URL(`../../${name}`, import.meta.url).href;
