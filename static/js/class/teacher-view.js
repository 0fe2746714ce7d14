/** The teacher's view of one classroom: the wall and its controls. */

import { requestJson } from "../core/api.js";
import { createIcon, findElement, findElements, h, setText } from "../core/dom.js";
import { language, t } from "../core/text.js";
import { mountAssignmentDialogs } from "./assignment-dialogs.js";
import { mountAssistants } from "./assistants.js";
import { mountCopyDialog } from "./class-copies.js";
import { fetchCourseTitles, pollWhileVisible } from "./common.js";
import { hasTerms } from "./grade-text.js";
import { mountInvitation } from "./invitation.js";
import { renderLeaderboard } from "./leaderboard.js";
import { mountRoster } from "./roster.js";
import { mountStudentDetail } from "./student-detail.js";
import { mountWall } from "./wall.js";
import {
  classroomStore,
  connectWallStream,
  getClassroomPath,
  listSectionStudents,
} from "./wall-stream.js";

const view = findElement("#teacher-view");

/** @param {HTMLElement} container */
const findCheckboxes = (container) =>
  /** @type {HTMLInputElement[]} */ (findElements(".checkbox-label input", container));

/** @param {object} changes */
async function updateClassroom(changes) {
  classroomStore.update({ classroom: await requestJson("PATCH", getClassroomPath(), changes) });
}

function mountSectionFilter() {
  const select = findElement(".section-filter", view, HTMLSelectElement);
  select.addEventListener("change", () => classroomStore.update({ section: select.value }));
  classroomStore.watch(["classroom"], () => {
    const { classroom, section } = classroomStore.state;
    const sections = classroom.sections ?? [];
    select.hidden = !sections.length;
    select.replaceChildren(
      h("option", { value: "" }, t("roster.all_sections")),
      ...sections.map((name) => h("option", { value: name, selected: name === section }, name)),
    );
    classroomStore.update({ section: select.value });
  });
  classroomStore.watch(["section"], () => {
    const { section } = classroomStore.state;
    const query = new URLSearchParams({ lang: language, ...(section && { section }) });
    for (const link of findElements("[data-results]", view))
      link.setAttribute("href", getClassroomPath(`/results.${link.dataset.results}?${query}`));
  });
}

function mountHeader() {
  const [pauseButton, sortButton] = [
    findElement(".pause-all", view),
    findElement(".problems-first", view),
  ];
  pauseButton.addEventListener("click", () =>
    updateClassroom({ paused: !classroomStore.state.classroom.paused }),
  );
  sortButton.addEventListener("click", () =>
    classroomStore.update({ troubleFirst: !classroomStore.state.troubleFirst }),
  );
  classroomStore.watch(["classroom", "connected"], () => {
    const { classroom, connected } = classroomStore.state;
    setText(findElement(".class-name", view), classroom.name);
    findElement("[data-gradebook]", view).hidden = !classroom.handouts.some(hasTerms);
    Object.assign(findElement("[data-answers]", view), {
      href: `answers?class=${classroom.code}`,
      hidden: !classroom.handouts.some(({ name }) => name),
    });
    pauseButton.classList.toggle("primary", classroom.paused);
    pauseButton.replaceChildren(
      createIcon(classroom.paused ? "play" : "pause"),
      t(classroom.paused ? "class.room.release" : "class.room.pause"),
    );
    const noticeKey = connected ? classroom.paused && "class.room.paused" : "page.reconnecting";
    setText(findElement(".notice", view), noticeKey ? t(noticeKey) : "");
  });
  classroomStore.watch(["students", "troubleFirst", "section"], () => {
    const [students, { troubleFirst }] = [listSectionStudents(), classroomStore.state];
    const presentCount = students.filter((entry) => entry.present).length;
    const flaggedCount = students.filter((entry) => entry.trouble).length;
    setText(
      findElement(".attendance", view),
      t("class.room.census", { present: presentCount, size: students.length }),
    );
    setText(sortButton, t("class.room.trouble_first", { troubled: flaggedCount }));
    sortButton.hidden = !flaggedCount && !troubleFirst;
    sortButton.setAttribute("aria-pressed", String(troubleFirst));
  });
}

