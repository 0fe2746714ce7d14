/** Shows the diagnosed training problem, its evidence and a suggested fix. */

import { findElement, setText } from "../core/dom.js";
import { session } from "../core/session.js";
import { state, store } from "../core/store.js";
import { t, translate } from "../core/text.js";

/** Whether `patch` changes any field in `state.locked`. @param {Record<string, object>} patch */
const isLocked = (patch) =>
  Object.entries(patch)
    .flatMap(([section, fields]) => Object.keys(fields).map((field) => `${section}.${field}.`))
    .some((path) =>
      state.locked.some((name) => path.startsWith(`${name}.`) || name.startsWith(path)),
    );

/** @param {HTMLElement} element */
export default function mount(element) {
  const remedyButton = findElement(".remedy", element);
  /** A dismissed fault stays hidden until the next edit or reset. */
  let dismissedFault = "";
  const getHint = () => state["views.hint"]?.hint;
  const renderHint = () => {
    const hint = getHint();
    element.hidden = !hint || hint.fault === dismissedFault;
    if (element.hidden) return;
    element.dataset.fault = hint.fault;
    // The divergence notice already states the cause, so only the fix is shown next to it.
    element.classList.toggle("side-by-side", state.status?.state === "diverged");
    setText(findElement("b", element), t(`hints.fault.${hint.fault}`));
    setText(findElement("p span", element), translate(hint.evidence));
    setText(remedyButton, translate(hint.remedy));
    remedyButton.hidden = isLocked(hint.patch);
  };
  remedyButton.addEventListener("click", async () => {
    const hint = getHint();
    if (!hint) return;
    await session.patch(hint.patch, { reset: hint.reset });
    if (!state.playing) session.play();
  });
  findElement(".dismiss", element).addEventListener("click", () => {
    dismissedFault = getHint()?.fault;
    renderHint();
  });
  store.watch(["marks"], () => {
    dismissedFault = "";
  });
  store.watch(["views.hint", "locked"], renderHint);
  session.subscribe("hint", {});
}
