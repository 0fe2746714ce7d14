/** Reads and fills the fields of templates/gradebook/terms.html. */

import { findElement, findElements, h } from "../core/dom.js";

/** @import { Assignment } from "../class/common.js" */
/** @typedef {Record<string, HTMLInputElement>} Fields */

const MS_PER_MINUTE = 60_000;

/** Convert an ISO time to the value of a datetime-local input. @param {string | null} [time] */
export function toLocalInput(time) {
  if (!time) return "";
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * MS_PER_MINUTE);
  return shifted.toISOString().slice(0, 16);
}

/** An unchanged input returns its stored time, which can have seconds. */
export function readTime(/** @type {HTMLInputElement} */ { value, dataset }) {
  if (!value) return null;
  return value === toLocalInput(dataset.stored) ? dataset.stored : new Date(value).toISOString();
}

/** @param {HTMLInputElement} input @param {string | null} [time] */
export function fillTime(input, time) {
  input.dataset.stored = time ?? "";
  input.value = toLocalInput(time);
}

/** @param {HTMLInputElement} input */
export const readNumber = ({ value }) => (value === "" ? null : Number(value));

/** @param {HTMLElement} form @returns {Fields} */
export const getFields = (form) => /** @type {any} */ (form).elements;

/** @param {HTMLElement} form */
export function readTerms(form) {
  const fields = getFields(form);
  const sections = findElements("[name=sections]:checked", form).map((checkbox) =>
    checkbox.getAttribute("value"),
  );
  return {
    instructions: fields.instructions.value,
    points: readNumber(fields.points),
    opens_at: readTime(fields.opens_at),
    due_at: readTime(fields.due_at),
    late_penalty: fields.accepts_late.checked ? Number(fields.late_penalty.value) : null,
    max_attempts: readNumber(fields.max_attempts),
    corrections_count: fields.corrections_count.checked,
    full_marks_at: Number(fields.full_marks_at.value) / 100,
    sections: sections.length ? sections : null,
  };
}

/** Show only the fields that apply to `kind`. @param {HTMLElement} form @param {string} kind */
export function showKindFields(form, kind) {
  for (const element of findElements("[data-kinds]", form))
    element.hidden = !element.dataset.kinds?.split(" ").includes(kind);
}

/** @param {HTMLElement} form @param {Partial<Assignment>} terms @param {string[]} classSections */
export function fillTerms(form, terms, classSections) {
  const fields = getFields(form);
  fields.instructions.value = terms.instructions ?? "";
  for (const name of /** @type {const} */ (["points", "max_attempts"]))
    fields[name].value = String(terms[name] ?? "");
  fillTime(fields.opens_at, terms.opens_at);
  fillTime(fields.due_at, terms.due_at);
  fields.accepts_late.checked = terms.late_penalty != null;
  fields.late_penalty.value = String(terms.late_penalty ?? 10);
  fields.corrections_count.checked = Boolean(terms.corrections_count);
  fields.full_marks_at.value = String(Number(((terms.full_marks_at ?? 1) * 100).toFixed(6)));
  const sections = [...new Set([...classSections, ...(terms.sections ?? [])])];
  findElement(".section-choices", form).hidden = !sections.length;
  findElement(".section-choices div", form).replaceChildren(
    ...sections.map((value) => {
      const checked = terms.sections?.includes(value);
      const checkbox = h("input", { type: "checkbox", name: "sections", value, checked });
      return h("label", { class: "checkbox-label" }, checkbox, value);
    }),
  );
}
