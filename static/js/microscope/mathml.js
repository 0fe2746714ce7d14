/** MathML element factories and number formatting. */

const MATHML_NAMESPACE = "http://www.w3.org/1998/Math/MathML";

/**
 * @param {string} name
 * @param {...(Node | string)} children
 */
export function createMathElement(name, ...children) {
  const node = /** @type {MathMLElement} */ (document.createElementNS(MATHML_NAMESPACE, name));
  node.append(...children);
  return node;
}

/** @param {string} sign @param {"infix" | "prefix" | "postfix"} form */
export function createOperator(sign, form = "infix") {
  const node = createMathElement("mo", sign);
  node.setAttribute("form", form);
  node.setAttribute("stretchy", "false");
  return node;
}

/** @param {Element[]} tokens */
export const parenthesize = (tokens) => [
  createOperator("(", "prefix"),
  ...tokens,
  createOperator(")", "postfix"),
];

/** @param {string} name */
export function createIdentifier(name) {
  const node = createMathElement("mi", name);
  // Italics are applied by CSS, because many fonts lack the mathematical italic code points.
  node.setAttribute("mathvariant", "normal");
  if (/^[a-zĥα-ω][\p{M}′]?$/iu.test(name) && name !== "Δ") node.classList.add("variable");
  return node;
}

/**
 * @param {Element} base
 * @param {string} [subscript]
 * @param {string} [superscript]
 */
export function attachScripts(base, subscript, superscript) {
  const renderScript = (/** @type {string} */ text) =>
    /^[\d,]*[a-z]{0,2}[\d,]*$/.test(text)
      ? createMathElement(
          "mrow",
          ...text
            .split(/([a-z])/)
            .filter(Boolean)
            .map((part) =>
              /[a-z]/.test(part) ? createIdentifier(part) : createMathElement("mn", part),
            ),
        )
      : createMathElement("mtext", text);
  if (subscript && superscript)
    return createMathElement("msubsup", base, renderScript(subscript), renderScript(superscript));
  if (subscript) return createMathElement("msub", base, renderScript(subscript));
  return superscript ? createMathElement("msup", base, renderScript(superscript)) : base;
}

/** Render ∂`of`/∂`by`. @param {Element} of @param {Element} by */
export const renderPartialDerivative = (of, by) =>
  createMathElement(
    "mfrac",
    ...[of, by].map((symbol) => createMathElement("mrow", createIdentifier("∂"), symbol)),
  );

/** @param {number} value @param {number} digits Significant digits. */
export const roundSignificant = (value, digits) => Number(value.toPrecision(digits));

/**
 * Return the mantissa without trailing zeros and, outside [1e-4, 1e6), the decimal exponent.
 * @param {number} value
 * @param {number} digits
 * @returns {[string, string?]}
 */
export function formatNumberParts(value, digits) {
  if (!Number.isFinite(value)) return ["∞"];
  const roundedValue = roundSignificant(value, digits);
  const isFixedNotation =
    roundedValue === 0 || (Math.abs(roundedValue) >= 1e-4 && Math.abs(roundedValue) < 1e6);
  const text = isFixedNotation ? String(roundedValue) : roundedValue.toExponential();
  const [mantissa, exponent] = text.replaceAll("-", "−").replace("+", "").split("e");
  return [mantissa, exponent];
}

/** @param {number} value @param {number} digits */
export const formatNumber = (value, digits) =>
  formatNumberParts(value, digits).filter(Boolean).join("e");

/** @param {number} value @param {number} digits */
export function renderNumber(value, digits) {
  const [mantissa, exponent] = formatNumberParts(value, digits);
  if (!exponent) return createMathElement("mn", mantissa);
  return createMathElement(
    "mrow",
    createMathElement("mn", `${mantissa}×`),
    createMathElement("msup", createMathElement("mn", "10"), createMathElement("mn", exponent)),
  );
}

/**
 * Split `tokens` into `<math>` elements at infix operators, because browsers do not wrap MathML.
 * @param {Element[]} tokens
 */
export function splitAtOperators(tokens) {
  const segments = [createMathElement("math")];
  for (const token of tokens) {
    const isBreakpoint =
      token.getAttribute("form") === "infix" && "+−=≈".includes(token.textContent);
    if (isBreakpoint && segments.at(-1)?.firstChild) segments.push(createMathElement("math"));
    segments.at(-1)?.append(token);
  }
  return segments;
}