/** @param {HTMLElement} dialog */
function mountSettingsDialog(dialog) {
  for (const checkbox of [dialog, findElement("#roster")].flatMap(findCheckboxes)) {
    checkbox.addEventListener("change", () =>
      updateClassroom({ [checkbox.name]: checkbox.checked }),
    );
    classroomStore.watch(["classroom"], () => {
      checkbox.checked = classroomStore.state.classroom[/** @type {"joining"} */ (checkbox.name)];
    });
  }
  findElement(".destroy", dialog).addEventListener("click", async () => {
    if (!confirm(t("class.manage.delete_confirm", classroomStore.state.classroom))) return;
    await requestJson("DELETE", getClassroomPath());
    location.assign("class");
  });
}

/** @param {HTMLElement} panel */
function mountChallengePanel(panel) {
  const challengeSelect = findElement("select", panel, HTMLSelectElement);
  const getChallenges = () =>
    classroomStore.state.classroom.handouts.filter(
      ({ kind, withdrawn }) => kind === "challenge" && !withdrawn,
    );
  const refreshLeaderboard = async () => {
    if (challengeSelect.value)
      await renderLeaderboard(
        findElement(".board", panel),
        classroomStore.state.classroom,
        Number(challengeSelect.value),
      );
  };
  const render = () => {
    const challengeList = getChallenges();
    if (challengeList.length !== challengeSelect.length) {
      challengeSelect.replaceChildren(
        ...challengeList.map(({ number, title }) => h("option", { value: number }, title)),
      );
      challengeSelect.selectedIndex = challengeList.length - 1;
    }
    const selected = challengeList[challengeSelect.selectedIndex];
    panel.hidden = !selected;
    if (!selected) return;
    challengeSelect.hidden = challengeList.length < 2;
    findElement("h2", panel).hidden = !challengeSelect.hidden;
    setText(findElement("h2", panel), selected.title);
    for (const checkbox of findCheckboxes(panel))
      checkbox.checked = selected[/** @type {"open"} */ (checkbox.name)];
    refreshLeaderboard();
  };
  for (const checkbox of findCheckboxes(panel)) {
    checkbox.addEventListener("change", () =>
      requestJson("PATCH", getClassroomPath(`/challenges/${challengeSelect.value}`), {
        [checkbox.name]: checkbox.checked,
      }),
    );
  }
  const enlargeButton = findElement(".enlarge", panel);
  enlargeButton.addEventListener("click", () =>
    enlargeButton.setAttribute(
      "aria-pressed",
      String(view.classList.toggle("leaderboard-enlarged")),
    ),
  );
  challengeSelect.addEventListener("change", render);
  classroomStore.watch(["classroom"], render);
  pollWhileVisible(refreshLeaderboard);
}

/** @param {import("./common.js").Classroom} classroom */
export async function showTeacherView(classroom) {
  const titles = await fetchCourseTitles();
  const invitation = findElement("#invite", document, HTMLDialogElement);
  classroomStore.update({ classroom });
  mountHeader();
  mountSectionFilter();
  mountRoster(findElement("#roster", document, HTMLDialogElement));
  mountAssistants(findElement("#assistants", document, HTMLDialogElement));
  mountWall(findElement(".wall", view), titles);
  mountChallengePanel(findElement(".challenge-panel", view));
  mountSettingsDialog(findElement("#manage"));
  mountStudentDetail(findElement("#student-detail", document, HTMLDialogElement), titles);
  mountInvitation(invitation);
  mountAssignmentDialogs();
  mountCopyDialog(classroom);
  for (const link of findElements("[data-gradebook]"))
    link.setAttribute("href", `gradebook?class=${classroom.code}`);
  connectWallStream();
  view.hidden = false;
  if (!classroom.size) invitation.showModal();
}
