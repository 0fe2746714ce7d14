/** The lab report page: the editor, a handed-in report, or the marking view. */

import "../core/page.js";
import { ApiError } from "../core/api.js";
import { findElement } from "../core/dom.js";
import { getPageUrl, query } from "./address.js";
import { showNotice } from "./article.js";
import { mountEditor } from "./editor.js";
import { mountMarking } from "./marking.js";
import { showReport } from "./reader.js";

const { mode } = findElement(".report-page").dataset;
findElement(".print-report").onclick = () => print();
// A page restored by Back would show an outdated draft or mark.
addEventListener("pageshow", (event) => event.persisted && location.reload());

try {
  if (mode === "edit") await mountEditor();
  else if (mode === "mark") await mountMarking();
  else {
    findElement(".edit-draft").setAttribute("href", getPageUrl());
    await showReport(query.get("student") ?? "0");
  }
} catch (error) {
  if (!(error instanceof ApiError)) throw error;
  showNotice(error.message);
}
