/** The Share dialog: creates a link to this run, or opens a pasted link. */

import { ApiError } from "../core/api.js";
import { findElement, findElements, h, runWhileVisible, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { state } from "../core/store.js";
import { t } from "../core/text.js";
import { followLink } from "./import.js";
import { getPagePath, PAGE_NAME } from "./pages.js";
import { isLoopbackUrl } from "./url.js";

// Some chat applications truncate longer links.
const LONG_LINK_LENGTH = 2000;
const COPIED_LABEL_MS = 1600;

/**
 * @typedef {{url: string, fragment: string, self_contained: boolean, start: string, edits: number,
 *   replayable: boolean, drawn: boolean}} LinkResponse
 */

/**
 * Use this page's URL, unless it is loopback and the server has a public one.
 * @param {LinkResponse} shared
 */
const getShareUrl = ({ url, fragment }) =>
  isLoopbackUrl(location.href) && !isLoopbackUrl(url)
    ? url
    : new URL(`${getPagePath(PAGE_NAME)}${fragment}`, document.baseURI).href;

/** Create list items for the limitations of the link. @param {LinkResponse} linkResponse */
function createWarnings(linkResponse) {
  const { fragment, self_contained, start, edits, replayable, drawn } = linkResponse;
  const isEdited = edits > 0 || !replayable;
  return [
    start === "replay" && isEdited && "replays_edits",
    start === "replay" && drawn && "first_points",
    start === "settings" && drawn && "all_points",
    start === "settings" && isEdited && (replayable ? "drops_edits" : "too_many_edits"),
    !self_contained && "table_stays",
    self_contained && fragment.length > LONG_LINK_LENGTH && "long",
    isLoopbackUrl(getShareUrl(linkResponse)) && "this_computer",
  ].flatMap((key) =>
    key ? h("li", {}, t(`sharing.remark.${key}`, { edits, length: fragment.length })) : [],
  );
}

/** @param {string} src */
const buildEmbedCode = (src) =>
  h("iframe", { src, title: t("page.title"), width: "100%", height: 600, style: "border: 0" })
    .outerHTML;

/** @param {HTMLElement} dialog */
export default function mount(dialog) {
  const options = findElement("form.options", dialog, HTMLFormElement);
  const [link, code] = ["link", "code"].map((name) =>
    findElement(`#share-${name}`, dialog, HTMLInputElement),
  );
  const findInput = (/** @type {string} */ selector) =>
    findElement(selector, options, HTMLInputElement);
  const controls = findElements("[data-hides]", options);
  const getControlNames = (/** @type {HTMLElement} */ chip) => chip.dataset.hides?.split(" ") ?? [];
  const isPressed = (/** @type {HTMLElement} */ chip) =>
    chip.getAttribute("aria-pressed") === "true";
  const otherControlsChip = findElement(".others", options);
  /** @type {string[] | null} */
  let inherited = null;

  /** Preselect the controls in `state.hidden` as hidden in the link. */
  function inheritHiddenControls() {
    if (inherited === state.hidden) return;
    inherited = state.hidden;
    const namedChips = controls.filter((chip) => chip !== otherControlsChip);
    const hidden = namedChips.filter((chip) =>
      getControlNames(chip).every((name) => inherited?.includes(name)),
    );
    const remainingNames = inherited.filter(
      (name) => !hidden.flatMap(getControlNames).includes(name),
    );
    otherControlsChip.dataset.hides = remainingNames.join(" ");
    otherControlsChip.hidden = !remainingNames.length;
    for (const chip of controls)
      chip.setAttribute(
        "aria-pressed",
        String(chip === otherControlsChip ? !otherControlsChip.hidden : hidden.includes(chip)),
      );
    if (inherited.length) otherControlsChip.closest("details")?.setAttribute("open", "");
  }

  /** @param {string | null} start If null, the server selects the start mode. */
  async function refreshLink(start) {
    const hidden = controls.filter(isPressed).flatMap(getControlNames);
    const display = { show_test: state.showTest, discretize: state.discretize };
    link.value = code.value = "";
    try {
      /** @type {LinkResponse | undefined} */
      const linkResponse = await session.command(
        "POST",
        "/link",
        { start, hidden, display },
        "link",
      );
      if (!linkResponse) return;
      link.value = getShareUrl(linkResponse);
      code.value = buildEmbedCode(link.value.replace(/&v=\d+$/, "&compact=1$&"));
      findInput(`[value=${linkResponse.start}]`).checked = true;
      findInput("[value=replay]").disabled = !linkResponse.replayable;
      // Without edits, the "settings" and "replay" modes are equivalent.
      findElement("label:has([value=settings])", options).hidden =
        linkResponse.replayable && !linkResponse.edits;
      findElement(".starts", options).hidden = !state.status?.updates && !linkResponse.edits;
      findElement(".share-notes", dialog).replaceChildren(...createWarnings(linkResponse));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      findElement(".share-notes", dialog).replaceChildren(
        h("li", { class: "error" }, error.reason),
      );
    }
  }
  const getSelectedStart = () => options.querySelector(":checked")?.getAttribute("value") ?? null;

  options.addEventListener("change", () => refreshLink(getSelectedStart()));
  for (const chip of controls) {
    chip.addEventListener("click", () => {
      chip.setAttribute("aria-pressed", String(!isPressed(chip)));
      refreshLink(getSelectedStart());
    });
  }
  runWhileVisible(dialog, () => {
    inheritHiddenControls();
    refreshLink(null);
  });

  for (const field of [link, code]) {
    const button = findElement(`[data-copies=${field.id}] span`, dialog);
    field.addEventListener("focus", () => field.select());
    button.parentElement?.addEventListener("click", () => {
      if (!field.value) return;
      field.select();
      // The Clipboard API requires HTTPS, which classroom servers often lack.
      if (document.execCommand("copy")) setText(button, t("sharing.share.copied"));
      setTimeout(() => setText(button, t("sharing.share.copy")), COPIED_LABEL_MS);
    });
  }

  const openLinkForm = findElement("form.opening", dialog, HTMLFormElement);
  openLinkForm.addEventListener("submit", async (event) => {
    event.preventDefault();
    const errorNotice = findElement(".notice", openLinkForm);
    try {
      setText(errorNotice, "");
      await followLink(findElement("input", openLinkForm, HTMLInputElement).value);
      openLinkForm.reset();
      dialog.closest("dialog")?.close();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      setText(errorNotice, error.field === "url" ? error.reason : error.message);
    }
  });
}
