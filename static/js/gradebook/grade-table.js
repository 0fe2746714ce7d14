/** The table of students by assignments. Rows are added as they scroll into view. */

import { getItemTitle } from "../class/common.js";
import { formatMark, joinParts } from "../class/grade-text.js";
import { findElement, h, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { gradebookStore, listVisibleAssignments, listVisibleStudents, page } from "./state.js";

/** @import { Assignment } from "../class/common.js" */
/** @import { GradeRow } from "./state.js" */

const ROWS_PER_BATCH = 20;

/**
 * @param {Record<string, string>} titles
 * @param {(student: GradeRow, assignment: Assignment) => unknown} openMark
 */
export function mountGradeTable(titles, openMark) {
  const [head, body] = [findElement("thead", page), findElement("tbody", page)];
  const sentinel = findElement(".table-end", page);
  /** @type {GradeRow[]} */
  let students = [];
  /** @type {Assignment[]} */
  let assignments = [];

  /** @param {GradeRow} student @param {Assignment} assignment */
  function renderCell(student, assignment) {
    const grade = student.marks[assignment.number];
    if (!grade) return h("td");
    const notes = [grade.late && t("gradebook.late"), grade.overridden && t("gradebook.by_hand")];
    const mark = formatMark(grade);
    const attributes = {
      type: "button",
      "data-status": grade.status,
      "aria-label": joinParts([student.name, getItemTitle(assignment, titles), mark, ...notes]),
      onclick: () => openMark(student, assignment),
    };
    const text = grade.status === "open" ? "–" : mark;
    return h("td", {}, h("button", attributes, text, h("small", {}, joinParts(notes))));
  }

  /** @param {GradeRow} student */
  function renderRow(student) {
    const identity = h("small", {}, joinParts([student.number, student.section]));
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, student.name, identity),
      h(
        "td",
        { class: "total" },
        student.possible ? `${student.total} / ${student.possible}` : "–",
      ),
      ...assignments.map((assignment) => renderCell(student, assignment)),
    );
  }

  const observer = new IntersectionObserver(
    ([entry]) => {
      const start = body.childElementCount;
      if (!entry.isIntersecting || start >= students.length) return;
      body.append(...students.slice(start, start + ROWS_PER_BATCH).map(renderRow));
      // Observing again reports whether the sentinel is still in view.
      observer.disconnect();
      observer.observe(sentinel);
    },
    { root: sentinel.parentElement, rootMargin: "600px" },
  );

  gradebookStore.watch(["students", "assignments", "section", "search", "filter"], () => {
    [students, assignments] = [listVisibleStudents(), listVisibleAssignments()];
    const headings = assignments.map((assignment) => {
      const { points } = assignment;
      const maximum = h("small", {}, points ? t("gradebook.summary.points", { points }) : "%");
      return h("th", { scope: "col" }, getItemTitle(assignment, titles), maximum);
    });
    const fixedHeadings = ["class.results.name", "gradebook.total"].map((key) =>
      h("th", { scope: "col" }, t(key)),
    );
    head.replaceChildren(h("tr", {}, ...fixedHeadings, ...headings));
    // Keeping the row count keeps the scroll position after a mark is saved.
    const rowCount = Math.max(ROWS_PER_BATCH, body.childElementCount);
    body.replaceChildren(...students.slice(0, rowCount).map(renderRow));
    setText(findElement(".row-count", page), t("gradebook.row_count", { count: students.length }));
    observer.disconnect();
    observer.observe(sentinel);
  });
}
