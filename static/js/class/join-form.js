/** Forms for joining a classroom, rejoining with a return code, and teacher sign-in. */

import { requestJson } from "../core/api.js";
import { findClosest, findElement, findElements, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { onSubmit, signIn } from "./common.js";

const container = findElement("#join-view");

/** @param {string} id */
function showForm(id) {
  for (const form of findElements(".panel form", container)) form.hidden = form.id !== id;
  findElement(`#${id} input`).focus();
}

/** @param {string | null} invitationCode The classroom code from the invitation link. */
export function showJoinForm(invitationCode) {
  const codeForm = findElement("#code-form", container, HTMLFormElement);
  let path = "";
  container.hidden = false;
  onSubmit(codeForm, async ({ code }) => {
    // Replace slashes and dots, which would change the request path.
    path = `api/classes/${encodeURIComponent(code.value.replace(/[./\\]/g, "-"))}`;
    const classroom = await requestJson("GET", `${path}/invitation`);
    setText(findElement("h2", container), classroom.name);
    findElement("#join-form .number").hidden = !classroom.asks_number;
    findElement("#join-form .number input", container, HTMLInputElement).required =
      classroom.asks_number;
    const isOpen = classroom.joining && !classroom.roster_only;
    findElement("#return-form [data-shows]").hidden = !isOpen;
    if (!isOpen && !classroom.roster_only)
      setText(findElement("#return-form .notice"), t("class.errors.closed"));
    showForm(isOpen ? "join-form" : "return-form");
  });
  onSubmit(findElement("#join-form"), async ({ student, number }) => {
    const body = { name: student.value, number: number.value };
    const { token, id } = await requestJson("POST", `${path}/students`, body);
    await signIn({ token }, id);
  });
  onSubmit(findElement("#return-form"), async ({ code }) => {
    const { token, id } = await requestJson("POST", `${path}/tokens`, { return_code: code.value });
    await signIn({ token }, id);
  });
  onSubmit(findElement("#key-form"), ({ key }) => signIn({ key: key.value }));
  container.addEventListener("click", (event) => {
    const formId = findClosest(event, "[data-shows]")?.dataset.shows;
    if (formId) showForm(formId);
  });
  if (!invitationCode) return;
  findElement(".for-teachers", container).hidden = true;
  findElement("input", codeForm, HTMLInputElement).value = invitationCode;
  codeForm.requestSubmit();
}
