/** One student's work on one assignment: its history, a mark, and an extension. */

import { getReviewUrl } from "../class/assignment-links.js";
import { getItemTitle, onSubmit } from "../class/common.js";
import { describeGrade, formatEventTime, joinParts } from "../class/grade-text.js";
import { showToast } from "../controls/toast.js";
import { requestJson } from "../core/api.js";
import { findElement, findElements, h, setText } from "../core/dom.js";
import { formatPercent, t } from "../core/text.js";
import { classPath, code, listVisibleStudents, loadGradebook } from "./state.js";
import { fillTime, getFields, readNumber, readTime } from "./terms-form.js";

/** @import { Assignment } from "../class/common.js" */
/** @import { GradeRow } from "./state.js" */

/** @param {any} handIn */
function describeHandIn({ state, score, detail }) {
  if (state === "rejected") return t("gradebook.history.rejected", { reason: detail.error });
  return joinParts([
    t("gradebook.history.handed_in"),
    state === "pending" ? t("gradebook.status.pending") : score !== null && formatPercent(score),
  ]);
}

/** @param {any} mark */
function describeMark({ marker, points, comment }) {
  const values = { marker: marker ?? t("gradebook.history.teacher"), points };
  return joinParts([
    t(`gradebook.history.${points === null ? "automatic" : "marked"}`, values),
    comment,
  ]);
}

/** @param {{hand_ins: any[], marks: any[]}} history */
function renderEvents({ hand_ins, marks }) {
  const events = [
    ...hand_ins.map((handIn) => ({ time: handIn.arrived_at, text: describeHandIn(handIn) })),
    ...marks.map((mark) => ({ time: mark.marked_at, text: describeMark(mark) })),
  ];
  return events
    .sort((left, right) => right.time - left.time)
    .map(({ time, text }) => h("li", {}, h("small", {}, formatEventTime(time)), text));
}

/** Return a function that opens the dialog. @param {Record<string, string>} titles */
export function mountMarkDialog(titles) {
  const dialog = findElement("#mark", document, HTMLDialogElement);
  const [markForm, extensionForm] = findElements("form", dialog);
  const nextButton = findElement(".next-student", dialog);
  /** @type {{student: GradeRow, assignment: Assignment, next?: GradeRow, history: any}} */
  let current;

  /** @param {string} resource */
  const getPath = (resource) =>
    `${classPath}/handouts/${current.assignment.number}/${resource}/${current.student.id}`;

  function render() {
    const { student, assignment, history } = current;
    setText(findElement("h2", dialog), joinParts([student.name, student.number]));
    setText(findElement("h3", dialog), getItemTitle(assignment, titles));
    setText(findElement(".current-grade", dialog), describeGrade(assignment, history));
    findElement(".history", dialog).replaceChildren(...renderEvents(history));
    const url = history.hand_ins.length ? getReviewUrl(assignment, code, student.id) : null;
    Object.assign(findElement(".open-work", dialog), { hidden: !url, href: url ?? "" });
    nextButton.hidden = !current.next;
    for (const notice of findElements(".notice", dialog)) setText(notice, "");

    const { points, comment } = getFields(markForm);
    points.value = history.marks.at(-1)?.points ?? "";
    points.max = String(assignment.points ?? "");
    points.disabled = !assignment.points;
    comment.value = history.comment;
    const { due_at, extra_attempts } = getFields(extensionForm);
    fillTime(due_at, history.extension?.due_at);
    due_at.disabled = !assignment.due_at;
    extra_attempts.value = history.extension?.extra_attempts ?? 0;
    extra_attempts.disabled = !assignment.max_attempts;
    findElement("details", dialog, HTMLDetailsElement).open = Boolean(history.extension);
  }

  /** @param {GradeRow} student @param {Assignment} assignment */
  async function openMark(student, assignment) {
    const path = `${classPath}/handouts/${assignment.number}/marks/${student.id}`;
    const students = listVisibleStudents().filter(({ marks }) => marks[assignment.number]);
    const next = students[students.findIndex(({ id }) => id === student.id) + 1];
    current = { student, assignment, next, history: await requestJson("GET", path) };
    render();
    if (!dialog.open) dialog.showModal();
    getFields(markForm).points.focus();
  }

  let shouldAdvance = false;
  markForm.addEventListener("submit", (event) => {
    shouldAdvance = event.submitter === nextButton;
  });
  onSubmit(markForm, async (fields) => {
    const { assignment, history, next } = current;
    const mark = { points: readNumber(fields.points), comment: fields.comment.value };
    // Work that only a person can mark gets points before the late penalty.
    const latest = history.hand_ins.findLast((/** @type {any} */ item) => item.state === "scored");
    const hand_in = latest?.score === null ? latest.id : null;
    if (mark.points !== (history.marks.at(-1)?.points ?? null) || mark.comment !== history.comment)
      await requestJson("PUT", getPath("marks"), { ...mark, hand_in });
    if (shouldAdvance && next) await openMark(next, assignment);
    else dialog.close();
    await loadGradebook();
  });
  onSubmit(extensionForm, async ({ due_at, extra_attempts }) => {
    const extension = { due_at: readTime(due_at), extra_attempts: Number(extra_attempts.value) };
    const history = await requestJson("PUT", getPath("extensions"), extension);
    setText(findElement(".current-grade", dialog), describeGrade(current.assignment, history));
    showToast(t("gradebook.extension.saved"));
    await loadGradebook();
  });
  return openMark;
}
