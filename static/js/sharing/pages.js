/** The pages that open shared links. */

export const PAGE_NAME = document.body.dataset.page ?? "";
export const LINK_STORAGE_KEY = `link:${PAGE_NAME}`;

/** @type {Record<string, string>} */
const PAGE_PATHS = { images: "images", detection: "images/detection" };

/** Return the relative URL of a page. @param {string} pageName */
export const getPagePath = (pageName) => PAGE_PATHS[pageName] ?? "./";

/**
 * Return the relative URL of the page that shows a run of `spec`.
 * @param {{data: {name?: string}}} spec @param {string} defaultPageName
 */
export const getRunPagePath = ({ data: { name = "" } }, defaultPageName) =>
  getPagePath(["digit_scenes", "digit_windows"].includes(name) ? "detection" : defaultPageName);
