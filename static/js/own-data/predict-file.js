/** Downloads predictions as CSV, for the session's data or for a file of new rows. */

import { ApiError, sendRequest } from "../core/api.js";
import { findElement, setText } from "../core/dom.js";
import { downloadBlob, downloadFromServer } from "../core/download.js";
import { session } from "../core/session.js";

/** @param {HTMLElement} element */
export default function mount(element) {
  const fileInput = findElement("input", element, HTMLInputElement);
  /** @param {(path: string) => Promise<void>} download */
  async function downloadPredictions(download) {
    const notice = findElement(".notice", element);
    setText(notice, "");
    try {
      await download(`${session.path}/predictions.csv`);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      setText(notice, error.reason);
    }
  }
  findElement(".download", element).onclick = () => downloadPredictions(downloadFromServer);
  findElement(".choose", element).onclick = () => fileInput.click();
  fileInput.addEventListener("change", async () => {
    const [file] = fileInput.files ?? [];
    if (!file) return;
    const form = new FormData();
    form.append("file", file);
    await downloadPredictions(async (path) => {
      const response = await sendRequest("POST", path, form);
      downloadBlob(await response.blob(), `${file.name.replace(/\.\w+$/, "")}_predictions.csv`);
    });
    // Choosing the same file again must fire another change event.
    fileInput.value = "";
  });
}
