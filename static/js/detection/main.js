/** The detection page. */

import "../controls/spec-field.js";
import "../controls/curves.js";
import "../controls/notice.js";
import "../controls/transport.js";
import "../controls/undo-buttons.js";
import "../images/epoch-progress.js";
import "./comparison.js";
import "./gallery.js";
import "./options.js";
import "./stage.js";
import { findElements, setText } from "../core/dom.js";
import { openSession } from "../core/page.js";
import { state, store } from "../core/store.js";
import { openInitialSession } from "../sharing/initial-session.js";
import { detectionCatalog } from "./state.js";

store.watch(["status"], () => {
  /** @type {Record<string, any>} */
  const status = state.status ?? {};
  for (const element of findElements(".headline-scores [data-status]"))
    setText(element, status[String(element.dataset.status)]?.toFixed(2) ?? "–");
});

store.update({ pace: 2 });

openSession(async () => openInitialSession((await detectionCatalog).presets.yolo));
