/** The student's editor: text blocks and figures, and the Hand in button. */

import { requestJson } from "../core/api.js";
import { createIcon, findElement, h, setText } from "../core/dom.js";
import { t } from "../core/text.js";
import { assignmentPath, getMarkPath, getPageUrl } from "./address.js";
import { article, createBlockElement, renderHeading, showBlocks, showNotice } from "./article.js";
import { Draft, fetchDraft, hasContent } from "./draft.js";
import { mountFigurePicker } from "./figure-picker.js";

/** @import { Block } from "./address.js" */

/** @param {string} name @param {string} icon @param {() => void} onclick */
function createBlockButton(name, icon, onclick) {
  const label = t(`reports.editor.${name}`);
  const attributes = { type: "button", class: `quiet ${name}`, "aria-label": label, onclick };
  return h("button", attributes, createIcon(icon));
}

export async function mountEditor() {
  const stored = await fetchDraft();
  const studentId = stored.student.id;
  renderHeading(stored, await requestJson("GET", getMarkPath(studentId)));
  const draft = new Draft(stored, {
    onStatus: (text) => setText(findElement("[role=status]", article), text),
    onMerge: () => {
      showNotice(t("reports.editor.merged"));
      renderBlocks();
    },
  });
  /** @type {WeakMap<Block, HTMLElement>} */
  const elements = new WeakMap();
  /** @type {Block | undefined} */
  let focusedBlock;

  /** @param {Block} block @param {number | null} offset Null removes `block`. */
  function moveBlock(block, offset) {
    draft.blocks = draft.blocks.filter(hasContent);
    const index = draft.blocks.indexOf(block);
    draft.blocks.splice(index, 1);
    if (offset !== null) draft.blocks.splice(Math.max(index + offset, 0), 0, block);
    const { activeElement } = document;
    renderBlocks();
    if (activeElement instanceof HTMLElement) activeElement.focus();
    draft.scheduleSave();
  }

  /** The block's read-only text stays in the element, for printing. @param {Block} block */
  function createEditableBlock(block) {
    const element = createBlockElement(block, studentId);
    const textarea = h("textarea", {
      "aria-label": t(block.figure ? "reports.editor.caption" : "reports.editor.text"),
      placeholder: t(block.figure ? "reports.editor.caption" : "reports.editor.text_placeholder"),
      oninput: () => {
        block.text = textarea.value.replaceAll("\0", "");
        setText(findElement(".block-text", element), block.text);
        draft.scheduleSave();
      },
      onfocus: () => {
        focusedBlock = block;
      },
    });
    textarea.value = block.text;
    const removeFigure = () =>
      confirm(t("reports.editor.remove_confirm")) && moveBlock(block, null);
    if (block.figure)
      findElement("figcaption", element).append(
        textarea,
        createBlockButton("move_up", "down", () => moveBlock(block, -1)),
        createBlockButton("move_down", "down", () => moveBlock(block, 1)),
        createBlockButton("remove", "trash", removeFigure),
      );
    else element.append(textarea);
    elements.set(block, element);
    return element;
  }

  /** Provide a text block before, between and after the figures. */
  function renderBlocks() {
    const contents = draft.blocks.filter(hasContent);
    draft.blocks = [...contents, undefined].flatMap((block, index) => {
      const needsText = (!block || block.figure) && (!index || contents[index - 1].figure);
      return [...(needsText ? [{ text: "", figure: null }] : []), ...(block ? [block] : [])];
    });
    showBlocks(draft.blocks.map((block) => elements.get(block) ?? createEditableBlock(block)));
  }

  mountFigurePicker((figure) => {
    const block = { text: "", figure };
    const index = focusedBlock ? draft.blocks.indexOf(focusedBlock) + 1 : 0;
    draft.blocks.splice(index || draft.blocks.length, 0, block);
    renderBlocks();
    elements.get(block)?.querySelector("textarea")?.focus();
    draft.scheduleSave();
  });

  const handInButton = findElement(".hand-in", article, HTMLButtonElement);
  handInButton.onclick = async () => {
    if (stored.assignment.max_attempts && !confirm(t("reports.editor.hand_in_confirm"))) return;
    handInButton.disabled = true;
    try {
      const blocks = draft.blocks.filter(hasContent);
      await requestJson("POST", `${assignmentPath}/reports`, { blocks });
      location.assign(getPageUrl({ student: studentId }));
    } finally {
      handInButton.disabled = false;
    }
  };
  renderBlocks();
}
