/** The class, assignment and student that the report page's URL names. */

/**
 * @typedef {{text: string, figure: string | null}} Block
 * @typedef {{id: string, name: string, number: string | null, section: string | null}} Author
 * @typedef {{class: string, assignment: any, student: Author, blocks: Block[]}} Report
 */

export const query = new URLSearchParams(location.search);

const [code, number] = ["class", "handout"].map((name) => query.get(name) ?? "0");
export const assignmentPath = `api/classes/${encodeURIComponent(code)}/handouts/${encodeURIComponent(number)}`;

/** @param {string} studentId */
export const getReportPath = (studentId) =>
  `${assignmentPath}/reports/${encodeURIComponent(studentId)}`;

/** @param {string} studentId */
export const getMarkPath = (studentId) => `${assignmentPath}/marks/${studentId}`;

/** Return the URL of this assignment's page. @param {Record<string, string>} [parameters] */
export const getPageUrl = (parameters) =>
  `report?${new URLSearchParams({ class: code, handout: number, ...parameters })}`;
