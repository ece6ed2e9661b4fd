// Exact numbers, as ratios of two BigInts.

// A decimal with this many digits lies so near to a fraction that both round to the same float.
const DIGITS_FOR_A_FLOAT = 40;
const LARGEST_SAFE_INTEGER = BigInt(Number.MAX_SAFE_INTEGER);

const magnitude = (integer) => (integer < 0n ? -integer : integer);

function greatestCommonDivisor(a, b) {
  while (b !== 0n) {
    const remainder = a % b;
    a = b;
    b = remainder;
  }
  return magnitude(a);
}

// The denominator is positive. A fraction is reduced only to be shown or compared as text, since
// reducing after every operation would take most of a run's time.
class Fraction {
  constructor(numerator, denominator = 1n) {
    this.numerator = numerator;
    this.denominator = denominator;
  }

  // Reads text such as "-1/3", or a float, which stands for its shortest decimal: 0.1 is 1/10.
  static of(written) {
    if (typeof written === "string") {
      const [numerator, denominator = "1"] = written.split("/");
      return new Fraction(BigInt(numerator), BigInt(denominator));
    }
    const [mantissa, exponent = "0"] = String(written).split("e");
    const [units, decimals = ""] = mantissa.split(".");
    const digits = BigInt(units + decimals);
    const power = BigInt(Number(exponent) - decimals.length);
    return power < 0n ? new Fraction(digits, 10n ** -power) : new Fraction(digits * 10n ** power);
  }

  plus(other) {
    if (this.denominator === other.denominator) {
      return new Fraction(this.numerator + other.numerator, this.denominator);
    }
    const common = greatestCommonDivisor(this.denominator, other.denominator);
    const ourFactor = other.denominator / common;
    const theirFactor = this.denominator / common;
    const numerator = this.numerator * ourFactor + other.numerator * theirFactor;
    return new Fraction(numerator, this.denominator * ourFactor);
  }

  times(other) {
    return new Fraction(this.numerator * other.numerator, this.denominator * other.denominator);
  }

  negated() {
    return new Fraction(-this.numerator, this.denominator);
  }

  // Returns -1, 0 or 1, as this fraction is less than the other, equal to it, or greater.
  compare(other) {
    const ours = this.numerator * other.denominator;
    const theirs = other.numerator * this.denominator;
    if (ours === theirs) {
      return 0;
    }
    return ours < theirs ? -1 : 1;
  }

  // Whether the numerator and the denominator are both below this limit.
  isShorterThan(limit) {
    return magnitude(this.numerator) < limit && this.denominator < limit;
  }

  reduced() {
    const common = greatestCommonDivisor(this.numerator, this.denominator);
    return new Fraction(this.numerator / common, this.denominator / common);
  }

  // The nearest float.
  toFloat() {
    if (this.isShorterThan(LARGEST_SAFE_INTEGER)) {
      return Number(this.numerator) / Number(this.denominator);
    }
    const decimals = DIGITS_FOR_A_FLOAT + String(this.denominator).length;
    const digits = (this.numerator * 10n ** BigInt(decimals)) / this.denominator;
    return Number(`${digits}e-${decimals}`);
  }

  toString() {
    const { numerator, denominator } = this.reduced();
    return denominator === 1n ? String(numerator) : `${numerator}/${denominator}`;
  }
}
