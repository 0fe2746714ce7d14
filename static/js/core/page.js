/** Setup shared by all pages: theme, language, error toasts, dialogs and module mounting. */

import "../controls/dialogs.js";
import "../controls/tooltip.js";
import "../controls/visibility.js";
import { formatError } from "../controls/error-text.js";
import { showToast } from "../controls/toast.js";
import { ApiError } from "./api.js";
import { getAssetUrl } from "./boot.js";
import { findElement, findElements, runWhileVisible } from "./dom.js";
import { on, state, store } from "./store.js";
import { language } from "./text.js";

const COOKIE_MAX_AGE_SECONDS = 365 * 24 * 3600;

/** Set a preference cookie. The server reads it to render the theme and language. */
function setCookie(/** @type {string} */ name, /** @type {string} */ value) {
  const path = new URL(document.baseURI).pathname;
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs HTTPS.
  document.cookie = `${name}=${value}; path=${path}; max-age=${COOKIE_MAX_AGE_SECONDS}; samesite=lax`;
}

findElement("#theme").addEventListener("click", () => {
  const theme = state.theme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  setCookie("theme", theme);
  store.update({ theme });
});

findElement("#language").addEventListener("click", () => {
  setCookie("lang", language === "en" ? "zh" : "en");
  const url = new URL(location.href);
  url.searchParams.delete("lang");
  history.replaceState(null, "", url);
  location.reload();
});

// Show any ApiError that no panel handled as a toast.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof ApiError)) return;
  event.preventDefault();
  showToast(formatError(event.reason), "error");
});
on("stream-error", (error) => showToast(error.reason, "error"));

/** @param {HTMLElement} element */
async function mountModule(element) {
  const module = await import(getAssetUrl(`js/${element.dataset.module}`));
  await module.default(element);
  element.dataset.mounted = "";
}

for (const element of findElements("[data-module]")) {
  if ("eager" in element.dataset) mountModule(element);
  else {
    const observer = runWhileVisible(element, () => {
      observer.disconnect();
      mountModule(element);
    });
  }
}

/**
 * Open the page's session with the module named by `data-opener`, or else with `openDefault`.
 * @param {() => Promise<unknown>} openDefault
 */
export async function openSession(openDefault) {
  const opener = findElements("[data-opener]")[0];
  if (opener) await (await import(getAssetUrl(`js/${opener.dataset.opener}`))).default(opener);
  else await openDefault();
}
