/** Describes an assignment's terms and a grade, with times in the viewer's time zone. */

import { formatPercent, language, t } from "../core/text.js";

/** @import { Assignment } from "./common.js" */

/**
 * @typedef {{status: "open" | "missing" | "pending" | "unmarked" | "marked",
 *   points: number | null, score: number | null, late: boolean, handed_in_at: number | null,
 *   attempts: number, comment: string, overridden: boolean, marker: string | null}} Grade
 */

/** @type {Intl.DateTimeFormatOptions} */
const TIME_OPTIONS = {
  weekday: "short",
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
};
const dueFormat = new Intl.DateTimeFormat(language, { ...TIME_OPTIONS, timeZoneName: "short" });
const eventFormat = new Intl.DateTimeFormat(language, { ...TIME_OPTIONS, second: "2-digit" });

export const { timeZone } = dueFormat.resolvedOptions();

/** @param {number} unixSeconds */
export const formatEventTime = (unixSeconds) => eventFormat.format(unixSeconds * 1000);

/** @param {unknown[]} parts */
export const joinParts = (parts) => parts.filter(Boolean).join(" · ");

/** Whether it is homework, as opposed to something sent during a class. @param {Assignment} item */
export const hasTerms = (item) =>
  Boolean(item.points || item.due_at || item.max_attempts || item.instructions);

/** @param {Assignment} assignment */
export function describeTerms(assignment) {
  const { kind, points, opens_at, due_at, late_penalty, max_attempts } = assignment;
  const isScheduled = opens_at && Date.parse(opens_at) > Date.now();
  return joinParts([
    points && t("gradebook.summary.points", { points }),
    isScheduled && t("gradebook.summary.opens", { time: dueFormat.format(new Date(opens_at)) }),
    due_at && t("gradebook.summary.due", { time: dueFormat.format(new Date(due_at)) }),
    due_at &&
      late_penalty !== null &&
      t(`gradebook.summary.${late_penalty ? "penalty" : "late_accepted"}`, { late_penalty }),
    max_attempts && t("gradebook.summary.attempts", { max_attempts }),
    kind === "exercise" &&
      t(`gradebook.summary.${assignment.corrections_count ? "corrections" : "first_answers"}`),
  ]);
}

/** Return the points, or the score of an assignment without points, or else the status. */
export function formatMark(/** @type {Grade} */ { status, points, score }) {
  if (status !== "marked") return t(`gradebook.status.${status}`);
  return points === null ? formatPercent(score, 0) : String(points);
}

/** @param {Assignment} assignment @param {Grade} grade */
export function describeGrade(assignment, grade) {
  const { status, points, handed_in_at, attempts } = grade;
  const hasPoints = points !== null && assignment.points;
  return joinParts([
    hasPoints && `${points} / ${assignment.points}`,
    (!hasPoints || status !== "marked") && formatMark(grade),
    handed_in_at && t("gradebook.summary.handed_in", { time: formatEventTime(handed_in_at) }),
    grade.late && t("gradebook.late"),
    assignment.max_attempts && attempts && t("gradebook.summary.attempts_used", { attempts }),
  ]);
}
