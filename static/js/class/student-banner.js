/** Student banner: pause notice, new assignments and challenge limits. */

import { showToast } from "../controls/toast.js";
import { requestJson } from "../core/api.js";
import { createIcon, h, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { Store, state, store } from "../core/store.js";
import { t } from "../core/text.js";
import { renderAssignmentOffers, renderAssignmentTerms } from "./assignment-banner.js";
import { fetchCourseTitles, watchStudent } from "./common.js";
import { formatScore, openLeaderboard } from "./leaderboard.js";
import { followGrades, gradeStore } from "./own-grades.js";
import { ownerStore } from "./session-owner.js";

/** @import { Assignment, Student } from "./common.js" */

const DATA_FIELDS = [
  "name",
  "seed",
  "samples",
  "noise",
  "test_fraction",
  "classes",
  "bits",
  "distance",
];
const ALWAYS_LOCKED = [...DATA_FIELDS.map((name) => `data.${name}`), "weights"];
// These controls would replace the data set.
const ALWAYS_HIDDEN = ["presets", "data.upload", "data.draw"];

const studentStore = new Store({ student: /** @type {Student | null} */ (null) });

/** Return the assignment that the current session was opened from. */
function getCurrentAssignment() {
  const [{ student }, { owner }] = [studentStore.state, ownerStore.state];
  if (!owner?.own || owner.class !== student?.class.code) return undefined;
  return student.class.handouts.find(({ number }) => number === owner.handout);
}

/** @param {() => void} render */
function watchStudentAndOwner(render) {
  studentStore.watch(["student"], render);
  ownerStore.watch(["owner"], render);
}

function createPauseBanner() {
  const banner = h("p", { class: "paused-notice", role: "status", hidden: true });
  studentStore.watch(["student"], () => {
    banner.hidden = !studentStore.state.student?.class.paused;
    banner.replaceChildren(createIcon("pause"), t("class.errors.paused"));
  });
  return banner;
}

/** @param {Record<string, string>} titles */
function createAssignmentBanner(titles) {
  const container = h("div", { class: "assignment-offers", role: "status" });
  watchStudentAndOwner(() => {
    const { student } = studentStore.state;
    if (student) renderAssignmentOffers(container, student, getCurrentAssignment(), titles);
    else container.replaceChildren();
  });
  return container;
}

function createTermsBanner() {
  const row = h("p", { class: "assignment-terms", hidden: true });
  const render = () =>
    renderAssignmentTerms(row, studentStore.state.student, getCurrentAssignment());
  watchStudentAndOwner(render);
  gradeStore.watch(["own"], render);
  return row;
}

/** @param {Student} student @param {Assignment} challenge */
async function submitEntry(student, challenge) {
  await session.pause();
  const path = `api/classes/${student.class.code}/challenges/${challenge.number}/submissions`;
  const result = await requestJson("POST", path, {});
  followGrades(student);
  if (result.pending)
    return openLeaderboard(student.class, challenge, t("gradebook.summary.queued"));
  const key = result.diverged ? "diverged" : result.best ? "best" : "not_best";
  const message = t(`class.bar.${key}`, { ...result, score: formatScore(challenge, result.score) });
  await openLeaderboard(student.class, challenge, message);
}

function createChallengeBanner() {
  const [title, budget] = [h("b"), h("small")];
  /** @param {string} label @param {typeof submitEntry} action @param {object} [attributes] */
  const createButton = (label, action, attributes) => {
    const onClick = async () => {
      const [student, challenge] = [studentStore.state.student, getCurrentAssignment()];
      element.disabled = true;
      try {
        if (student && challenge) await action(student, challenge);
      } finally {
        element.disabled = false;
      }
    };
    const element = h("button", { type: "button", onclick: onClick, ...attributes }, t(label));
    return element;
  };
  const submitButton = createButton("class.bar.submit", submitEntry, {
    class: "primary",
    "data-help": t("class.bar.submit_help"),
  });
  const banner = h(
    "p",
    { class: "challenge-status", hidden: true },
    h("span", {}, title, " ", budget),
    submitButton,
    createButton("class.board.title", (student, challenge) =>
      openLeaderboard(student.class, challenge),
    ),
    createButton("class.bar.leave", () => session.recreate({ copyRun: true }), {
      class: "quiet",
      "data-help": t("class.bar.leave_help"),
    }),
  );
  let lockedChallengeNumber = 0;
  const render = () => {
    const assignment = getCurrentAssignment();
    const challenge = assignment?.kind === "challenge" ? assignment : null;
    banner.hidden = !challenge;
    if (lockedChallengeNumber !== (challenge?.number ?? 0)) {
      lockedChallengeNumber = challenge?.number ?? 0;
      const lockedPaths = challenge?.locked.map((path) => path.replace(/\.(\d+|\*)(?=\.|$)/, ""));
      store.update({
        locked: lockedPaths ? [...ALWAYS_LOCKED, ...lockedPaths] : [],
        hidden: lockedPaths ? ALWAYS_HIDDEN : [],
      });
    }
    if (!challenge) return;
    const used = { parameters: state.layout?.parameters ?? 0, epoch: state.status?.epoch ?? 0 };
    submitButton.hidden = !challenge.open;
    setText(title, challenge.title);
    setText(
      budget,
      challenge.open
        ? t("class.bar.budget", { ...challenge, ...used })
        : t("class.errors.challenge_closed"),
    );
  };
  watchStudentAndOwner(render);
  store.watch(["layout", "status"], render);
  return banner;
}

/** @param {HTMLElement} bar @param {boolean} isStaff Staff may open any student's session. */
export async function mountStudentBanner(bar, isStaff) {
  bar.append(
    createPauseBanner(),
    createAssignmentBanner(await fetchCourseTitles()),
    createChallengeBanner(),
    createTermsBanner(),
  );
  watchStudent((student) => {
    if (!student) showToast(t("class.bar.removed"));
    studentStore.update({ student });
    followGrades(student);
  });
  // Copy a session from before joining, or from another class, so that it appears on the wall.
  let copiedSessionId = "";
  watchStudentAndOwner(() => {
    const [{ student }, { owner }, id] = [studentStore.state, ownerStore.state, state.sessionId];
    if (isStaff || !student || owner?.sessionId !== id || id === copiedSessionId) return;
    if (owner.class === student.class.code || owner.handout) return;
    copiedSessionId = id;
    session.recreate({ copyRun: true });
  });
}
