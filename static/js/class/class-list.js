/** The teacher's list of classes. */

import { requestJson } from "../core/api.js";
import { findElement, h } from "../core/dom.js";
import { language, t } from "../core/text.js";
import { mountImportDialog } from "./class-copies.js";
import { formatCode, onSubmit, signOut } from "./common.js";
import { showTeacherView } from "./teacher-view.js";

/** @import { Classroom } from "./common.js" */

const dateFormat = new Intl.DateTimeFormat(language, { dateStyle: "medium" });

/** @param {Classroom} classroom */
function renderClassroomRow({ code, name, size, created_at }) {
  const details = [
    formatCode(code),
    t("class.size", { size }),
    dateFormat.format(created_at * 1000),
  ];
  return h(
    "li",
    {},
    h("div", {}, h("b", {}, name), h("small", {}, details.join(" · "))),
    h("a", { class: "button", href: `class#code=${code}` }, t("class.open")),
  );
}

/** @param {string | null} code Code of the classroom to open instead of the list. */
export async function showClassList(code) {
  /** @type {{classes: Classroom[]}} */
  const { classes } = await requestJson("GET", "api/classes");
  const selected = classes.find((classroom) => classroom.code === code);
  if (selected) return showTeacherView(selected);
  const list = findElement("#classes");
  findElement(".class-list", list).append(...classes.map(renderClassroomRow));
  findElement(".sign-out", list).addEventListener("click", signOut);
  onSubmit(findElement("form", list), async ({ title, asks_number }) => {
    const body = { name: title.value, asks_number: asks_number.checked };
    location.hash = `code=${(await requestJson("POST", "api/classes", body)).code}`;
  });
  mountImportDialog();
  list.hidden = false;
}
