// Numbers and vectors as a student writes them, by the rules of common/notation.py.

const USUAL_DIGITS = 6;
// A fraction is written as a decimal if this many digits hold it exactly.
const MAX_EXACT_DIGITS = 12;
// A fraction with larger terms is rounded like a float.
const LONGEST_SHOWN_FRACTION = 10n ** 6n;
const MAX_ENTRIES = 6;

// Whether the user typed fractions, and so is to read 1/2 and not 0.5.
let inFractions = false;

const withMinusSigns = (text) => text.replaceAll("-", "−");
const whole = (count) => count.toLocaleString("en");
const signText = (sign) => (sign > 0 ? "+1" : "−1");

// Writes a float or a Fraction. Without `digits`, a short decimal that is exact stays whole.
function number(value, digits) {
  if (!(value instanceof Fraction)) {
    return decimal(value, digits ?? USUAL_DIGITS);
  }
  const float = value.toFloat();
  const rounded = Number(float.toPrecision(MAX_EXACT_DIGITS));
  const isDecimal = Number.isFinite(rounded) && Fraction.of(rounded).compare(value) === 0;
  if ((inFractions || !isDecimal) && value.reduced().isShorterThan(LONGEST_SHOWN_FRACTION)) {
    return withMinusSigns(String(value));
  }
  return decimal(float, digits ?? (isDecimal ? MAX_EXACT_DIGITS : USUAL_DIGITS));
}

function decimal(value, digits) {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  const isExtreme = size > 0 && (size < 1e-4 || size >= 1e12);
  return withMinusSigns(isExtreme ? rounded.toExponential() : String(rounded));
}

// A number within a product. A negative one gets brackets.
function factor(value) {
  const text = number(value);
  return text.startsWith("−") ? `(${text})` : text;
}

// The first few texts, with commas between them.
function listed(texts, most) {
  const shown = texts.slice(0, most).join(", ");
  return texts.length > most ? `${shown}, …` : shown;
}

function vector(values, digits) {
  const entries = values.slice(0, MAX_ENTRIES + 1).map((value) => number(value, digits));
  return `(${listed(entries, MAX_ENTRIES)})`;
}

// An exact number and what floats made of it, with enough digits to tell them apart.
function toldApart(exact, float) {
  const lookAlike = number(exact.toFloat()) === number(float);
  return { exact: number(exact), float: lookAlike ? withMinusSigns(String(float)) : number(float) };
}
