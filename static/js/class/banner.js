/** Classroom banner on the other pages. Loads the student or teacher module on demand. */

import { requestJson } from "../core/api.js";
import { h } from "../core/dom.js";
import { on, store } from "../core/store.js";
import { t } from "../core/text.js";

/** Keep the reason for a refused stream on the page, and hide the run that it showed. */
function mountRefusalNotice(/** @type {HTMLElement} */ bar) {
  const notice = bar.appendChild(h("p", { class: "refusal-notice", role: "alert", hidden: true }));
  on("stream-error", ({ status, reason }) => {
    if (status !== 401 && status !== 403) return;
    notice.replaceChildren(
      reason,
      h("a", { class: "button", href: "class" }, t("class.room.return")),
    );
    notice.hidden = false;
  });
  store.watch(["sessionId"], () => {
    notice.hidden = true;
  });
}

/** @param {HTMLElement} bar */
export default async function mount(bar) {
  mountRefusalNotice(bar);
  const { teacher, assistant, student } = await requestJson("GET", "api/me");
  const isStaff = Boolean(teacher || assistant);
  if (student) await (await import("./student-banner.js")).mountStudentBanner(bar, isStaff);
  if (isStaff) (await import("./teacher-banner.js")).mountTeacherBanner(bar, teacher);
}
