/** Entry points for user data: file drop, table paste and drawing. Their modules load lazily. */

import { isUsable } from "../controls/visibility.js";
import { findClosest, findElement } from "../core/dom.js";
import { on, state, store } from "../core/store.js";

/** Matches at least two lines, the first of which contains a delimiter. */
const TABLE_PATTERN = /\S[\t,;| ].*[\r\n]+.*\S/;

/** @param {HTMLElement} uploadButton */
export default function mount(uploadButton) {
  const canAccept = (/** @type {Event} */ event) =>
    isUsable(uploadButton) &&
    !event.defaultPrevented &&
    !document.querySelector("dialog:modal:not(#own-table)");
  const importTable = async (/** @type {File | string} */ table) =>
    (await import("./table-dialog.js")).openTableDialog(table);

  addEventListener("dragover", (event) => {
    if (canAccept(event) && event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
  addEventListener("drop", (event) => {
    const file = event.dataTransfer?.files[0];
    if (!file || !canAccept(event)) return;
    event.preventDefault();
    importTable(file);
  });
  addEventListener("paste", (event) => {
    if (!canAccept(event) || findClosest(event, "input, textarea:not(#pasted-table)")) return;
    // Spreadsheets put both text and an image on the clipboard; prefer the text.
    const text = event.clipboardData?.getData("text") ?? "";
    const table = TABLE_PATTERN.test(text.slice(0, 50_000)) ? text : event.clipboardData?.files[0];
    if (!table) return;
    event.preventDefault();
    importTable(table);
  });

  store.watch(["spec"], () =>
    uploadButton.classList.toggle("in-use", /^table_/.test(state.spec?.data.name)),
  );

  const drawButton = findElement("#draw");
  const importPointEditor = () => import("./point-editor.js");
  drawButton.addEventListener("click", async () => (await importPointEditor()).toggleEditor());
  on("draw", async () => (await importPointEditor()).openEditor());
}
