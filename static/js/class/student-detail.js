/** Detail dialog for one student, fed by the stream of the student's session. */

import { requestJson } from "../core/api.js";
import { findElement, h, setText } from "../core/dom.js";
import { createSessionState, Store } from "../core/store.js";
import { SessionStream } from "../core/stream.js";
import { formatCount, formatDecimal, formatPercent, t, translate } from "../core/text.js";
import { Canvas } from "../drawing/canvas.js";
import { describeSpec, formatCode, getItemTitle } from "./common.js";
import { drawLoss, drawRun } from "./run-preview.js";
import { classroomStore, getClassroomPath, runPreviews } from "./wall-stream.js";

const sessionStore = new Store(createSessionState());
const sessionStream = new SessionStream(
  ({ spec, layout, views, ...status }) => {
    const viewEntries = Object.entries(views).map(([name, view]) => [`views.${name}`, view]);
    sessionStore.update({
      status,
      ...(spec && { spec, layout }),
      ...Object.fromEntries(viewEntries),
    });
  },
  // Ignore a deleted session: the wall stream supplies the student's next session id.
  () => {},
);

const getSelectedStudent = () =>
  classroomStore.state.students.find(({ id }) => id === classroomStore.state.selectedStudentId);

/** @param {string | null} id */
function connectSession(id) {
  if (id === sessionStore.state.sessionId) return;
  sessionStore.update({
    ...createSessionState(),
    sessionId: id,
    "views.boundary": null,
    "views.points": null,
  });
  sessionStream.connect(id && `api/sessions/${id}`);
}

/** @param {HTMLElement} dialog */
function mountRun(dialog) {
  const surface = findElement(".picture", dialog, HTMLCanvasElement);
  const previewCanvas = new Canvas(surface, (context, width, height) => {
    const { layout, "views.boundary": boundary, "views.points": points } = sessionStore.state;
    if (layout && boundary?.field && points?.train) {
      drawRun(context, width, height, { layout, points: points.train }, boundary.field);
    }
  });
  const sparkline = new Canvas(
    findElement(".spark", dialog, HTMLCanvasElement),
    (context, width, height) => {
      const curve = runPreviews.get(sessionStore.state.sessionId ?? "")?.curve;
      if (curve) drawLoss(context, { x: 0, y: 0, width, height }, curve);
    },
  );
  sessionStream.subscribe("boundary", { size: 72 });
  sessionStream.subscribe("points", {});
  sessionStore.watch(["layout", "views.boundary", "views.points"], previewCanvas.refresh);
  sessionStore.watch(["views.boundary"], () => {
    // The boundary view returns an error for image data.
    surface.hidden = Boolean(sessionStore.state["views.boundary"]?.refusal);
  });
  classroomStore.watch(["students", "selectedStudentId"], sparkline.refresh);
  sessionStore.watch(["spec", "status"], () => {
    const { spec, status } = sessionStore.state;
    setText(
      findElement(".spec-summary", dialog),
      spec ? describeSpec(spec) : t("class.moods.waiting"),
    );
    setText(findElement(".notice", dialog), status?.notice ? translate(status.notice) : "");
    const metrics = status && {
      epoch: formatCount(status.epoch),
      loss: formatDecimal(status.train_loss),
      ...(status.test_accuracy === null
        ? { test_loss: formatDecimal(status.test_loss) }
        : { test_accuracy: formatPercent(status.test_accuracy) }),
    };
    findElement("dl", dialog).replaceChildren(
      ...Object.entries(metrics ?? {}).map(([name, value]) =>
        h("div", {}, h("dt", {}, t(`class.spotlight.${name}`)), h("dd", {}, value)),
      ),
    );
  });
}

/** @param {HTMLDialogElement} dialog @param {Record<string, string>} titles */
export function mountStudentDetail(dialog, titles) {
  const link = findElement("footer a", dialog, HTMLAnchorElement);
  mountRun(dialog);
  dialog.addEventListener("close", () => {
    findElement("details", dialog, HTMLDetailsElement).open = false;
    classroomStore.update({ selectedStudentId: null });
  });
  findElement(".destroy", dialog).addEventListener("click", async () => {
    const student = getSelectedStudent();
    if (!student || !confirm(t("class.spotlight.remove_confirm", student))) return;
    dialog.close();
    connectSession(null);
    await requestJson("DELETE", getClassroomPath(`/students/${student.id}`));
  });
  classroomStore.watch(["students", "selectedStudentId"], () => {
    const student = getSelectedStudent();
    connectSession(student?.run?.session ?? null);
    if (!student) return dialog.close();
    const { label, number, return_code, run, progress } = student;
    setText(findElement("h2", dialog), label);
    setText(findElement(".class-code", dialog), return_code ? formatCode(return_code) : "");
    setText(
      findElement("summary", dialog),
      t(
        !return_code
          ? "class.results.number"
          : number
            ? "class.spotlight.identity"
            : "class.return_code",
      ),
    );
    setText(findElement("details small", dialog), number ?? "");
    findElement("details", dialog).hidden = !number && !return_code;
    link.hidden = !run;
    if (run) link.href = `./#session=${run.session}&guest`;
    findElement(".progress", dialog).replaceChildren(
      ...progress.map((item) =>
        h(
          "li",
          {},
          getItemTitle(item, titles),
          h("b", {}, `${item.passed ? "✓ " : ""}${item.done}/${item.total}`),
        ),
      ),
    );
    if (!dialog.open) dialog.showModal();
  });
}
