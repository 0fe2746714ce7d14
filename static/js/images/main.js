/** The Images page. */

import "../controls/spec-field.js";
import "../controls/curves.js";
import "../controls/notice.js";
import "../controls/transport.js";
import "../controls/undo-buttons.js";
import "./cell-card.js";
import "./epoch-progress.js";
import "./preset-selector.js";
import "./filters.js";
import "./confusion-panel.js";
import "./patches.js";
import "./prediction-panel.js";
import "./layer-stack.js";
import { openSession } from "../core/page.js";
import { on, store } from "../core/store.js";
import { openInitialSession } from "../sharing/initial-session.js";
import { imageCatalog, imagesStore } from "./state.js";

// A draft would hide the layers that Undo restored.
on("history-applied", () => imagesStore.update({ draft: null }));

// The small digits converge in about 12 epochs, so limit the speed to 2 epochs per second.
store.update({ pace: 2 });

openSession(async () => openInitialSession((await imageCatalog).presets.digits.lenet));
