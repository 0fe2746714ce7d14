/**
 * Expression trees that render to MathML in symbolic or numeric form.
 *
 * All displayed results come from the server. `evaluate` only determines how many significant
 * digits the operands need for a hand calculation to reproduce the displayed result.
 */

import {
  createIdentifier,
  createMathElement,
  createOperator,
  formatNumberParts,
  parenthesize,
  renderNumber,
  roundSignificant,
} from "./mathml.js";

/**
 * @typedef {object} Expression
 * @property {(digits: number) => Element[]} render Renders symbols if `digits` is 0.
 * @property {(digits: number) => number} evaluate Uses operands rounded to `digits`.
 * @property {(digits: number) => number} getPrecedence Operator precedence, for parenthesization.
 * @property {Expression} [negated] The operand, if this expression is a negation.
 *
 * @typedef {Expression & {value: number, source: string, isMatrix?: boolean}} Quantity
 */

const [SUM, PRODUCT, ATOM] = [0, 1, 2];
const MAX_DIGITS = 15;
const MAX_SYMBOLIC_TERMS = 3;

/** @param {Expression} operand @param {number} digits @param {number} minPrecedence */
function renderOperand(operand, digits, minPrecedence) {
  return operand.getPrecedence(digits) < minPrecedence
    ? parenthesize(operand.render(digits))
    : operand.render(digits);
}

/** @param {Expression} operand @param {number} digits */
const renderRow = (operand, digits) => createMathElement("mrow", ...operand.render(digits));

/**
 * Create a leaf for a trace value. `source` identifies its unit or edge in the diagram.
 * @param {() => Element} renderSymbol
 * @param {number | null} rawValue Null if the value overflowed.
 * @returns {Quantity}
 */
export function createQuantity(renderSymbol, rawValue, source = "", role = "") {
  const value = rawValue ?? Number.NaN;
  return {
    value,
    source,
    evaluate: (digits) => roundSignificant(value, digits),
    getPrecedence: (digits) => {
      if (digits && value < 0) return SUM;
      return digits && formatNumberParts(value, digits)[1] ? PRODUCT : ATOM;
    },
    render(digits) {
      const term = createMathElement("mrow", digits ? renderNumber(value, digits) : renderSymbol());
      if (source) term.dataset.source = source;
      if (role) term.dataset.role = role;
      return [term];
    },
  };
}

/** @param {number} value @returns {Expression} */
export function constant(value) {
  return {
    evaluate: () => value,
    getPrecedence: () => ATOM,
    render: () => [renderNumber(value, MAX_DIGITS)],
  };
}

/** @param {Expression} operand @returns {Expression} */
export function negate(operand) {
  return {
    negated: operand,
    evaluate: (digits) => -operand.evaluate(digits),
    getPrecedence: () => SUM,
    render: (digits) => [createOperator("−", "prefix"), ...renderOperand(operand, digits, PRODUCT)],
  };
}

/**
 * @param {...(Expression | false | undefined)} operands Absent terms are skipped.
 * @returns {Expression}
 */
export function sum(...operands) {
  const terms = operands.filter((term) => !!term);
  if (terms.length < 2) return terms[0] ?? constant(0);
  return {
    evaluate: (digits) => terms.reduce((total, term) => total + term.evaluate(digits), 0),
    getPrecedence: () => SUM,
    render: (digits) =>
      terms.flatMap((term, index) =>
        index
          ? [
              createOperator(term.negated ? "−" : "+"),
              ...renderOperand(term.negated ?? term, digits, PRODUCT),
            ]
          : term.render(digits),
      ),
  };
}

/**
 * @param {...(Expression | false | undefined)} operands Absent factors are skipped.
 * @returns {Expression}
 */
export function product(...operands) {
  const factors = operands.filter((factor) => !!factor);
  if (factors.length === 1) return factors[0];
  return {
    evaluate: (digits) => factors.reduce((total, factor) => total * factor.evaluate(digits), 1),
    getPrecedence: () => PRODUCT,
    render: (digits) =>
      factors.flatMap((factor, index) => [
        ...(index ? [digits ? createOperator("×") : createMathElement("mspace")] : []),
        ...renderOperand(factor, digits, PRODUCT),
      ]),
  };
}

