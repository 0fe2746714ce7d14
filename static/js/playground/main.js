/** Playground entry point. Modules not imported here are loaded when they become visible. */

import "../controls/spec-field.js";
import "../controls/curves.js";
import "../controls/notice.js";
import "../controls/transport.js";
import "../controls/undo-buttons.js";
import "./data.js";
import "./drawer.js";
import "./network.js";
import "./notices.js";
import "./surface.js";
import "./welcome.js";
import { openSession } from "../core/page.js";
import { openPlayground } from "./initial-session.js";

openSession(openPlayground);
