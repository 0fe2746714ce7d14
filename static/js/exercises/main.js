/** Worksheet page. The server generates the values and grades the entries. */

import "../core/page.js";
import { showToast } from "../controls/toast.js";
import { requestJson } from "../core/api.js";
import { createIcon, findClosest, findElement, findElements, h, setText } from "../core/dom.js";
import { getSymbols, notationStore } from "../core/notation.js";
import { parseNumber } from "../core/parse-number.js";
import { loadItem, saveItem } from "../core/storage.js";
import { t } from "../core/text.js";
import { getOwnerStorageKey } from "../lessons/progress.js";
import { highlightOperands, renderDiagramValues } from "./network-diagram.js";

/**
 * @typedef {{result: string, slip: string | null}} Grade
 * @typedef {{id: string, given: Record<string, number>, entries: Record<string, number>,
 *   marks: Record<string, Grade>, earned: Record<string, boolean>, points: number, total: number,
 *   closed: boolean, answers: Record<string, number> | null,
 *   not_counted: string | null}} Worksheet
 */

const page = findElement(".exercise");
const { exercise = "", owner } = page.dataset;
const [WORKSHEET_KEY, DRAFT_KEY, BEST_SCORE_KEY] = ["sheet", "draft", "best"].map((kind) =>
  getOwnerStorageKey(kind, exercise, page),
);
const inputs = [...page.querySelectorAll("input")];
/** @type {Worksheet} */
let worksheet;

/** @param {string} text */
const parseEntry = (text) => parseNumber(text, 1e6);

/** @type {(input: HTMLInputElement, result: string, ...children: (string | Node)[]) => void} */
function annotateInput(input, result, ...children) {
  const row = /** @type {HTMLElement} */ (input.parentElement);
  row.dataset.result = result;
  input.setAttribute("aria-invalid", String(result === "wrong"));
  findElement(".sign", row).replaceChildren(
    result && createIcon(result === "wrong" ? "close" : "check"),
  );
  findElement("p", row).replaceChildren(...children);
}

/**
 * Show the grade of `input`, unless its value has changed since grading.
 * @param {HTMLInputElement} input
 */
function renderGrade(input) {
  const { name } = input;
  const grade = parseEntry(input.value) === worksheet.entries[name] ? worksheet.marks[name] : null;
  const isCorrect = grade?.result === "right";
  const isCorrected = isCorrect && !worksheet.earned[name];
  const feedback = isCorrected
    ? t("exercises.page.mended")
    : grade && t(`exercises.marks.${grade.slip ?? grade.result}`, getSymbols());
  const value = worksheet.answers?.[name]
    .toFixed(4)
    .replace(/^-(?=[0.]+$)/, "")
    .replace("-", "−");
  annotateInput(
    input,
    grade?.result ?? "",
    feedback ? h("span", { class: isCorrect && !isCorrected && "visually-hidden" }, feedback) : "",
    value ? h("b", {}, t("exercises.page.answer", { value })) : "",
  );
}

/** @param {Worksheet} latest */
function renderWorksheet(latest) {
  const draft = loadItem(DRAFT_KEY);
  if (latest.id !== worksheet?.id) {
    const draftValues = draft?.id === latest.id ? draft.typed : {};
    for (const input of inputs)
      input.value = draftValues[input.name] ?? latest.entries[input.name] ?? "";
  }
  worksheet = latest;
  saveItem(WORKSHEET_KEY, worksheet.id);
  if (worksheet.points)
    saveItem(BEST_SCORE_KEY, Math.max(worksheet.points, loadItem(BEST_SCORE_KEY)));
  renderDiagramValues({ ...worksheet.given, ...worksheet.entries });
  for (const input of inputs) {
    input.disabled = false;
    input.readOnly = worksheet.closed;
    renderGrade(input);
  }
  for (const button of page.querySelectorAll("button"))
    button.disabled = worksheet.closed && button.matches("form button, .answers");
  setText(findElement(".points"), t("exercises.page.points", worksheet));
}

/** @param {HTMLElement} form */
async function submitEntries(form) {
  const formInputs = inputs.filter((input) => form.contains(input));
  // Include earlier parts, so that grading can carry their mistakes forward without penalty.
  const filled = inputs
    .slice(0, inputs.indexOf(formInputs[formInputs.length - 1]) + 1)
    .filter((input) => input.value.trim());
  const invalidInputs = filled.filter((input) => Number.isNaN(parseEntry(input.value)));
  for (const input of invalidInputs)
    annotateInput(input, "wrong", t("exercises.page.not_a_number"));
  if (invalidInputs.length) return invalidInputs[0].focus();
  if (!filled.length) return showToast(t("exercises.page.nothing"));
  const entries = Object.fromEntries(filled.map((input) => [input.name, parseEntry(input.value)]));
  renderWorksheet(await requestJson("POST", `api/sheets/${worksheet.id}/entries`, { entries }));
  if (worksheet.not_counted) showToast(worksheet.not_counted);
  // On narrow screens the network diagram may cover the invalid input.
  form.querySelector("[aria-invalid=true]")?.scrollIntoView({ block: "nearest" });
}

/** @param {boolean} fresh */
const requestWorksheet = (fresh) =>
  requestJson("POST", `api/exercises/${exercise}/sheets?fresh=${fresh}`);

for (const form of findElements("form", page)) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submitEntries(form);
  });
}
for (const input of inputs) {
  input.addEventListener("input", () => {
    const draftValues = Object.fromEntries(inputs.map(({ name, value }) => [name, value]));
    saveItem(DRAFT_KEY, { id: worksheet.id, typed: draftValues });
    renderGrade(input);
  });
  // Enter moves the focus instead of submitting, because only the first attempt earns points.
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    const fields = findElements("input, button", input.form ?? page);
    fields[fields.indexOf(input) + 1].focus();
  });
}
page.addEventListener("focusin", (event) =>
  highlightOperands(findClosest(event, ".blank")?.dataset.reads?.split(" ") ?? []),
);
const formulasToggle = findElement(".rules-shown");
formulasToggle.addEventListener("click", () =>
  formulasToggle.setAttribute("aria-pressed", String(!page.classList.toggle("formulas-hidden"))),
);
findElement("#show-answers .primary").addEventListener("click", async () =>
  renderWorksheet(await requestJson("POST", `api/sheets/${worksheet.id}/close`)),
);
findElement("#redraw .primary").addEventListener("click", async () =>
  renderWorksheet(await requestWorksheet(true)),
);
notationStore.watch(["notation"], () => {
  setText(findElement(".notation-help"), t("exercises.page.notation", getSymbols()));
  if (worksheet) inputs.forEach(renderGrade);
});
document.title = `${findElement("h2", page).textContent} · ${t("page.title")}`;

// The worksheet id is stored on the server for students and in localStorage for visitors.
const savedId = !owner && loadItem(WORKSHEET_KEY);
renderWorksheet(
  savedId
    ? await requestJson("GET", `api/sheets/${savedId}`).catch((error) => {
        if (error.status !== 404) throw error;
        return requestWorksheet(false);
      })
    : await requestWorksheet(false),
);
