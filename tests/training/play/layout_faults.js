// Lists what is wrong with the layout of the page at its present size.
() => {
  const faults = new Set();
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
  const name = (node) => node.id || node.ariaLabel || node.className || node.tagName;
  const within = (box, outer) =>
    box.left > outer.left - 1 &&
    box.right < outer.right + 1 &&
    box.top > outer.top - 1 &&
    box.bottom < outer.bottom + 1;
  const overlap = (one, other) =>
    Math.min(one.right, other.right) - Math.max(one.left, other.left) > 1 &&
    Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top) > 1;
  const screen = new DOMRect(0, 0, innerWidth, innerHeight);

  const parts =
    "header :is(h1, select, button, input), #stage :is(button:not(.lifted), input, .seat, .hand, .board, .rack)";
  for (const node of shown(parts)) {
    const box = node.getBoundingClientRect();
    if (!within(box, screen)) faults.add(`${name(node)} is off the first screen`);
    for (let outer = node.parentElement; outer !== document.body; outer = outer.parentElement) {
      if (!within(box, outer.getBoundingClientRect())) faults.add(`${name(node)} sticks out of ${name(outer)}`);
    }
    if (!node.matches("button, input, select")) continue;
    if (Math.min(box.width, box.height) < 22) faults.add(`${name(node)} is too small to tap`);
    const x = box.x + box.width / 2;
    const y = box.y + box.height / 2;
    const centreAndEdges = [
      [x, y],
      [box.left + 2, y],
      [box.right - 2, y],
      [x, box.top + 2],
      [x, box.bottom - 2],
    ];
    for (const point of centreAndEdges) {
      if (!node.contains(document.elementFromPoint(...point))) faults.add(`a click misses ${name(node)}`);
    }
  }
  for (const label of document.querySelectorAll("#table :is(.badge > *, small, .files i, .base i)")) {
    const tiny = parseFloat(getComputedStyle(label).fontSize) < 12;
    if (tiny || !label.checkVisibility()) faults.add("a label is unreadable");
  }
  for (const badge of shown("#table .badge > *")) {
    const box = badge.getBoundingClientRect();
    for (const drawn of shown("#table :is(.piece > :not(.shadow), .tile, small, .badge > *):not(.ghost *)")) {
      if (drawn !== badge && overlap(box, drawn.getBoundingClientRect())) {
        faults.add(`a badge covers ${name(drawn.closest("button") ?? drawn)}`);
      }
    }
  }
  for (const words of shown("#banner, .hand b, .side:has(.own[hidden]) .seat > b")) {
    const cut = words.scrollHeight > words.clientHeight + 2 || words.scrollWidth > words.clientWidth + 1;
    if (cut) faults.add(`${name(words)} is cut`);
  }
  return [...faults];
};