/** @param {Expression} numerator @param {Expression} denominator @returns {Expression} */
export function fraction(numerator, denominator) {
  return {
    evaluate: (digits) => numerator.evaluate(digits) / denominator.evaluate(digits),
    getPrecedence: () => PRODUCT,
    render: (digits) => [
      createMathElement("mfrac", renderRow(numerator, digits), renderRow(denominator, digits)),
    ],
  };
}

/** @param {Expression} base @param {Expression} exponent @returns {Expression} */
export function power(base, exponent) {
  return {
    evaluate: (digits) => base.evaluate(digits) ** exponent.evaluate(digits),
    getPrecedence: () => PRODUCT,
    render(digits) {
      const tokens = renderOperand(base, digits, ATOM);
      const hasSuperscript = tokens.length === 1 && tokens[0].querySelector("msup, msubsup");
      return [
        createMathElement(
          "msup",
          createMathElement("mrow", ...(hasSuperscript ? parenthesize(tokens) : tokens)),
          renderRow(exponent, digits),
        ),
      ];
    },
  };
}

/** @param {Expression} operand @returns {Expression} */
export function sqrt(operand) {
  return {
    evaluate: (digits) => Math.sqrt(operand.evaluate(digits)),
    getPrecedence: () => ATOM,
    render: (digits) => [createMathElement("msqrt", ...operand.render(digits))],
  };
}

/**
 * @param {string} name
 * @param {(...values: number[]) => number} implementation Numeric implementation of the function.
 * @returns {(...operands: Expression[]) => Expression}
 */
export function defineFunction(name, implementation) {
  return (...operands) => ({
    evaluate: (digits) => implementation(...operands.map((operand) => operand.evaluate(digits))),
    getPrecedence: () => PRODUCT,
    render: (digits) => [
      createIdentifier(name),
      ...parenthesize(
        operands.flatMap((operand, index) => [
          ...(index ? [createOperator(",")] : []),
          ...operand.render(digits),
        ]),
      ),
    ],
  });
}

/**
 * Render `symbolic` in symbolic form and `numeric` in numeric form.
 * @param {Expression} symbolic
 * @param {Expression} numeric
 * @returns {Expression}
 */
export function combineForms(symbolic, numeric) {
  return {
    evaluate: numeric.evaluate,
    getPrecedence: (digits) => (digits ? numeric : symbolic).getPrecedence(digits),
    render: (digits) => (digits ? numeric : symbolic).render(digits),
  };
}

/**
 * Render `operand` in symbolic form only; its numeric form is an ellipsis.
 * @param {Expression} operand
 * @returns {Expression}
 */
export function omitNumericForm(operand) {
  /** @type {Expression} */
  const ellipsis = {
    evaluate: () => Number.NaN,
    getPrecedence: () => ATOM,
    render: () => [createMathElement("mtext", "⋯")],
  };
  return combineForms(operand, ellipsis);
}

/**
 * Sum `term(0)` to `term(count - 1)`. Above `maxTerms`, the symbolic form is Σ `term(index)`.
 * @param {string} index
 * @param {number} count
 * @param {(index: number | string) => Expression} term
 */
export function series(index, count, term, maxTerms = MAX_SYMBOLIC_TERMS) {
  const expanded = sum(...Array.from({ length: count }, (_, termIndex) => term(termIndex)));
  if (count <= maxTerms) return expanded;
  const renderSigma = () =>
    createMathElement("msub", createOperator("Σ", "prefix"), createIdentifier(index));
  const render = () => [renderSigma(), ...renderOperand(term(index), 0, PRODUCT)];
  return combineForms(
    { evaluate: expanded.evaluate, getPrecedence: () => PRODUCT, render },
    expanded,
  );
}

/**
 * Return the minimum operand precision at which `formula` reproduces `result` to `digits`
 * significant digits, or 0 if the engine's rounding error affects those digits.
 * @param {Quantity} result
 * @param {Expression} formula
 * @param {number} digits
 */
export function findRequiredDigits(result, formula, digits) {
  for (let operandDigits = digits; operandDigits <= MAX_DIGITS; operandDigits++) {
    const exact = formula.evaluate(operandDigits);
    // Reject values on a rounding tie, which could round in either direction.
    const roundedBounds = [exact * (1 - 1e-14), exact * (1 + 1e-14)].map((value) =>
      roundSignificant(value, digits),
    );
    if (roundedBounds.every((value) => value === roundSignificant(result.value, digits)))
      return operandDigits;
  }
  return roundSignificant(formula.evaluate(17), digits) === roundSignificant(result.value, digits)
    ? digits + 1
    : 0;
}
