/** Formats a rejected request's error so that it names the field as the page labels it. */

import { findElements } from "../core/dom.js";
import { hasText, t } from "../core/text.js";
import { getFieldTextKey } from "./schema.js";

const SPEC_PATH_PATTERN = /\b(data|network|training)(\.[\w*]+)+/g;

/** @param {string} path */
function findSpecFieldLabel(path) {
  const key = `${getFieldTextKey(path.replace(/^spec\./, ""))}.label`;
  return hasText(key) ? t(key) : undefined;
}

/** @param {HTMLElement} form @param {string} path */
function findControlLabel(form, path) {
  const segments = path.split(".");
  const controls = /** @type {HTMLInputElement[]} */ (
    findElements("input, select, textarea", form)
  );
  const control = controls.findLast(({ name, dataset }) =>
    segments.includes(dataset.field ?? name),
  );
  return (
    control?.getAttribute("aria-label") ?? control?.labels?.[0]?.firstChild?.textContent?.trim()
  );
}

/**
 * @param {import("../core/api.js").ApiError} error
 * @param {HTMLElement} [form] Its controls match a segment of the path by `data-field` or `name`.
 */
export function formatError({ field, reason, code }, form) {
  const text = reason.replace(SPEC_PATH_PATTERN, (path) => findSpecFieldLabel(path) ?? path);
  if (!field) return text;
  // A validation message, such as "Must be at most 1.", does not identify its subject.
  const fallbackLabel = code?.startsWith("invalid.") ? field : undefined;
  const label =
    (form && findControlLabel(form, field)) || (findSpecFieldLabel(field) ?? fallbackLabel);
  return label ? t("page.labelled", { label, text }) : text;
}
