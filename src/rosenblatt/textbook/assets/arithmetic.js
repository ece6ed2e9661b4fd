// The two kinds of number that a run can work in. Both have the same methods, so that each
// algorithm is written once.
//
// Points and settings are kept as they were written: a float, or text such as "1/3". The method
// `of` turns that into a number to work with.

// Longer fractions would make the page slow, so such a run is made in floats.
const LONGEST_FRACTION = 10n ** 100n;
const byteDecoder = new TextDecoder("latin1");

const FLOATS = {
  zero: 0,
  one: 1,
  // Adding 0 turns -0 into 0, whose bytes would differ in the search for a cycle.
  of: (written) => (typeof written === "string" ? Fraction.of(written).toFloat() : written + 0),
  toFloat: (value) => value,
  add: (a, b) => a + b,
  multiply: (a, b) => a * b,
  signed: (sign, value) => sign * value,
  compare: (a, b) => Math.sign(a - b),
  isZero: (value) => value === 0,
  fits: (value) => Number.isFinite(value),
  // Text that is the same only for the same vector.
  key: (values) => byteDecoder.decode(Float64Array.from(values)),

  // The sum is taken from left to right, as in Python, so it has the same bits.
  dot(a, b) {
    let total = 0;
    for (let k = 0; k < a.length; k++) {
      total += a[k] * b[k];
    }
    return total;
  },

  // total ← total + factor·values
  addTo(total, factor, values) {
    for (let k = 0; k < total.length; k++) {
      total[k] += factor * values[k];
    }
  },
};

const EXACT = {
  zero: new Fraction(0n),
  one: new Fraction(1n),
  of: (written) => Fraction.of(written),
  toFloat: (value) => value.toFloat(),
  add: (a, b) => a.plus(b),
  multiply: (a, b) => a.times(b),
  signed: (sign, value) => (sign < 0 ? value.negated() : value),
  compare: (a, b) => a.compare(b),
  isZero: (value) => value.numerator === 0n,
  fits: (value) => value.isShorterThan(LONGEST_FRACTION),
  key: (values) => values.join(),

  dot(a, b) {
    let total = a[0].times(b[0]);
    for (let k = 1; k < a.length; k++) {
      total = total.plus(a[k].times(b[k]));
    }
    return total;
  },

  addTo(total, factor, values) {
    for (let k = 0; k < total.length; k++) {
      total[k] = total[k].plus(factor.times(values[k]));
    }
  },
};

function sumOf(values, math) {
  return values.reduce(math.add, math.zero);
}

// Σ factors[i]·vectorOf(i), which is a vector of `size` entries.
function weightedSum(factors, vectorOf, size, math) {
  const total = range(size).map(() => math.zero);
  for (const [i, factor] of factors.entries()) {
    if (!math.isZero(factor)) {
      math.addTo(total, factor, vectorOf(i));
    }
  }
  return total;
}

// The points' coordinates, as numbers of one kind.
function matrixOf(cells, math) {
  return cells.map((row) => row.map(math.of));
}
