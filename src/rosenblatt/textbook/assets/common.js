// The data that page.py wrote, and small tools. Text only ever enters the page as text nodes.

const byId = (id) => document.getElementById(id);
const { words, limits, sets, usual, wordSigns } = JSON.parse(byId("data").textContent);

// One of the phrases of words.toml, with its fields filled in.
function say(key, values = {}) {
  return words[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

const range = (count) => Array.from({ length: count }, (_, index) => index);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

// The size of the page's type, in pixels.
const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

// The item that has the lowest cost. Of equals, it is the first.
function cheapest(items, costOf) {
  const costs = items.map(costOf);
  return items[costs.indexOf(Math.min(...costs))];
}

function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, value);
  }
}

function html(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  setAttributes(node, attributes);
  node.append(...children);
  return node;
}

function svg(tag, attributes = {}, ...children) {
  const node = document.createElementNS(byId("plot").namespaceURI, tag);
  setAttributes(node, attributes);
  node.append(...children);
  return node;
}
