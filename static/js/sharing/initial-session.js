/** Selects a page's initial session from the URL fragment or from storage. */

import { retryTransientErrors } from "../controls/retry.js";
import { session } from "../core/session.js";
import { loadItem } from "../core/storage.js";
import { on } from "../core/store.js";
import { LINK_STORAGE_KEY, PAGE_NAME } from "./pages.js";
import { attachFromUrl } from "./url.js";

const importLinkModule = () => import("./open-link.js");
const loadSavedLink = () => loadItem(LINK_STORAGE_KEY, "sessionStorage");

async function clearSavedLink() {
  if (loadSavedLink()) (await importLinkModule()).clearLink();
}

/** @returns {Promise<boolean>} Whether a session or link in the URL fragment was opened. */
async function openFromUrl() {
  if (attachFromUrl(PAGE_NAME)) {
    await clearSavedLink();
    return true;
  }
  if (!location.hash.includes("=")) return false;
  // Iframes on one page share storage, so a compact embed keeps its link in the URL instead.
  const isCompact = /[#&]compact=(1|true)\b/.test(location.hash);
  document.documentElement.toggleAttribute("data-compact", isCompact);
  return (await importLinkModule()).openLink(location.href, isCompact ? "compact" : PAGE_NAME);
}

/** @param {object} defaultSpec The spec of a new session. */
export async function openInitialSession(defaultSpec) {
  addEventListener("hashchange", openFromUrl);
  on("session-restored", clearSavedLink);
  if (await openFromUrl()) return;
  await retryTransientErrors(() => session.resumeOrCreate(PAGE_NAME, defaultSpec));
  const savedLink = !location.hash && loadSavedLink();
  if (savedLink) (await importLinkModule()).applyLink(savedLink);
}
