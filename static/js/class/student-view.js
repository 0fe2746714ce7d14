/** The student's Class page: assignments, saved sessions and the return code. */

import { requestJson } from "../core/api.js";
import { createIcon, findElement, h, setText } from "../core/dom.js";
import { formatDecimal, language, t } from "../core/text.js";
import {
  fetchCourseTitles,
  formatCode,
  getDatasetLabel,
  getItemTitle,
  reloadClassPage,
  resolveAssignmentUrl,
  signOut,
  watchStudent,
} from "./common.js";
import { openLeaderboard } from "./leaderboard.js";
import { followGrades, gradeStore, renderGradeLines } from "./own-grades.js";
import { renderDatasetThumbnail } from "./run-preview.js";

/** @import { Assignment, Student } from "./common.js" */

const container = findElement("#home");
const dateTimeFormat = new Intl.DateTimeFormat(language, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

/**
 * @param {Student} student
 * @param {Assignment} assignment
 * @param {Record<string, string>} titles
 */
function renderAssignmentRow({ class: classroom, progress }, assignment, titles) {
  const itemProgress = progress.find(
    ({ kind, name }) => kind === assignment.kind && name === assignment.name,
  );
  const openAssignment = async () =>
    location.assign(await resolveAssignmentUrl(classroom, assignment));
  const gradeLines = renderGradeLines(assignment);
  const details = [
    t(`class.kinds.${assignment.kind}`),
    !gradeLines.length && itemProgress && `${itemProgress.done} / ${itemProgress.total}`,
  ];
  return h(
    "li",
    {},
    h(
      "div",
      {},
      h("b", {}, getItemTitle(assignment, titles)),
      h("small", {}, details.filter(Boolean).join(" · ")),
      ...gradeLines,
    ),
    !gradeLines.length && itemProgress?.passed && createIcon("check"),
    assignment.kind === "challenge" &&
      h(
        "button",
        { type: "button", onclick: () => openLeaderboard(classroom, assignment) },
        t("class.board.title"),
      ),
    h("button", { type: "button", onclick: openAssignment }, t("class.open")),
  );
}

/** @param {Student} student @param {Record<string, string>} titles */
async function renderSessionList(student, titles) {
  const { sessions } = await requestJson("GET", "api/me/sessions");
  const rows = sessions.map((/** @type {any} */ run) => {
    const assignment = student.class.handouts.find(({ number }) => number === run.handout);
    const summary = t("class.run", { epoch: run.epoch, loss: formatDecimal(run.train_loss) });
    return h(
      "li",
      {},
      renderDatasetThumbnail(run.data),
      h(
        "div",
        {},
        h("b", {}, assignment ? getItemTitle(assignment, titles) : getDatasetLabel(run.data)),
        h("small", {}, summary),
        h("small", {}, dateTimeFormat.format(run.saved_at * 1000)),
      ),
      h("a", { class: "button", href: `./#session=${run.session}` }, t("class.home.resume")),
    );
  });
  findElement(".session-list", container).replaceChildren(...rows);
}

/** @param {Student["other_classes"][number]} classroom */
function renderOtherClassRow({ code, name, student }) {
  const selectClass = async () => {
    await requestJson("PUT", `api/me/classes/${code}`);
    reloadClassPage();
  };
  return h(
    "li",
    {},
    h("div", {}, h("b", {}, name), h("small", {}, student)),
    h("button", { type: "button", onclick: selectClass }, t("class.home.switch")),
  );
}

export async function showStudentView() {
  const titles = await fetchCourseTitles();
  let returnCode = "";
  findElement(".leave", container).addEventListener("click", () => {
    if (confirm(t("class.home.leave_confirm", { code: returnCode }))) signOut();
  });
  /** @type {Student | undefined} */
  let currentStudent;
  const renderAssignments = () => {
    const [student, { own }] = [currentStudent, gradeStore.state];
    const rows = student?.class.handouts.map((item) => renderAssignmentRow(student, item, titles));
    findElement(".assignments", container).replaceChildren(...(rows ?? []).reverse());
    const total = findElement(".own-total", container);
    total.hidden = !own.possible;
    setText(total, t("gradebook.summary.total", own));
  };
  gradeStore.watch(["own"], renderAssignments);
  watchStudent((student) => {
    if (!student) return location.reload();
    const classroom = student.class;
    returnCode = formatCode(student.return_code);
    setText(findElement(".class-name", container), classroom.name);
    setText(
      findElement(".student-identity", container),
      [student.name, student.number, student.section].filter(Boolean).join(" · "),
    );
    setText(findElement(".notice", container), classroom.paused ? t("class.errors.paused") : "");
    setText(findElement(".class-code", container), returnCode);
    setText(
      findElement(".return-help", container),
      t("class.home.return_help", { code: formatCode(classroom.code) }),
    );
    currentStudent = student;
    renderAssignments();
    followGrades(student);
    findElement(".other-classes", container).hidden = !student.other_classes.length;
    findElement(".other-classes ul", container).replaceChildren(
      ...student.other_classes.map(renderOtherClassRow),
    );
    if (container.hidden) renderSessionList(student, titles);
    container.hidden = false;
  });
}
