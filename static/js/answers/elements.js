/** Elements shared by the class and student views of the Answers page. */

import { h } from "../core/dom.js";
import { language } from "../core/text.js";

/** `html` must come from the server, which renders it with raw HTML disabled. */
export function createMarkup(/** @type {string} */ html, className = "") {
  const element = h("div", { class: className });
  element.innerHTML = html;
  return element;
}

/** @param {{title: string, lead: string}} question @param {(Node | false)[]} children */
export const createQuestionPanel = ({ title, lead }, ...children) =>
  h("section", { class: "panel" }, h("h3", {}, title), createMarkup(lead, "prose"), ...children);

/** @param {number} unixTime */
export const formatTime = (unixTime) =>
  new Date(unixTime * 1000).toLocaleString(language, { dateStyle: "medium", timeStyle: "medium" });
