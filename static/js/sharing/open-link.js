/** Opens a shared link in a new session and describes it in a banner. */

import { describeChanges } from "../controls/curves.js";
import { retryTransientErrors } from "../controls/retry.js";
import { ApiError, requestJson } from "../core/api.js";
import { findElement, h, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { loadItem, saveItem } from "../core/storage.js";
import { state, store } from "../core/store.js";
import { formatDecimal, t } from "../core/text.js";
import { getPagePath, LINK_STORAGE_KEY, PAGE_NAME } from "./pages.js";
import { clearUrlFragment } from "./url.js";

/**
 * The `from-link` response, plus the id of the tab's `previous` session.
 * @typedef {object} DecodedLink
 * @property {import("../core/types.js").Spec} spec
 * @property {{epoch: number, changes: Record<string, any> | null}[]} edits
 * @property {{epoch: number, updates: number, train_loss: number | null} | null} reached
 * @property {{show_test: boolean | null, discretize: boolean | null}} display
 * @property {string[]} hidden
 * @property {boolean} compact
 * @property {string} source
 * @property {string} page
 * @property {string | null} [previous]
 */

const LOSS_RELATIVE_TOLERANCE = 0.01;

const banner = findElement("#link-banner");
const [description, replayStatus] = [
  findElement(".about", banner),
  findElement(".upcoming", banner),
];
const [jumpButton, backButton] = [findElement(".jump", banner), findElement(".back", banner)];
let unwatch = () => {};

findElement(".dismiss", banner).addEventListener("click", () => {
  banner.hidden = true;
});

/** @param {DecodedLink} link */
const restartReplay = ({ spec, edits }) => session.command("POST", "/replay", { spec, edits });

/**
 * Describe `changes` with the same text as the edit marker on the curves.
 * @param {Record<string, any> | null} changes
 */
function describeEdit(changes) {
  const markerChanges = Object.entries(changes ?? { weights: null }).map(([path, value]) => [
    path,
    typeof value === "object" ? null : value,
  ]);
  return describeChanges(Object.fromEntries(markerChanges)).join(t("sharing.arrival.and"));
}

/** @param {DecodedLink} link */
function renderReplayStatus({ edits }) {
  const replay = state["views.replay"];
  if (!replay) return;
  const nextEdit = edits[edits.length - replay.coming];
  const stage = replay.failed ? "failed" : !replay.following ? "left" : nextEdit ? "next" : "done";
  const values = nextEdit && { epoch: nextEdit.epoch, edit: describeEdit(nextEdit.changes) };
  setText(replayStatus, t(`sharing.arrival.${stage}`, values));
  if (replay.failed) banner.hidden = false;
}

/** @param {DecodedLink} link */
function getLinkDescription({ source, reached }) {
  if (source === "tensorflow_playground") return t("sharing.arrival.tensorflow");
  if (!reached) return t("sharing.arrival.shared");
  return t("sharing.arrival.reached", {
    epoch: reached.epoch,
    loss: formatDecimal(reached.train_loss),
  });
}

export function clearLink() {
  saveItem(LINK_STORAGE_KEY, null, "sessionStorage");
  unwatch();
  session.subscribe("replay", null);
  store.update({ hidden: [] });
  banner.hidden = true;
}

/**
 * Apply the link's display options and hidden controls, and show the banner.
 * @param {DecodedLink} link
 */
export function applyLink(link) {
  const { display, edits, reached, previous, compact } = link;
  store.update({
    hidden: link.hidden,
    showTest: display.show_test ?? state.showTest,
    discretize: display.discretize ?? state.discretize,
  });
  banner.hidden = compact && !edits.length;
  banner.classList.remove("error");
  setText(description, compact ? "" : getLinkDescription(link));
  setText(replayStatus, "");
  if (edits.length) {
    session.subscribe("replay", {});
    unwatch = store.watch(["views.replay"], () => renderReplayStatus(link));
  }
  jumpButton.hidden = !reached;
  if (reached) setText(jumpButton, t("sharing.arrival.jump", { epoch: reached.epoch }));
  jumpButton.onclick = async () => {
    await restartReplay(link);
    // Bypass the command queue, so that Pause can interrupt a long replay.
    const status = await requestJson("POST", `${session.path}/steps`, {
      updates: reached?.updates,
    });
    const [actualLoss, expectedLoss] = [status.train_loss, reached?.train_loss ?? null];
    const isClose =
      actualLoss === expectedLoss ||
      Math.abs(actualLoss / Number(expectedLoss) - 1) < LOSS_RELATIVE_TOLERANCE;
    if (status.updates === reached?.updates && !isClose)
      setText(
        description,
        t("sharing.arrival.differs", {
          ours: formatDecimal(actualLoss),
          theirs: formatDecimal(expectedLoss),
        }),
      );
  };
  backButton.hidden = !previous;
  backButton.onclick = () => {
    location.hash = `session=${previous}`;
  };
  if (compact) {
    const href = location.href.replace(/&compact=\w*/, "");
    const fullPageLink = h(
      "a",
      { href, target: "_blank", class: "open-full-page" },
      t("sharing.arrival.whole"),
    );
    document.querySelector(".open-full-page")?.remove();
    document.body.append(fullPageLink);
  }
}

/**
 * @param {string} url
 * @param {string} name Storage name for the session id.
 * @returns {Promise<boolean>} Whether the link was opened. If not, the banner shows the error.
 */
export async function openLink(url, name) {
  const previous =
    loadItem(LINK_STORAGE_KEY, "sessionStorage")?.previous ??
    loadItem(`session:${name}`, "sessionStorage") ??
    loadItem(`session:${name}`);
  try {
    /** @type {DecodedLink} */
    const link = await retryTransientErrors(() =>
      requestJson("POST", "api/specs/from-link", { url }),
    );
    if (link.page !== PAGE_NAME) {
      location.replace(`${getPagePath(link.page)}${location.search}${location.hash}`);
      return true;
    }
    await retryTransientErrors(() =>
      link.compact ? session.create(link.spec, name) : session.open(link.spec, name),
    );
    if (link.edits.length) await restartReplay(link);
    if (!link.compact) {
      clearUrlFragment();
      clearLink();
      link.previous = previous;
      saveItem(LINK_STORAGE_KEY, link, "sessionStorage");
    }
    applyLink(link);
    return true;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.code !== "sharing.errors.not_a_link") showError(error);
    return false;
  }
}

/**
 * Show `error` persistently, so that the current run is not mistaken for the link's.
 * @param {ApiError} error
 */
function showError(error) {
  unwatch();
  setText(description, t("sharing.arrival.refused"));
  setText(replayStatus, error.field === "url" ? error.reason : error.message);
  jumpButton.hidden = backButton.hidden = true;
  banner.classList.add("error");
  banner.hidden = false;
}
