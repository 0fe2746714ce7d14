/** A student's own grades, and the lines that show an assignment's terms and grade. */

import { requestJson } from "../core/api.js";
import { h } from "../core/dom.js";
import { Store } from "../core/store.js";
import { t } from "../core/text.js";
import { pollWhileVisible } from "./common.js";
import { describeGrade, describeTerms, hasTerms } from "./grade-text.js";

/** @import { Assignment, Student } from "./common.js" */
/** @import { Grade } from "./grade-text.js" */

const POLL_INTERVAL_MS = 5000;

export const gradeStore = new Store({
  /** @type {{assignments: (Assignment & {grade: Grade})[], total: number, possible: number}} */
  own: { assignments: [], total: 0, possible: 0 },
});

/** @type {Student | null} */
let currentStudent = null;

async function refreshGrades() {
  if (!currentStudent?.class.handouts.some(hasTerms)) return;
  const own = await requestJson("GET", `api/classes/${currentStudent.class.code}/handouts`);
  if (JSON.stringify(own) !== JSON.stringify(gradeStore.state.own)) gradeStore.update({ own });
}
pollWhileVisible(refreshGrades, POLL_INTERVAL_MS);

/** Keep `gradeStore` up to date for `student`. @param {Student | null} student */
export function followGrades(student) {
  currentStudent = student;
  return refreshGrades();
}

/** Return no lines for an assignment without terms. @param {Assignment} assignment */
export function renderGradeLines(assignment) {
  if (!hasTerms(assignment)) return [];
  const { number, instructions } = assignment;
  const grade = gradeStore.state.own.assignments.find((item) => item.number === number)?.grade;
  return [
    h("small", {}, describeTerms(assignment)),
    instructions && h("span", { class: "user-text" }, instructions),
    grade &&
      h(
        "span",
        { class: "own-grade", "data-status": grade.status },
        describeGrade(assignment, grade),
      ),
    grade?.comment &&
      h("span", { class: "user-text" }, t("gradebook.summary.comment", { comment: grade.comment })),
  ].flatMap((line) => line || []);
}
