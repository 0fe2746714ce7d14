/** Retries a request while the server is unreachable or at capacity, and shows the error. */

import { ApiError } from "../core/api.js";
import { findElements, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { showToast } from "./toast.js";

const TRANSIENT_STATUSES = [0, 502, 503, 504];
const RETRY_DELAY_MS = 2000;

/** @template Result @param {() => Promise<Result>} operation @returns {Promise<Result>} */
export async function retryTransientErrors(operation) {
  for (;;) {
    try {
      return await operation();
    } catch (error) {
      if (!(error instanceof ApiError && TRANSIENT_STATUSES.includes(error.status))) throw error;
      const [placeholder] = findElements(".surface .waiting:not([hidden])");
      const text = `${error.reason}\n${t("playground.retrying")}`;
      if (placeholder) setText(placeholder, text);
      else showToast(text, "error");
      // Jitter prevents all clients from retrying simultaneously.
      await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MS * (1 + Math.random())));
    }
  }
}
