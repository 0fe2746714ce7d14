/** The rows of the student's bar that offer new assignments, and show the open one's terms. */

import { createIcon, h } from "../core/dom.js";
import { loadItem, saveItem } from "../core/storage.js";
import { t } from "../core/text.js";
import { getItemTitle, resolveAssignmentUrl } from "./common.js";
import { hasTerms } from "./grade-text.js";
import { renderGradeLines } from "./own-grades.js";

/** @import { Assignment, Student } from "./common.js" */

// Older assignments appear as the newer ones are dismissed.
const MAX_ROWS = 3;

/** @param {Assignment} assignment */
const isCurrentPage = ({ kind, name }) =>
  name && location.pathname.endsWith(`${kind}s/${encodeURIComponent(name)}`);

/**
 * @param {HTMLElement} container
 * @param {Student} student
 * @param {Assignment | undefined} current The assignment of the page's session.
 * @param {Record<string, string>} titles
 */
export function renderAssignmentOffers(container, student, current, titles) {
  const storageName = `dismissed-handouts:${student.id}`;
  /** @type {Set<number>} */
  const dismissed = new Set(loadItem(storageName));
  const dismiss = (/** @type {Assignment} */ { number }) =>
    saveItem(storageName, [...dismissed.add(number)]);

  /** @param {Assignment} assignment */
  function renderRow(assignment) {
    const openAssignment = async () =>
      location.assign(await resolveAssignmentUrl(student.class, assignment));
    const dismissAttributes = {
      type: "button",
      class: "icon-button",
      "aria-label": t("class.bar.later"),
      onclick: () => {
        dismiss(assignment);
        renderAssignmentOffers(container, student, current, titles);
      },
    };
    return h(
      "p",
      { class: "assignment-notice" },
      h("span", {}, t("class.bar.sent"), " ", h("b", {}, getItemTitle(assignment, titles))),
      h("button", { type: "button", class: "primary", onclick: openAssignment }, t("class.open")),
      h("button", dismissAttributes, createIcon("close")),
    );
  }

  for (const assignment of student.class.handouts) {
    if (isCurrentPage(assignment) || assignment === current) dismiss(assignment);
  }
  // Dismissals are stored per browser, so a new device would otherwise offer the whole term.
  const offers = student.class.handouts.filter(
    ({ number, due_at }) => !dismissed.has(number) && !(due_at && Date.parse(due_at) < Date.now()),
  );
  // On a phone, the rows cover the bottom of an open assignment.
  const rowCount = student.class.handouts.some(isCurrentPage) ? 1 : MAX_ROWS;
  container.replaceChildren(...offers.slice(-rowCount).map(renderRow));
}

/**
 * @param {HTMLElement} row
 * @param {Student | null} student
 * @param {Assignment | undefined} current The assignment of the page's session.
 */
export function renderAssignmentTerms(row, student, current) {
  const opened = student?.class.handouts.findLast(
    (assignment) => hasTerms(assignment) && (isCurrentPage(assignment) || assignment === current),
  );
  row.hidden = !opened;
  row.replaceChildren(...(opened ? renderGradeLines(opened) : []));
}
