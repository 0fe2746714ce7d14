/** Experiment form: base spec, varied fields, seed count and epoch count. */

import { bootData } from "../core/boot.js";
import { createIcon, findElement, findElements, h } from "../core/dom.js";
import { t } from "../core/text.js";
import { createThumbnail } from "../drawing/points.js";
import { describeSpec, getDatasetLabel } from "./labels.js";
import { experimentStore, fetchPlaygroundSpec, pollExperiment, startExperiment } from "./state.js";
import { VariationControl } from "./variation-control.js";

/** @type {Record<string, number>} */
const DEFAULT_THRESHOLDS = { train_accuracy: 0.95, train_loss: 0.01 };

/** @param {HTMLFormElement} form */
export function mountConfigForm(form) {
  const [seeds, epochs, threshold] = ["seeds", "epochs", "limit"].map((name) =>
    findElement(`[name=${name}]`, form, HTMLInputElement),
  );
  const success = findElement("#success", form, HTMLSelectElement);
  const recentSelect = findElement("#earlier", form, HTMLSelectElement);
  const submitButton = findElement("button.primary", form, HTMLButtonElement);
  /** @type {any} */
  let spec = bootData.defaults;
  const controls = findElements(".varied", form).map(
    (control) => new VariationControl(control, () => spec, refreshForm),
  );

  const readForm = () => ({
    spec,
    vary: Object.fromEntries(
      controls.filter(({ path }) => path).map((control) => [control.path, control.values()]),
    ),
    seeds: seeds.valueAsNumber,
    epochs: epochs.valueAsNumber,
    success: success.value ? { [success.value]: threshold.valueAsNumber } : null,
  });

  function refreshForm() {
    const { vary } = readForm();
    const runCount = Object.values(vary).reduce(
      (product, { length }) => product * length,
      Number(seeds.value),
    );
    submitButton.replaceChildren(
      createIcon("play"),
      t("experiments.setup.run", { runs: runCount }),
    );
    submitButton.disabled = experimentStore.state.starting || !runCount;
    threshold.disabled = threshold.hidden = !success.value;
    for (const [index, control] of controls.entries())
      control.disablePath(controls[1 - index].path);
    findElement(".base small", form).textContent = describeSpec(spec, [
      ...Object.keys(vary),
      ...(vary.settings ?? []).flatMap(Object.keys),
    ]);
  }

  experimentStore.watch(["request"], () => {
    const { request } = experimentStore.state;
    if (!request) return;
    spec = request.spec;
    const variedFields = Object.entries(request.vary);
    for (const [index, control] of controls.entries())
      control.setSelection(...(variedFields[index] ?? ["", []]));
    seeds.valueAsNumber = request.seeds;
    epochs.valueAsNumber = request.epochs;
    const criterion = Object.entries(request.success ?? {}).find(([, value]) => value !== null);
    success.value = criterion?.[0] ?? "";
    threshold.value = String(criterion?.[1] ?? "");
    const { name } = spec.data;
    findElement(".picture", form).replaceChildren(
      name in bootData.datasets ? createThumbnail(name) : createIcon("grid"),
    );
    findElement(".base b", form).textContent = getDatasetLabel(spec);
    refreshForm();
  });
  experimentStore.watch(["starting"], refreshForm);
  experimentStore.watch(["errorMessage"], () => {
    const notice = findElement(".notice", form);
    notice.textContent = experimentStore.state.errorMessage;
    if (experimentStore.state.errorMessage) notice.scrollIntoView({ block: "nearest" });
  });
  experimentStore.watch(["recentExperiments", "request"], () => {
    findElement(".earlier", form).hidden = experimentStore.state.recentExperiments.length < 2;
    recentSelect.replaceChildren(
      ...experimentStore.state.recentExperiments.map(({ id, title }) =>
        h("option", { value: id }, title),
      ),
    );
    recentSelect.value = experimentStore.state.report?.id ?? "";
  });

  seeds.addEventListener("input", refreshForm);
  recentSelect.addEventListener("change", () => pollExperiment(recentSelect.value));
  success.addEventListener("change", () => {
    threshold.value = String(DEFAULT_THRESHOLDS[success.value] ?? "");
    refreshForm();
  });
  findElement(".use-playground-spec", form).addEventListener("click", async () => {
    const request = { ...readForm(), spec: await fetchPlaygroundSpec() };
    experimentStore.update({ request });
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    startExperiment(readForm());
  });
}
