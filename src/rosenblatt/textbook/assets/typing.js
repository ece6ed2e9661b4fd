// Reading what a student types, as textbook/points.py does. Each reader returns undefined for text
// that it cannot read. A number is returned as it was written: a float, or text such as "1/3".

const DECIMAL = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;
const FRACTION = /^[+-]?\d{1,40}\/0{0,40}[1-9]\d{0,39}$/;
// A point: coordinates in brackets, perhaps a T for "transposed", and then a label.
const POINT = /^[([]([^()[\]]+)[)\]](?:\^?T)?[\s,:]*([^()[\]\s,:][^()[\]]*)$/;
// The book prints its data as T = {((3,3),1), ((1,1),-1)}. These are that set, and one pair of it.
const BOOK_SET = /^(?:\w+\s*=\s*)?[{([](\s*[([]\s*[([].*)[})\]]$/s;
const BOOK_PAIR = /[([]\s*([([][^()[\]]*[)\]](?:\^?T)?)\s*,([^()[\],]*)[)\]]\s*,?/g;

// Replaces the signs of a Chinese keyboard, and a printed minus, by plain ones.
function normal(text) {
  const plain = text.normalize("NFKC").replaceAll("−", "-").replaceAll("、", ",");
  return plain.replace(/(?<=\d)。/g, ".").trim();
}

// Splits a list, which may be in brackets, at its commas or spaces.
function itemsOf(text) {
  const withoutBrackets = normal(text)
    .replace(/^[([](.*)[)\]]$/, "$1")
    .trim();
  return withoutBrackets.replace(/\s*\/\s*/g, "/").split(/\s*,\s*|\s+/);
}

function readNumber(text) {
  if (FRACTION.test(text)) {
    const fraction = String(Fraction.of(text));
    return fraction.includes("/") ? fraction : Number(fraction);
  }
  const isLegal = DECIMAL.test(text) && Math.abs(Number(text)) <= limits.size;
  return isLegal ? Number(text) : undefined;
}

function readNumbers(text) {
  const numbers = itemsOf(text).map(readNumber);
  return numbers.includes(undefined) ? undefined : numbers;
}

// Where only one number can stand, a comma is a decimal comma.
function readOneNumber(text, isLegal = () => true) {
  const written = readNumber(
    normal(text)
      .replace(",", ".")
      .replace(/\s*\/\s*/, "/"),
  );
  return written !== undefined && isLegal(FLOATS.of(written)) ? written : undefined;
}

// Here a comma can only mark thousands, as in 10,000.
function readWhole(text, low, high) {
  const value = readNumber(normal(text).replace(/,(?=\d{3}(?:,|$))/g, ""));
  return Number.isInteger(value) && value >= low && value <= high ? value : undefined;
}

function meansRandom(text) {
  return ["random", words.random_start].includes(normal(text).toLowerCase());
}

// One number, `size` of them, or "random".
function readStart(text, size) {
  if (meansRandom(text)) {
    return "random";
  }
  const numbers = readNumbers(text);
  if (numbers?.length === 1) {
    return numbers[0];
  }
  return numbers?.length === size ? numbers : undefined;
}

// The indices of the rows that have these numbers.
function readRows(text, rowNumbers) {
  if (normal(text) === "") {
    return [];
  }
  const rows = itemsOf(text).map((item) => rowNumbers.map(String).indexOf(item));
  return rows.includes(-1) ? undefined : rows;
}

// Splits typed points into one text for each.
function pointEntries(text) {
  const pairs = normal(text).replace(BOOK_SET, "$1");
  const entries = pairs.replace(BOOK_PAIR, "$1 $2;").split(/[;\n]/);
  return entries.map((entry) => entry.trim()).filter((entry) => entry !== "");
}

// A point with as many coordinates as `points` have, and its sign.
function readPoint(entry, points) {
  const match = POINT.exec(entry);
  if (match === null) {
    return undefined;
  }
  const cells = readNumbers(match[1]);
  const sign = readSign(match[2], points.classes);
  const isWhole = sign !== undefined && cells?.length === points.columns.length;
  return isWhole ? { cells, sign } : undefined;
}

// +1 and -1 always mean the signs that the page shows. Next a class is known by its name, and any
// other word has the sign that the command gives it.
function readSign(label, classes) {
  if (label === "+1" || label === "-1") {
    return Number(label);
  }
  const index = classes.map(normal).indexOf(label);
  if (index >= 0) {
    return index === 1 ? 1 : -1;
  }
  if (label === "1") {
    return 1;
  }
  return new Map(wordSigns).get(label.toLowerCase().replace(/[类例]$/, ""));
}
