/** Dialogs that assign a configuration, lesson, exercise or challenge to the classroom. */

import { showToast } from "../controls/toast.js";
import { requestJson } from "../core/api.js";
import { bootData } from "../core/boot.js";
import { findElement, findElements, h, setText } from "../core/dom.js";
import { loadItem } from "../core/storage.js";
import { t } from "../core/text.js";
import { describeSpec, getDatasetLabel, onDialogOpen, onSubmit } from "./common.js";
import { renderDatasetThumbnail } from "./run-preview.js";
import { classroomStore, getClassroomPath } from "./wall-stream.js";

/** @import { Spec } from "../core/types.js" */

/** Fetch the teacher's playground spec. An unmodified session is not stored: use the defaults. */
async function fetchPlaygroundSpec() {
  const id = loadItem("session:playground", "sessionStorage") ?? loadItem("session:playground");
  try {
    return /** @type {Spec} */ (
      id ? (await requestJson("GET", `api/sessions/${id}`)).spec : bootData.defaults
    );
  } catch (error) {
    if (/** @type {any} */ (error).status !== 404) throw error;
    return bootData.defaults;
  }
}

function getAudience() {
  const { section } = classroomStore.state;
  return { sections: section ? [section] : null };
}

/**
 * @typedef {{readTerms: (form: HTMLElement) => object, onSent: () => unknown}} TermsHooks
 */

/**
 * @param {string} id
 * @param {TermsHooks | undefined} hooks
 * @param {(value: string) => Promise<Spec | null>} resolveSpec Receives the `<select>` value.
 * @param {(fields: Record<string, HTMLInputElement>, spec: Spec | null, terms: object) =>
 *   Promise<unknown>} send
 */
function mountDialog(id, hooks, resolveSpec, send) {
  const dialog = findElement(`#${id}`, document, HTMLDialogElement);
  const select = findElement("select", dialog, HTMLSelectElement);
  const preview = findElement(".setup-preview", dialog);
  const render = async () => {
    const spec = await resolveSpec(select.value);
    preview.hidden = !spec;
    if (!spec) return;
    const editLink = !select.value && h("a", { href: "./" }, t("class.send.change"));
    preview.replaceChildren(
      renderDatasetThumbnail(spec.data.name),
      h("div", {}, h("p", {}, describeSpec(spec)), editLink),
    );
  };
  onDialogOpen(dialog, render);
  // The wall's section filter also selects who gets the assignment.
  const button = findElement("button.primary", dialog);
  const wholeClassLabel = button.textContent;
  classroomStore.watch(["section"], () => {
    const { section } = classroomStore.state;
    setText(button, section ? t("roster.send_to_section", { section }) : wholeClassLabel);
  });
  select.addEventListener("change", render);
  const form = findElement("form", dialog, HTMLFormElement);
  onSubmit(form, async (fields) => {
    await send(fields, await resolveSpec(select.value), hooks?.readTerms(form) ?? getAudience());
    dialog.close();
    if (hooks) {
      form.reset();
      showToast(t("gradebook.list.assigned"));
      return hooks.onSent();
    }
    fields.caption.value = "";
    showToast(t(classroomStore.state.section ? "roster.sent" : "class.send.done"));
  });
}

/** @param {TermsHooks} [hooks] For dialogs that include the fields of the terms. */
export function mountAssignmentDialogs(hooks) {
  mountDialog(
    "send",
    hooks,
    async (selectedValue) => (selectedValue ? null : fetchPlaygroundSpec()),
    ({ what: itemSelect, caption }, spec, terms) => {
      const [kind, name] = itemSelect.value.split("/");
      const title = caption.value.trim() || (spec && getDatasetLabel(spec.data.name));
      return requestJson("POST", getClassroomPath("/handouts"), {
        title,
        ...terms,
        ...(spec ? { spec } : { [kind]: name ?? {} }),
      });
    },
  );

  const syntheticDatasets = Object.keys(bootData.datasets).filter((name) =>
    bootData.datasets[name].reads.includes("samples"),
  );
  findElement("#new-challenge select").append(
    ...syntheticDatasets.map((name) => h("option", { value: name }, getDatasetLabel(name))),
  );
  mountDialog(
    "new-challenge",
    hooks,
    async (name) => (name ? { ...bootData.defaults, data: { name } } : fetchPlaygroundSpec()),
    (fields, spec, terms) =>
      requestJson("POST", getClassroomPath("/challenges"), {
        title: fields.caption.value,
        spec,
        ...terms,
        locked: findElements("#new-challenge [name=locked]:checked").flatMap(
          (checkbox) => checkbox.getAttribute("value")?.split(" ") ?? [],
        ),
        max_parameters: fields.max_parameters.valueAsNumber,
        max_epochs: fields.max_epochs.valueAsNumber,
        show_names: fields.show_names.checked,
      }),
  );
}
