/** Saves a draft to localStorage on every change, and to the server shortly afterwards. */

import { ApiError, requestJson } from "../core/api.js";
import { loadItem, removeItem, saveItem } from "../core/storage.js";
import { t } from "../core/text.js";
import { assignmentPath } from "./address.js";

/** @import { Block, Report } from "./address.js" */

const SAVE_DELAY_MS = 800;
const RETRY_DELAY_MS = 5000;
const DRAFT_PATH = `${assignmentPath}/draft`;

/** @param {Block | Block[] | null} value */
const serialize = (value) => JSON.stringify(value, ["text", "figure"]);

/** @param {Block} block */
export const hasContent = (block) => Boolean(block.text || block.figure);

/** @returns {Promise<Report & {revision: number}>} */
export const fetchDraft = () => requestJson("GET", DRAFT_PATH);

export class Draft {
  #storageName;
  #revision;
  /** The serialized blocks of the latest request, whose response may never have arrived. */
  #sentJson = "";
  #isSaving = false;
  #timer = 0;

  /**
   * @param {Report & {revision: number}} stored
   * @param {{onStatus: (text: string) => void, onMerge: () => void}} listeners
   */
  constructor(stored, listeners) {
    this.listeners = listeners;
    this.#storageName = `report:${assignmentPath.toLowerCase()}:${stored.student.id}`;
    const backup = loadItem(this.#storageName);
    /** @type {Block[]} */
    this.blocks = (backup ?? stored).blocks;
    this.#revision = /** @type {number} */ ((backup ?? stored).revision);
    this.#sentJson = backup?.sentJson ?? "";
    if (backup) this.scheduleSave();
  }

  /** Call after each change of `blocks`. */
  scheduleSave() {
    this.#writeBackup();
    this.listeners.onStatus(t("reports.editor.saving"));
    this.#startTimer(SAVE_DELAY_MS);
  }

  /** @param {number} delayMs */
  #startTimer(delayMs) {
    this.#timer ||= window.setTimeout(() => {
      this.#timer = 0;
      this.#save();
    }, delayMs);
  }

  #writeBackup() {
    const backup = { blocks: this.blocks, revision: this.#revision, sentJson: this.#sentJson };
    saveItem(this.#storageName, backup);
  }

  /** Adopt the server's revision. If another client wrote it, keep the blocks of both versions. */
  async #resolveConflict() {
    const { blocks, revision } = await fetchDraft();
    this.#revision = revision;
    if (serialize(blocks) === this.#sentJson) return;
    const storedJson = new Set(blocks.map(serialize));
    const added = this.blocks.filter(
      (block) => hasContent(block) && !storedJson.has(serialize(block)),
    );
    this.blocks = [...blocks, ...added];
    this.listeners.onMerge();
  }

  /** Return whether the server now holds the current blocks. */
  async #send() {
    // After a conflict or a lost response, the server may hold another revision.
    if (this.#sentJson && (await fetchDraft()).revision !== this.#revision) {
      await this.#resolveConflict();
      this.#sentJson = "";
      return false;
    }
    const json = serialize(this.blocks);
    this.#sentJson = json;
    this.#writeBackup();
    try {
      const body = { blocks: JSON.parse(json), revision: this.#revision };
      this.#revision = (await requestJson("PUT", DRAFT_PATH, body)).revision;
    } catch (error) {
      if (error instanceof ApiError && error.status === 409) return false;
      throw error;
    }
    this.#sentJson = "";
    return json === serialize(this.blocks);
  }

  async #save() {
    if (this.#isSaving) return this.#startTimer(SAVE_DELAY_MS);
    this.#isSaving = true;
    try {
      if (!(await this.#send())) return this.scheduleSave();
      removeItem(this.#storageName);
      this.listeners.onStatus(t("reports.editor.saved"));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.listeners.onStatus(t("reports.editor.unsaved", { reason: error.message }));
      this.#startTimer(RETRY_DELAY_MS);
    } finally {
      this.#isSaving = false;
    }
  }
}
