/** Class page entry point: shows the join form, the student view or the teacher's class list. */

import "../core/page.js";
import { requestJson } from "../core/api.js";

const fragment = new URLSearchParams(location.hash.slice(1));
const invitationCode = fragment.get("join");
addEventListener("hashchange", () => location.reload());

const { teacher, assistant, student } = await requestJson("GET", "api/me");
const isStaff = teacher || assistant;
// An invitation link also shows the join form to staff and to students of other classrooms.
if (student?.other_classes.some((/** @type {any} */ { code }) => code === invitationCode)) {
  await requestJson("PUT", `api/me/classes/${invitationCode}`);
  location.reload();
} else if (
  invitationCode === null ? !isStaff && !student : student?.class.code !== invitationCode
) {
  (await import("./join-form.js")).showJoinForm(invitationCode);
} else if (isStaff && !invitationCode) {
  await (await import("./class-list.js")).showClassList(fragment.get("code"));
} else {
  await (await import("./student-view.js")).showStudentView();
}
