/** The dialogs that copy or export a class, and that import one. */

import { requestJson } from "../core/api.js";
import { findElement } from "../core/dom.js";
import { t } from "../core/text.js";
import { onSubmit } from "./common.js";
import { timeZone } from "./grade-text.js";

/** @import { Classroom } from "./common.js" */

/** @param {{code: string, missing: string[]}} created */
function openCreatedClass({ code, missing }) {
  if (missing.length) alert(t("gradebook.copy.missing", { names: missing.join(", ") }));
  location.hash = `code=${code}`;
}

/** @param {Classroom} classroom */
export function mountCopyDialog({ code, name }) {
  const form = findElement("#copy-class form");
  findElement("[name=caption]", form, HTMLInputElement).value = name;
  findElement("a", form).setAttribute("href", `api/classes/${code}/export`);
  onSubmit(form, async ({ caption, shift_days }) => {
    const body = { name: caption.value, shift_days: shift_days.valueAsNumber, time_zone: timeZone };
    openCreatedClass(await requestJson("POST", `api/classes/${code}/copy`, body));
  });
}

export function mountImportDialog() {
  const form = findElement("#import-class form", document, HTMLFormElement);
  onSubmit(form, async () => {
    const body = new FormData(form);
    body.set("time_zone", timeZone);
    openCreatedClass(await requestJson("POST", "api/classes/import", body));
  });
}
