// What the two pictures share: shapes as SVG paths, and the numbers on an axis.

function circle([x, y], radius) {
  const arc = `a${radius} ${radius} 0 1 0`;
  return `M${x - radius} ${y}${arc} ${2 * radius} 0${arc} ${-2 * radius} 0`;
}

function polyline(pixels) {
  return "M" + pixels.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L");
}

const polylines = (lines) => lines.map(polyline).join("");

// A disc for a negative point and a square for a positive one, so that colour is not needed.
function marker(sign, [x, y], radius, ...children) {
  if (sign < 0) {
    return svg("circle", { class: "point negative", cx: x, cy: y, r: radius }, ...children);
  }
  const side = 1.8 * radius;
  const square = { x: x - side / 2, y: y - side / 2, width: side, height: side };
  return svg("rect", { class: "point positive", ...square }, ...children);
}

// The line at a tick. The one at 0 is darker.
function gridLine(value, path) {
  return svg("path", { class: value === 0 ? "grid zero" : "grid", d: path });
}

// Round values from low to high, about `count` of them.
function ticks(low, high, count, leastGap = 0) {
  const roughGap = Math.max((high - low) / Math.max(count, 1), leastGap);
  const power = 10 ** Math.floor(Math.log10(roughGap));
  const gap = power * [1, 2, 5, 10].find((multiple) => multiple * power >= roughGap * 0.999);
  const first = Math.ceil(low / gap);
  const last = Math.floor(high / gap);
  return range(last - first + 1).map((k) => (first + k) * gap);
}

// A tick's number, with an exponent where that is much shorter.
function tickLabel(value) {
  const plain = number(value, MAX_EXACT_DIGITS);
  const rounded = Number(value.toPrecision(MAX_EXACT_DIGITS));
  const withExponent = withMinusSigns(rounded.toExponential().replace("+", ""));
  return plain.length > withExponent.length + 2 ? withExponent : plain;
}

// The width in pixels that the labels of these ticks need.
function roomFor(values) {
  const characters = Math.max(1, ...values.map((value) => tickLabel(value).length));
  return (0.8 + 0.6 * characters) * rem();
}
