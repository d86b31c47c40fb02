// Lists what is wrong with the layout of the page at its present size.
() => {
  const faults = [];
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
  const name = (node) => node.id || node.ariaLabel || node.className || node.tagName;
  const within = (box, outer) =>
    box.left > outer.left - 1 && box.right < outer.right + 1 && box.top > outer.top - 1 && box.bottom < outer.bottom + 1;
  const screen = new DOMRect(0, 0, innerWidth, innerHeight);
  for (const node of shown("header :is(h1, select, button, input), #stage :is(button, input, .seat, .hand, .board, .rack)")) {
    const box = node.getBoundingClientRect();
    if (!within(box, screen)) faults.push(`${name(node)} is off the first screen`);
    for (let outer = node.parentElement; outer !== document.body; outer = outer.parentElement)
      if (!within(box, outer.getBoundingClientRect())) faults.push(`${name(node)} sticks out of ${name(outer)}`);
    if (!node.matches("button, input, select")) continue;
    if (Math.min(box.width, box.height) < 22) faults.push(`${name(node)} is too small to tap`);
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    for (const point of [[x, y], [box.left + 2, y], [box.right - 2, y], [x, box.top + 2], [x, box.bottom - 2]])
      if (!node.contains(document.elementFromPoint(...point))) faults.push(`a click misses ${name(node)}`);
  }
  for (const label of document.querySelectorAll("#table :is(.badge > *, small, .files i, .base i)"))
    if (!label.checkVisibility() || parseFloat(getComputedStyle(label).fontSize) < 12) faults.push("a label is unreadable");
  for (const words of shown("#banner, .hand b, .side:has(.own[hidden]) .seat > b"))
    if (words.scrollHeight > words.clientHeight + 2 || words.scrollWidth > words.clientWidth + 1) faults.push(`${name(words)} is cut`);
  return [...new Set(faults)];
}
