// The data, and small tools. Text only ever enters the page as text nodes.
const byId = (id) => document.getElementById(id);
const { words, columns, classes, rowNumbers, X, y, view, runs } = JSON.parse(byId("data").textContent);

const say = (key, values = {}) => words[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
const whole = (count) => count.toLocaleString("en");
const range = (count) => Array.from({ length: count }, (_, index) => index);
const dot = (a, b) => a.reduce((sum, value, k) => sum + value * b[k], 0);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

function number(value, digits = 6) {
  const rounded = Number(value.toPrecision(digits));
  const isExtreme = rounded && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e12);
  return (isExtreme ? rounded.toExponential() : String(rounded)).replaceAll("-", "−");
}
const factor = (value) => (value < 0 ? `(${number(value)})` : number(value));
const signed = (sign) => (sign > 0 ? "+1" : "−1");
const vector = (values) => `(${values.map((value) => number(value)).join(", ")})`;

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
