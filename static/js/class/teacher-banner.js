/** Staff banner: names the student who owns the current session. */

import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { t } from "../core/text.js";
import { attachAsGuest } from "../sharing/url.js";
import { ownerStore } from "./session-owner.js";

/** @param {HTMLElement} bar @param {boolean} isTeacher False for an assistant. */
export function mountTeacherBanner(bar, isTeacher) {
  const banner = bar.appendChild(h("p", { hidden: true }));
  const openCopy = async () => attachAsGuest((await session.command("POST", "/copy")).id);
  ownerStore.watch(["owner"], () => {
    const { owner } = ownerStore.state;
    banner.hidden = !owner?.name || owner.own;
    if (!owner?.name) return;
    const description = t(isTeacher ? "class.bar.watching" : "class.bar.viewing");
    banner.replaceChildren(
      h("span", {}, h("b", {}, owner.name), " ", description),
      h("button", { type: "button", onclick: openCopy }, t("class.bar.copy")),
    );
  });
}
