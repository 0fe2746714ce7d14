/** WebSocket client of a session: acknowledges frames, tracks subscriptions and reconnects. */

import { decodeFrame } from "./frames.js";
import { scheduleRender } from "./store.js";

const MAX_RECONNECT_DELAY_MS = 3000;
// For a rejected connection, the close code is this offset plus the HTTP status.
const HTTP_CLOSE_CODE_OFFSET = 4000;

export class SessionStream {
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {Record<string, object>} */
  #views = {};
  /** @type {string | null} */
  #path = null;
  #failureCount = 0;
  #reconnectTimer = 0;

  /**
   * @param {(frame: any) => void} onFrame
   * @param {(status: number, reason: string) => void} onClose The status is 0 if it will retry.
   */
  constructor(onFrame, onClose) {
    this.onFrame = onFrame;
    this.onClose = onClose;
    // Disconnect while the tab is hidden, so that the server can pause an unobserved session.
    document.addEventListener("visibilitychange", () => this.connect(this.#path));
  }

  /** @param {string | null} path The session's REST path, or null to disconnect. */
  connect(path) {
    clearTimeout(this.#reconnectTimer);
    this.#socket?.close();
    this.#socket = null;
    this.#path = path;
    if (!path || document.hidden) return;
    const url = new URL(`${path}/stream`, document.baseURI);
    url.protocol = url.protocol.replace("http", "ws");
    const initialViews = this.#views;
    url.searchParams.set("subscribe", JSON.stringify({ views: initialViews }));
    const socket = new WebSocket(url);
    this.#socket = socket;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      const unsubscriptions = Object.fromEntries(
        Object.keys(initialViews).map((name) => [name, null]),
      );
      if (this.#views !== initialViews)
        this.#sendSubscriptions({ ...unsubscriptions, ...this.#views });
    };
    socket.onmessage = ({ data }) => {
      this.#failureCount = 0;
      const frame = decodeFrame(data);
      // An in-flight frame may contain a view that has since been unsubscribed.
      for (const name of Object.keys(frame.views)) if (!this.#views[name]) delete frame.views[name];
      this.onFrame(frame);
      // Acknowledge after rendering, which applies backpressure on slow devices.
      scheduleRender(() => socket.readyState === WebSocket.OPEN && socket.send("ack"));
    };
    socket.onclose = ({ code, reason }) => {
      if (socket !== this.#socket) return;
      const status = code >= HTTP_CLOSE_CODE_OFFSET ? code - HTTP_CLOSE_CODE_OFFSET : 0;
      const isPermanent = status >= 400 && status < 500 && status !== 429;
      if (!isPermanent) {
        // Exponential backoff. Jitter prevents all clients from reconnecting simultaneously.
        const delayMs =
          Math.min(200 * 2 ** this.#failureCount++, MAX_RECONNECT_DELAY_MS) *
          (0.5 + Math.random() / 2);
        this.#reconnectTimer = setTimeout(() => this.connect(path), delayMs);
      }
      this.onClose(isPermanent ? status : 0, reason);
    };
  }

  /** @param {string} name @param {object | null} params Null ends the subscription. */
  subscribe(name, params) {
    const { [name]: currentParams = null, ...otherViews } = this.#views;
    if (JSON.stringify(currentParams) === JSON.stringify(params)) return;
    this.#views = params ? { ...otherViews, [name]: params } : otherViews;
    this.#sendSubscriptions({ [name]: params });
  }

  /** @param {Record<string, object | null>} views */
  #sendSubscriptions(views) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify({ views }));
  }
}
