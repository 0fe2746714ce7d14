/** The page on which a teacher uploads lessons and makes exercises. */

import "../core/page.js";
import { describeSpec, onSubmit } from "../class/common.js";
import { ApiError, requestJson } from "../core/api.js";
import { findElement, h, setText } from "../core/dom.js";
import { fetchLastSession } from "../core/session.js";
import { t } from "../core/text.js";

/**
 * @typedef {{file: string, line: number, message: string}} Fault
 * @typedef {{id: string, stage: string, title: string, restricted?: boolean, fault?: Fault}} Upload
 */

const [lessonPanel, exercisePanel] = [findElement("#own-lessons"), findElement("#own-exercises")];

/** @param {Fault} fault */
const formatFault = ({ file, line, message }) => `${file}:${line}: ${message}`;

/** The button is disabled while `action` runs. @param {string} name @param {() => unknown} action */
function createActionButton(name, action, className = "") {
  const button = h("button", { type: "button", class: className }, t(`materials.page.${name}`));
  button.addEventListener("click", async () => {
    button.disabled = true;
    try {
      await action();
    } finally {
      button.disabled = false;
    }
  });
  return button;
}

/** @param {string} title @param {string} url */
const createDeleteButton = (title, url) =>
  createActionButton("delete", async () => {
    if (!confirm(t("materials.page.delete_confirm", { title }))) return;
    await requestJson("DELETE", url);
    await refreshLists();
  });

/** @param {Upload} upload */
function createLessonRow({ id, stage, title, restricted, fault }) {
  const isDraft = stage === "draft";
  const url = `api/materials/lessons/${encodeURIComponent(id)}`;
  const notice = h("p", { class: "notice error", role: "status" }, fault && formatFault(fault));
  const checkDraft = async () => {
    const { faults } = await requestJson("POST", `${url}/check`);
    notice.classList.toggle("error", faults.length > 0);
    setText(notice, faults.map(formatFault).join("\n") || t("materials.page.checked"));
  };
  const publishDraft = () => requestJson("POST", `${url}/publish`).then(refreshLists);
  const details = [
    `${id}.md`,
    t(`materials.page.${stage}`),
    t(restricted ? "materials.page.restricted" : "materials.page.open"),
  ];
  const previewUrl = `lessons/${encodeURIComponent(id)}${isDraft ? ".draft" : ""}`;
  return h(
    "li",
    {},
    h("div", {}, h("b", {}, title), h("small", {}, details.join(" · "))),
    h("a", { class: "button", href: previewUrl }, t("materials.page.preview")),
    isDraft && createActionButton("check", checkDraft),
    isDraft && createActionButton("publish", publishDraft, "primary"),
    h(
      "a",
      { class: "button", href: `${url}/${stage}`, download: true },
      t("materials.page.download"),
    ),
    createDeleteButton(title, `${url}/${stage}`),
    notice,
  );
}

/** @param {{id: string, title: string, sizes: number[]}} exercise */
const createExerciseRow = ({ id, title, sizes }) =>
  h(
    "li",
    {},
    h("div", {}, h("b", {}, title), h("small", {}, sizes.join("-"))),
    h("a", { class: "button", href: `exercises/${id}` }, t("materials.page.preview")),
    createDeleteButton(title, `api/materials/exercises/${id}`),
  );

async function refreshLists() {
  const { lessons, exercises } = await requestJson("GET", "api/materials");
  findElement("ul", lessonPanel).replaceChildren(...lessons.map(createLessonRow));
  findElement("ul", exercisePanel).replaceChildren(...exercises.map(createExerciseRow));
}

function mountUpload() {
  const input = findElement("input", lessonPanel, HTMLInputElement);
  const notice = findElement(".upload-error", lessonPanel);
  findElement(".upload", lessonPanel).addEventListener("click", () => input.click());
  input.addEventListener("change", async () => {
    const body = new FormData();
    for (const file of input.files ?? []) body.append("files", file);
    // Without this, selecting the corrected file again would fire no event.
    input.value = "";
    setText(notice, "");
    try {
      await requestJson("POST", "api/materials/lessons", body);
      await refreshLists();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      setText(notice, error.message);
    }
  });
}

async function mountExerciseForm() {
  const [form, status] = [findElement("form", exercisePanel), await fetchLastSession("playground")];
  setText(
    findElement(".source", exercisePanel),
    status
      ? t("materials.page.source", { summary: describeSpec(status.spec) })
      : t("materials.page.no_source"),
  );
  form.hidden = !status;
  onSubmit(form, async ({ title, learning_rate, same_numbers }) => {
    await requestJson("POST", `api/sessions/${status.id}/exercises`, {
      title: title.value,
      learning_rate: learning_rate.valueAsNumber,
      same_numbers: same_numbers.checked,
    });
    title.value = "";
    await refreshLists();
  });
}

document.title = `${t("materials.page.title")} · ${t("page.title")}`;
mountUpload();
await Promise.all([refreshLists(), mountExerciseForm()]);
