/** URL helpers: loopback detection and the `#session=ID` fragment. */

import { session } from "../core/session.js";
import { state, store } from "../core/store.js";

/** Whether the host of `url` is reachable only from this machine. @param {string} url */
export const isLoopbackUrl = (url) =>
  /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\])$/.test(new URL(url).hostname);

/** Remove the fragment: a session id grants control, and a link is stale after any edit. */
export const clearUrlFragment = () =>
  history.replaceState(null, "", location.pathname + location.search);

/**
 * @param {string} name Storage name for the session id. Ignored if the fragment has `guest`.
 * @returns {boolean} Whether the fragment contained a session id.
 */
export function attachFromUrl(name) {
  const fragmentParams = new URLSearchParams(location.hash.slice(1));
  const id = fragmentParams.get("session");
  if (!id) return false;
  if (fragmentParams.has("guest")) attachAsGuest(id);
  else {
    clearUrlFragment();
    session.attach(id, name);
  }
  return true;
}

/**
 * Attach to a class's session without storing its id. The fragment stays, so that a reload opens
 * it again: this id grants no access without a credential.
 * @param {string} id
 */
export function attachAsGuest(id) {
  const fragment = `#session=${encodeURIComponent(id)}&guest`;
  history.replaceState(null, "", location.pathname + location.search + fragment);
  session.attach(id, null);
}

store.watch(["sessionId"], () => {
  const isStale = state.sessionId && !location.hash.startsWith(`#session=${state.sessionId}&`);
  if (isStale && location.hash.endsWith("&guest")) clearUrlFragment();
});
