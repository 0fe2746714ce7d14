/** The addresses at which a student does an assignment, and at which staff see the work. */

/** @import { Assignment } from "./common.js" */

/**
 * Return null for a configuration or a challenge, which needs a session first.
 * @param {Assignment} assignment
 * @param {string} code
 */
export function getWorkUrl({ kind, name, number }, code) {
  if (kind === "report") return `report?class=${code}&handout=${number}`;
  return name && `${kind}s/${encodeURIComponent(name)}`;
}

/**
 * Return null if the assignment's kind has no page for staff.
 * @param {Assignment} assignment
 * @param {string} code
 * @param {string} studentId
 */
export function getReviewUrl(assignment, code, studentId) {
  const { kind, name, number } = assignment;
  const item = encodeURIComponent(`${kind}/${name}`);
  if (name) return `answers?class=${code}&item=${item}&handout=${number}&student=${studentId}`;
  return kind === "report" ? `${getWorkUrl(assignment, code)}&student=${studentId}` : null;
}
