/** The report as it is read and printed: heading, grade, text and figures. */

import { findElement, h, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { formatTimestamp } from "../runs/state.js";
import { getPageUrl, getReportPath } from "./address.js";
import { createFigureBody } from "./figures.js";

/** @import { Block, Report } from "./address.js" */

export const article = findElement(".report");
export const blockList = findElement(".report-blocks");

/** @param {string} message */
export function showNotice(message) {
  Object.assign(findElement(".report-notice"), { hidden: false, textContent: message });
}

/** @param {string} selector @param {unknown[]} parts Falsy parts are omitted. */
const setParts = (selector, parts) =>
  setText(findElement(selector), parts.filter(Boolean).join(" · "));

/** @param {Report} report @param {any} handIn */
export const isLate = ({ assignment }, handIn) =>
  Boolean(assignment.due_at) && handIn.arrived_at * 1000 > Date.parse(assignment.due_at);

/** @param {Report} report @param {any} grade @param {any} [handIn] Absent for a draft. */
export function renderHeading(report, grade, handIn) {
  const { assignment, student } = report;
  const title = assignment.title || t("reports.title");
  // Browsers derive the name of the PDF file from the title.
  document.title = [title, student.number, student.name].filter(Boolean).join(" ");
  setParts(".report h2", [title]);
  setParts(".report-author", [student.name, student.number, student.section, report.class]);
  const { due_at, max_attempts } = assignment;
  const minFigures = assignment.report?.min_figures;
  setParts(
    ".report-terms",
    handIn
      ? [
          t("reports.handed_in", { time: formatTimestamp(handIn.arrived_at) }),
          isLate(report, handIn) && t("reports.late"),
        ]
      : [
          t("reports.draft"),
          due_at && t("reports.due", { time: formatTimestamp(Date.parse(due_at) / 1000) }),
          minFigures && t("reports.min_figures", { count: minFigures }),
          max_attempts && t("reports.attempts", { count: grade.attempts, most: max_attempts }),
        ],
  );
  setParts(".report-instructions", [assignment.instructions]);
  // A mark for one version must not appear on another.
  const markedId = grade.marks.at(-1)?.hand_in;
  const showsGrade = !handIn || !markedId || markedId === handIn.id;
  const points =
    grade.points !== null && t("reports.points", { points: grade.points, most: assignment.points });
  setParts(".report-grade", showsGrade ? [points, grade.comment] : []);
  const links = grade.hand_ins.map((/** @type {any} */ { id, arrived_at }) => {
    const href = getPageUrl({ student: student.id, hand_in: id });
    return h(
      "a",
      { href, "aria-current": id === handIn?.id && "page" },
      formatTimestamp(arrived_at),
    );
  });
  if (links.length > (handIn ? 1 : 0))
    findElement(".report-versions").replaceChildren(t("reports.versions"), ...links);
  article.hidden = false;
}

/** @param {Block} block @param {string} studentId */
export function createBlockElement({ text, figure }, studentId) {
  if (!figure) return h("div", {}, h("p", { class: "block-text" }, text));
  return h(
    "figure",
    { "data-figure": figure },
    createFigureBody(`${getReportPath(studentId)}/figures/${figure}`),
    h("p", { class: "verification" }),
    h("figcaption", {}, h("b"), " ", h("span", { class: "block-text" }, text)),
  );
}

/** Show `elements` in order, and number the figures. @param {HTMLElement[]} elements */
export function showBlocks(elements) {
  blockList.replaceChildren(...elements);
  blockList.querySelectorAll("figcaption b").forEach((label, index) => {
    setText(label, t("reports.figure.label", { number: index + 1 }));
  });
}
