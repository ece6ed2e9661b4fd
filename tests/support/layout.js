// Lists what is wrong with a page's layout: what leaves its box, is cut off, or lies on something.
() => {
  const SLACK = 1.5;
  const faults = [];
  const describe = (node) => `<${node.tagName} ${node.getAttribute("class") ?? ""}> ${node.textContent.trim().slice(0, 40)}`;
  const isInline = (element) => getComputedStyle(element).display === "inline";
  const boxOf = (element) => (isInline(element) ? boxOf(element.parentElement) : element);
  const sticksOut = (inner, outer) =>
    inner.left < outer.left - SLACK || inner.right > outer.right + SLACK ||
    inner.top < outer.top - SLACK || inner.bottom > outer.bottom + SLACK;
  const overlap = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > SLACK &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > SLACK;

  if (document.documentElement.scrollWidth > innerWidth) {
    faults.push("The page scrolls sideways.");
  }

  // What holds ink: each line of text, and each picture, bar and field.
  const marks = [];
  for (const element of document.querySelectorAll("main *:not(svg *)")) {
    if (!element.checkVisibility()) {
      continue;
    }
    const rect = element.getBoundingClientRect();
    if (!isInline(element) && sticksOut(rect, boxOf(element.parentElement).getBoundingClientRect())) {
      faults.push(`leaves its box: ${describe(element)}`);
    }
    if (element.matches("svg, input, .track, .key")) {
      marks.push({ rect, element });
    }
    if (element.matches("svg") && (rect.width < 80 || rect.height < 50)) {
      faults.push(`too small to read: ${describe(element.parentElement)}`);
    }
    for (const node of element.childNodes) {
      if (node.nodeType !== Node.TEXT_NODE || !node.data.trim()) {
        continue;
      }
      const range = document.createRange();
      range.selectNodeContents(node);
      const size = parseFloat(getComputedStyle(element).fontSize);
      for (const line of range.getClientRects()) {
        // A font may claim more height than its letters fill, so a line counts as one em high.
        const middle = (line.top + line.bottom) / 2;
        const ink = { left: line.left, right: line.right, top: middle - size / 2, bottom: middle + size / 2 };
        if (sticksOut(ink, boxOf(element).getBoundingClientRect())) {
          faults.push(`text leaves its box: ${describe(element)}`);
        }
        marks.push({ rect: ink, element });
      }
    }
  }

  marks.sort((a, b) => a.rect.top - b.rect.top);
  marks.forEach((mark, index) => {
    for (let later = index + 1; later < marks.length && marks[later].rect.top < mark.rect.bottom; later++) {
      if (overlap(mark.rect, marks[later].rect)) {
        faults.push(`${describe(mark.element)} lies on ${describe(marks[later].element)}`);
      }
    }
  });

  for (const shape of document.querySelectorAll("polyline, polygon, circle")) {
    const frame = shape.closest(".chart > svg").getBoundingClientRect();
    const { left, right, top, bottom } = shape.getBoundingClientRect();
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    if (shape.checkVisibility() && sticksOut({ left: x, right: x, top: y, bottom: y }, frame)) {
      faults.push(`off its chart: ${describe(shape.closest(".chart"))}`);
    }
  }
  return faults;
}
