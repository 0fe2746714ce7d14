/** The wall's WebSocket, mirrored in a store. */

import { decodeFrame } from "../core/frames.js";
import { Store } from "../core/store.js";

/** @import { Classroom, Progress } from "./common.js" */
/** @import { Tensor } from "../core/types.js" */

/**
 * @typedef {{id: string, name: string, label: string, number: string | null,
 *   section: string | null, return_code: string | null,
 *   present: boolean, run: Record<string, any> | null, progress: Progress[],
 *   trouble: "stuck" | "diverged" | null}} StudentEntry
 * @typedef {{scene: string | null, boundary: {field: Tensor} | null, curve: Tensor}} RunPreview
 */

const RECONNECT_DELAY_MS = 1000;
// The server closes with 4000 plus the HTTP status: signed out, not allowed, or class deleted.
const REFUSAL_CLOSE_CODES = [4401, 4403, 4404];

export const classroomStore = new Store({
  classroom: /** @type {Classroom} */ (/** @type {unknown} */ (null)),
  students: /** @type {StudentEntry[]} */ ([]),
  connected: true,
  troubleFirst: false,
  /** The section that the wall, sending and results are limited to, or "" for all. */
  section: "",
  /** Id of the student shown in the detail dialog. */
  selectedStudentId: /** @type {string | null} */ (null),
});

/** Keyed by session id. @type {Map<string, RunPreview>} */
export const runPreviews = new Map();
/** @type {Map<string, import("./run-preview.js").PreviewScene>} */
export const scenes = new Map();

export function listSectionStudents() {
  const { students, section } = classroomStore.state;
  return students.filter((entry) => !section || entry.section === section);
}

/** @param {string} [route] */
export const getClassroomPath = (route = "") =>
  `api/classes/${classroomStore.state.classroom.code}${route}`;

/** @param {{class: Classroom, order: string[], students: StudentEntry[]}} update */
function applyWallUpdate({ class: classroom, order, students: changed }) {
  const entriesById = new Map(
    [...classroomStore.state.students, ...changed].map((entry) => [entry.id, entry]),
  );
  const students = order.flatMap((id) => entriesById.get(id) ?? []);
  const sessionIds = new Set(students.map((entry) => entry.run?.session));
  for (const id of runPreviews.keys()) if (!sessionIds.has(id)) runPreviews.delete(id);
  const isUnchanged = JSON.stringify(classroom) === JSON.stringify(classroomStore.state.classroom);
  classroomStore.update({ students, connected: true, ...(!isUnchanged && { classroom }) });
}

export function connectWallStream() {
  const url = new URL(getClassroomPath("/wall"), document.baseURI);
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url);
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => {
    if (typeof data === "string") {
      applyWallUpdate(JSON.parse(data));
      // Hidden tabs get no animation frames, so they send no ack and receive no updates.
      requestAnimationFrame(() => socket.readyState === WebSocket.OPEN && socket.send("ack"));
      return;
    }
    const frame = decodeFrame(data);
    if (frame.session) runPreviews.set(frame.session, frame);
    else scenes.set(frame.key, frame);
  };
  socket.onclose = ({ code }) => {
    classroomStore.update({ connected: false });
    if (REFUSAL_CLOSE_CODES.includes(code)) location.reload();
    else setTimeout(connectWallStream, RECONNECT_DELAY_MS);
  };
}
