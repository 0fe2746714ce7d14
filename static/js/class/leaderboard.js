/** A challenge's leaderboard. */

import { requestJson } from "../core/api.js";
import { createIcon, h } from "../core/dom.js";
import { formatCount, formatDecimal, formatPercent, t } from "../core/text.js";
import { pollWhileVisible } from "./common.js";

/** @import { Classroom, Assignment } from "./common.js" */

/** @param {Assignment} challenge @param {number} score */
export const formatScore = ({ metric }, score) =>
  metric === "accuracy" ? formatPercent(score, 2) : formatDecimal(score, 4);

/** @param {Assignment} challenge @param {any} entry */
function renderEntryRow(challenge, { rank, name, you, score, parameters, epochs }) {
  const displayName = you ? t("class.board.you") : (name ?? t("class.board.someone"));
  return h(
    "tr",
    { class: you ? "you" : null },
    h("td", {}, h("span", { class: rank <= 3 ? "rank top" : "rank" }, String(rank))),
    h("th", { scope: "row" }, displayName),
    ...[formatScore(challenge, score), formatCount(parameters), formatCount(epochs)].map((text) =>
      h("td", {}, text),
    ),
  );
}

/** @param {HTMLElement} container @param {Classroom} classroom @param {number} number */
export async function renderLeaderboard(container, classroom, number) {
  const challenge = await requestJson("GET", `api/classes/${classroom.code}/challenges/${number}`);
  const headings = ["rank", "name", challenge.metric, "parameters", "epochs"];
  const table = h(
    "table",
    {},
    h("tr", {}, ...headings.map((name) => h("th", { scope: "col" }, t(`class.board.${name}`)))),
    ...challenge.leaderboard.map((/** @type {any} */ entry) => renderEntryRow(challenge, entry)),
  );
  const budget = t("class.board.budget", challenge);
  container.tabIndex = 0;
  container.replaceChildren(
    h("small", {}, budget),
    challenge.leaderboard.length ? table : h("p", {}, t("class.board.empty")),
  );
}

/** @type {(() => Promise<unknown>) | null} */
let refreshOpenLeaderboard = null;
pollWhileVisible(async () => refreshOpenLeaderboard?.());

/**
 * Open the leaderboard of `challenge` in a modal dialog.
 * @param {Classroom} classroom
 * @param {Assignment} challenge
 * @param {string} [message]
 */
export async function openLeaderboard(classroom, challenge, message = "") {
  const container = h("div", { class: "board" });
  const closeAttributes = { type: "button", class: "icon-button", "aria-label": t("page.close") };
  const dialog = h(
    "dialog",
    {
      class: "class-form",
      "aria-label": t("class.board.title"),
      onclose: () => {
        refreshOpenLeaderboard = null;
        // The toast container is moved into the open dialog, so move it out before removal.
        document.body.append(...dialog.querySelectorAll("#toasts"));
        dialog.remove();
      },
    },
    h(
      "header",
      {},
      h("h2", {}, challenge.title),
      h("button", { ...closeAttributes, "data-closes": true }, createIcon("close")),
    ),
    h("p", { class: "notice" }, message),
    container,
  );
  refreshOpenLeaderboard = () => renderLeaderboard(container, classroom, challenge.number);
  await refreshOpenLeaderboard();
  document.body.appendChild(dialog).showModal();
}
