/** Starts file downloads. */

import { sendRequest } from "./api.js";
import { h } from "./dom.js";

const OBJECT_URL_LIFETIME_MS = 60_000;

/** @param {string} href @param {string} fileName */
export const downloadUrl = (href, fileName) => h("a", { href, download: fileName }).click();

/**
 * Download from the server's own URL, because in-app browsers ignore `blob:` URLs.
 * A download cannot report an error, so a first request throws the `ApiError`, if there is one.
 * @param {string} path
 */
export async function downloadFromServer(path) {
  const response = await sendRequest("GET", path);
  await response.body?.cancel();
  downloadUrl(path, "");
}

/** Download data that has no URL on the server. @param {Blob} content @param {string} fileName */
export function downloadBlob(content, fileName) {
  const href = URL.createObjectURL(content);
  downloadUrl(href, fileName);
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}
