/** The page of a lesson that has no runs and no goal, and so no playground. */

import "../core/page.js";
import { findElement } from "../core/dom.js";
import mountPanel from "./panel.js";

await mountPanel(findElement(".lesson"));
