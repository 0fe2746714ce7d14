/** Types and utilities shared by the teacher and student views. */

import { formatError } from "../controls/error-text.js";
import { ApiError, requestJson } from "../core/api.js";
import { findElement, setText } from "../core/dom.js";
import { removeItem } from "../core/storage.js";
import { formatSignificant, getOptionLabel, hasText, t } from "../core/text.js";
import { adoptVisitorProgress, flushProgress } from "../lessons/sync.js";
import { getWorkUrl } from "./assignment-links.js";

/**
 * @typedef {object} Assignment The limit, metric and visibility fields apply to challenges only.
 * @property {number} number
 * @property {"setup" | "lesson" | "exercise" | "challenge" | "report"} kind
 * @property {string} title
 * @property {string | null} name
 * @property {string[] | null} sections
 * @property {boolean} withdrawn
 * @property {string} instructions
 * @property {number | null} points
 * @property {string | null} opens_at
 * @property {string | null} due_at
 * @property {number | null} late_penalty
 * @property {number | null} max_attempts
 * @property {boolean} corrections_count
 * @property {number} full_marks_at
 * @property {string[]} locked
 * @property {number} max_parameters
 * @property {number} max_epochs
 * @property {boolean} show_names
 * @property {boolean} open
 * @property {"accuracy" | "squared_error"} metric
 *
 * @typedef {{code: string, name: string, asks_number: boolean, joining: boolean, paused: boolean,
 *   size: number, created_at: number, handouts: Assignment[], roster_only: boolean,
 *   sections?: string[]}} Classroom
 * @typedef {{kind: string, name: string, done: number, total: number, passed: boolean}} Progress
 * @typedef {{id: string, name: string, number: string | null, section: string | null,
 *   return_code: string, progress: Progress[], class: Classroom,
 *   other_classes: {code: string, name: string, student: string}[]}} Student
 */

const POLL_INTERVAL_MS = 2000;

/** Run `task` every `intervalMs` while the tab is visible, ignoring API errors. */
export function pollWhileVisible(
  /** @type {() => Promise<unknown>} */ task,
  intervalMs = POLL_INTERVAL_MS,
) {
  const poll = async () => {
    try {
      if (!document.hidden) await task();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    } finally {
      setTimeout(poll, intervalMs);
    }
  };
  poll();
}

/** Call `onChange` when the student record changes. Each poll is also a presence heartbeat. */
export function watchStudent(/** @type {(student: Student | null) => void} */ onChange) {
  let previousJson = "";
  pollWhileVisible(async () => {
    const { student } = await requestJson("GET", "api/me");
    if (previousJson !== JSON.stringify(student)) onChange(student);
    previousJson = JSON.stringify(student);
    if (student) await flushProgress(student.id);
  });
}

/** @type {Promise<Record<string, string>> | undefined} */
let titlesPromise;

/** Fetch lesson and exercise titles once, keyed by "lesson/name" or "exercise/name". */
export function fetchCourseTitles() {
  titlesPromise ??= requestJson("GET", "api/course").then(({ items }) =>
    Object.fromEntries(
      items.map((/** @type {any} */ item) => [`${item.kind}/${item.name}`, item.title]),
    ),
  );
  return titlesPromise;
}

/**
 * @param {{kind: string, name: string | null, title?: string}} item
 * @param {Record<string, string>} titles
 */
export const getItemTitle = ({ kind, name, title }, titles) =>
  title || titles[`${kind}/${name}`] || name || t(`class.kinds.${kind}`);

/** Return the URL of `assignment`. A configuration or challenge gets a per-student session. */
export async function resolveAssignmentUrl(
  /** @type {Classroom} */ classroom,
  /** @type {Assignment} */ assignment,
) {
  const url = getWorkUrl(assignment, classroom.code);
  if (url) return url;
  const { id } = await requestJson(
    "POST",
    `api/classes/${classroom.code}/handouts/${assignment.number}/session`,
  );
  return `./#session=${id}`;
}

/** Split `code` into two halves for readability. @param {string} code */
export const formatCode = (code) =>
  `${code.slice(0, code.length / 2)} ${code.slice(code.length / 2)}`;

/** @param {string | null | undefined} name */
export const getDatasetLabel = (name) =>
  t([`data.sets.${name}.label`, `images.sets.${name}.label`].find(hasText) ?? "class.other_data");

/** Return a one-line summary of a spec. @param {import("../core/types.js").Spec} spec */
export function describeSpec({ data, network: { hidden }, training }) {
  const sizes = hidden.map((layer) => layer.units ?? getOptionLabel(layer.type)).join(", ");
  const activations = new Set(
    hidden.flatMap((layer) => layer.activation ?? []).map(getOptionLabel),
  );
  return [
    getDatasetLabel(data.name),
    hidden.length ? t("class.layers", { sizes }) : t("class.no_layers"),
    ...activations,
    t("class.rate", { rate: formatSignificant(training.learning_rate) }),
  ].join(" · ");
}

/**
 * Register a submit handler that shows an `ApiError` in the form's notice element.
 * @param {HTMLElement} form
 * @param {(fields: Record<string, HTMLInputElement>) => Promise<unknown>} submit
 */
export function onSubmit(form, submit) {
  const notice = findElement(".notice", form);
  const button = findElement("button:not([type])", form, HTMLButtonElement);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    button.disabled = true;
    setText(notice, "");
    try {
      await submit(/** @type {any} */ (form).elements);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      setText(notice, formatError(error, form));
      notice.scrollIntoView({ block: "nearest" });
    } finally {
      button.disabled = false;
    }
  });
}

export function reloadClassPage() {
  history.replaceState(null, "", "class");
  location.reload();
}

/** @param {{key: string} | {token: string}} credential @param {string} [studentId] */
export async function signIn(credential, studentId) {
  await requestJson("PUT", "api/me", credential);
  if (studentId) await adoptVisitorProgress(studentId);
  reloadClassPage();
}

export async function signOut() {
  await requestJson("DELETE", "api/me");
  // The next user of a shared computer must not see the titles of these experiments.
  removeItem("experiments");
  reloadClassPage();
}

/** @param {HTMLDialogElement} dialog @param {() => unknown} callback */
export function onDialogOpen(dialog, callback) {
  new MutationObserver(() => dialog.open && callback()).observe(dialog, {
    attributeFilter: ["open"],
  });
}
