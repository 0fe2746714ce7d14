/** REST calls. Paths are relative, such as "api/sessions", so that any path prefix works. */

import { language, t } from "./text.js";

export class ApiError extends Error {
  /**
   * @param {number} status 0 when the server could not be reached.
   * @param {{message: string, field?: string | null, code?: string}} errorBody
   */
  constructor(status, { message, field, code }) {
    super(message);
    this.status = status;
    this.field = field;
    this.code = code;
    /** `message` without the `field` prefix, for controls that already identify the field. */
    this.reason = field ? message.slice(field.length + 2) : message;
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body] Sent as JSON, unless it is a FormData.
 */
export async function sendRequest(method, path, body) {
  const isRawBody = body === undefined || body instanceof FormData;
  const headers = {
    "Accept-Language": language,
    ...(!isRawBody && { "Content-Type": "application/json" }),
  };
  const networkError = { message: t("page.unreachable") };
  const response = await fetch(path, {
    method,
    headers,
    body: isRawBody ? body : JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(0, networkError);
  });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  throw new ApiError(response.status, await response.json().catch(() => networkError));
}

/**
 * Like `sendRequest`, but returns the parsed JSON body, or null for status 204.
 * @type {(method: string, path: string, body?: unknown) => Promise<any>}
 */
export async function requestJson(method, path, body) {
  const response = await sendRequest(method, path, body);
  return response.status === 204 ? null : response.json();
}
