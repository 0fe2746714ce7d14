/** The owner of the page's session, as the server reports it. It is null while it is unknown. */

import { retryTransientErrors } from "../controls/retry.js";
import { requestJson } from "../core/api.js";
import { Store, state, store } from "../core/store.js";

/**
 * @typedef {{sessionId: string, name: string | null, own: boolean, class: string | null,
 *   handout: number | null}} SessionOwner
 */

export const ownerStore = new Store({ owner: /** @type {SessionOwner | null} */ (null) });

store.watch(["sessionId"], async () => {
  const id = state.sessionId;
  ownerStore.update({ owner: null });
  if (!id) return;
  // The session's stream reports a session that is missing or not accessible.
  const owner = await retryTransientErrors(() =>
    requestJson("GET", `api/sessions/${id}/owner`),
  ).catch(() => null);
  if (id === state.sessionId) ownerStore.update({ owner: owner && { ...owner, sessionId: id } });
});
