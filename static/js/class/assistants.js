/** The dialog that creates and revokes assistants' keys. */

import { requestJson } from "../core/api.js";
import { findElement, h, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { onDialogOpen, onSubmit } from "./common.js";
import { getClassroomPath } from "./wall-stream.js";

/** @param {HTMLDialogElement} dialog */
export function mountAssistants(dialog) {
  const keyPanel = findElement(".new-key", dialog);

  /** @param {{id: string, name: string}} assistant */
  function renderRow(assistant) {
    const revokeKey = async () => {
      if (!confirm(t("roster.assistants.revoke_confirm", assistant))) return;
      await requestJson("DELETE", getClassroomPath(`/assistants/${assistant.id}`));
      await reloadAssistants();
    };
    const attributes = { type: "button", class: "destroy", onclick: revokeKey };
    const button = h("button", attributes, t("roster.assistants.revoke"));
    return h("li", {}, h("div", {}, h("b", {}, assistant.name)), button);
  }

  async function reloadAssistants() {
    keyPanel.hidden = true;
    const { assistants } = await requestJson("GET", getClassroomPath("/assistants"));
    findElement("ul", dialog).replaceChildren(...assistants.map(renderRow));
  }

  onDialogOpen(dialog, reloadAssistants);
  onSubmit(findElement("form", dialog), async ({ assistant }) => {
    const name = assistant.value;
    const { key } = await requestJson("POST", getClassroomPath("/assistants"), { name });
    assistant.value = "";
    setText(findElement("small", keyPanel), t("roster.assistants.key", { name }));
    setText(findElement("code", keyPanel), key);
    await reloadAssistants().finally(() => {
      keyPanel.hidden = false;
    });
  });
}
