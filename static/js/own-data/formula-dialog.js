/** The dialog that generates regression data from a typed formula. */

import { ApiError } from "../core/api.js";
import { findElement, setText } from "../core/dom.js";
import { state, store } from "../core/store.js";
import { changeData } from "../playground/change-data.js";

const NEW_DATA_SETTINGS = { test_fraction: 0.2 };

/** @param {HTMLDialogElement} dialog */
export default function mount(dialog) {
  const [formulaInput, lowInput, highInput] = ["formula", "low", "high"].map((name) =>
    findElement(`[name=${name}]`, dialog, HTMLInputElement),
  );
  const notice = findElement(".notice", dialog);
  store.watch(["spec"], () => {
    const { formula, range } = state.spec?.data ?? {};
    if (formula) [formulaInput.value, lowInput.value, highInput.value] = [formula, ...range];
  });
  findElement("form", dialog).addEventListener("submit", async (event) => {
    event.preventDefault();
    // NFKC converts the full-width brackets and operators of a Chinese input method.
    const formula = formulaInput.value.normalize("NFKC").replaceAll("−", "-");
    const range = [lowInput.valueAsNumber, highInput.valueAsNumber];
    try {
      await changeData(
        (data) => ({
          ...(data.formula ? data : NEW_DATA_SETTINGS),
          name: "formula",
          formula,
          range,
          features: null,
        }),
        "regression",
      );
      setText(notice, "");
      dialog.close();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      setText(notice, error.reason);
    }
  });
}
