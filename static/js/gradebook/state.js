/** The gradebook of the class in the page's address. */

import { classroomStore } from "../class/wall-stream.js";
import { requestJson } from "../core/api.js";
import { findElement } from "../core/dom.js";
import { Store } from "../core/store.js";

/** @import { Assignment } from "../class/common.js" */
/** @import { Grade } from "../class/grade-text.js" */

/**
 * @typedef {{id: string, name: string, number: string | null, section: string | null,
 *   marks: Record<string, Grade>, total: number, possible: number}} GradeRow
 */

export const page = findElement(".gradebook");
export const { code = "" } = page.dataset;
export const isTeacher = "teacher" in page.dataset;
export const classPath = `api/classes/${encodeURIComponent(code)}`;

export const gradebookStore = new Store({
  assignments: /** @type {Assignment[]} */ ([]),
  students: /** @type {GradeRow[]} */ ([]),
  section: "",
  search: "",
  filter: "",
});

export async function loadGradebook() {
  const gradebook = await requestJson("GET", `${classPath}/gradebook`);
  classroomStore.update({ classroom: gradebook.class });
  gradebookStore.update({ assignments: gradebook.assignments, students: gradebook.students });
}

export function listVisibleAssignments() {
  const { assignments, section } = gradebookStore.state;
  return assignments.filter((item) => !section || (item.sections?.includes(section) ?? true));
}

export function listVisibleStudents() {
  const { students, section, search, filter } = gradebookStore.state;
  const query = search.trim().toLowerCase();
  /** @param {Grade} grade */
  const matchesFilter = (grade) => (filter === "late" ? grade.late : grade.status === filter);
  return students.filter(
    (student) =>
      (!section || student.section === section) &&
      `${student.name}\n${student.number ?? ""}`.toLowerCase().includes(query) &&
      (!filter || Object.values(student.marks).some(matchesFilter)),
  );
}
