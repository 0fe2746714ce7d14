/** Status line that shows why a run stopped, or that the connection is lost. */

import { setText } from "../core/dom.js";
import { state, store } from "../core/store.js";
import { t, translate } from "../core/text.js";

/** @param {HTMLElement} element */
export default function mount(element) {
  store.watch(["status", "connected"], () => {
    const { status, connected } = state;
    const isDisconnected = status && !connected;
    setText(
      element,
      isDisconnected ? t("page.reconnecting") : status?.notice ? translate(status.notice) : "",
    );
    element.classList.toggle("error", Boolean(isDisconnected) || status?.state === "diverged");
  });
}
