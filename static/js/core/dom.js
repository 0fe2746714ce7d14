/** DOM creation and query helpers. Strings are inserted as text nodes, never as HTML. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} [attributes] Functions become listeners; false and null are omitted.
 * @param {(Node | string | null | false | undefined)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flatMap((child) => child || []));
  return element;
}

/**
 * Return the first element that matches `selector`. Throws if there is none.
 * @template {Element} [ElementType=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [root]
 * @param {new () => ElementType} [_elementType] Used only by the type checker, to infer the return
 *   type.
 * @returns {ElementType}
 */
export function findElement(selector, root = document, _elementType = undefined) {
  const element = root.querySelector(selector);
  if (!element) throw new Error(`No element matches selector ${selector}`);
  return /** @type {ElementType} */ (element);
}

/** @param {string} selector @param {ParentNode} [root] */
export const findElements = (selector, root = document) =>
  /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

/**
 * Return the event target or its nearest ancestor that matches `selector`.
 * @param {Event} event
 * @param {string} selector
 */
export const findClosest = ({ target }, selector) =>
  /** @type {HTMLElement | null} */ (target instanceof Element ? target.closest(selector) : null);

/** Create an SVG element that references a symbol in templates/icons.html. @param {string} name */
export function createIcon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

/**
 * Set the text of `element`, skipping the DOM write if it is unchanged.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent === text) return;
  const { firstChild, lastChild } = element;
  // Reuse the text node: replacing it would re-evaluate every `:has()` rule on its ancestors.
  if (text && firstChild instanceof Text && firstChild === lastChild) firstChild.data = text;
  else element.textContent = text;
}

/** @param {HTMLElement} element @param {import("./types.js").Box} box */
export function setElementBox(element, { x, y, width, height }) {
  Object.assign(element.style, {
    left: `${x}px`,
    top: `${y}px`,
    width: `${width}px`,
    height: `${height}px`,
  });
  return element;
}

/**
 * Return the pointer position relative to `element`, in unzoomed CSS pixels.
 * @param {MouseEvent} event
 * @param {Element} element
 */
export function getPointerPosition(event, element) {
  const { left, top } = element.getBoundingClientRect();
  const scale = getZoomFactor(element);
  return { x: (event.clientX - left) / scale, y: (event.clientY - top) / scale };
}

/**
 * Return the presenter-mode zoom factor of `element`, or 1 outside that mode.
 * @param {Element} element
 */
export function getZoomFactor(element) {
  const main = element.closest(".presenting main");
  return main ? main.getBoundingClientRect().width / main.clientWidth : 1;
}

/**
 * Call `onVisible` whenever `element` enters the viewport, and the cleanup function it returns when
 * `element` leaves.
 * @param {Element} element
 * @param {() => (() => void) | void} onVisible
 */
export function runWhileVisible(element, onVisible) {
  /** @type {(() => void) | void} */
  let cleanup;
  let isVisible = false;
  const observer = new IntersectionObserver((entries) => {
    if (entries[entries.length - 1].isIntersecting === isVisible) return;
    isVisible = !isVisible;
    cleanup = isVisible ? onVisible() : void cleanup?.();
  });
  observer.observe(element);
  return observer;
}
