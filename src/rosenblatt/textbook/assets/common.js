// The data, and small tools. Text only ever enters the page as text nodes.
const byId = (id) => document.getElementById(id);
const { words, limits, sets, usual, wordSigns } = JSON.parse(byId("data").textContent);
// The set that is shown, with the user's changes.
let columns, classes, rowNumbers, X, y, view, proof;

const say = (key, values = {}) => words[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
const whole = (count) => count.toLocaleString("en");
const range = (count) => Array.from({ length: count }, (_, index) => index);
const sum = (values) => values.reduce((total, value) => total + value, 0);
function dot(a, b) {
  let total = 0;
  for (let k = 0; k < a.length; k++) total += a[k] * b[k];
  return total;
}
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

// The fraction of small terms that a float stands for, if there is one.
function fractionOf(value) {
  for (let bottom = 2; bottom <= 1000 && value % 1 && Math.abs(value) < 1e4; bottom++) {
    const top = Math.round(value * bottom);
    if (top / bottom === value) return `${top}/${bottom}`;
  }
}
const asTyped = (value) => (String(value).length > 12 && fractionOf(value)) || String(value);
let showsFractions = false;

function number(value, digits = 6) {
  const fraction = showsFractions && digits === 6 && fractionOf(value);
  if (fraction) return fraction.replace("-", "−");
  const rounded = Number(value.toPrecision(digits));
  const isExtreme = rounded && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e12);
  return (isExtreme ? rounded.toExponential() : String(rounded)).replaceAll("-", "−");
}
const factor = (value) => (value < 0 ? `(${number(value)})` : number(value));
const signed = (sign) => (sign > 0 ? "+1" : "−1");
const MAX_ENTRIES = 6;
const vector = (values, digits = 6) =>
  `(${values.slice(0, MAX_ENTRIES).map((value) => number(value, digits)).join(", ")}${values.length > MAX_ENTRIES ? ", …" : ""})`;
// An axis's number, and room for the widest of some.
function tickLabel(value) {
  const [plain, short] = [number(value, 12), Number(value.toPrecision(12)).toExponential().replace("+", "").replaceAll("-", "−")];
  return plain.length > short.length + 2 ? short : plain;
}
const roomFor = (values) => (0.8 + 0.6 * Math.max(1, ...values.map((value) => tickLabel(value).length))) * rem();

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(byId("plot").namespaceURI, tag), attributes, children);

// Round values from low to high, about `count` of them.
function ticks(low, high, count, leastGap = 0) {
  const rough = Math.max((high - low) / Math.max(count, 1), leastGap);
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough * 0.999);
  const first = Math.ceil(low / gap);
  return range(Math.floor(high / gap) - first + 1).map((k) => (first + k) * gap);
}
