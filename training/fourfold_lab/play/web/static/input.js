// Keys, clicks and the focus.

const DOUBLE_CLICK_MS = 400;
const DOUBLE_CLICK_PIXELS = 16;
/** The keys that a focused control needs for itself. */
const OWN_KEYS = [
  { controls: "select, ol", keys: ["ArrowUp", "ArrowDown"] },
  { controls: "select, button, summary, [type=checkbox]", keys: [" ", "Enter"] },
];

/** @type {EventTarget | null} */
let lastTypedIn = null;
document.addEventListener("keydown", (event) => (lastTypedIn = event.target), { capture: true });
document.addEventListener("pointerdown", () => (lastTypedIn = null), { capture: true });

/**
 * Tell whether a control was last used with a key, and not with the mouse or a finger.
 * @param {HTMLElement} control
 */
export const byKeyboard = (control) => control === lastTypedIn;

/** @param {Event} event */
const targetOf = (event) => /** @type {HTMLElement} */ (event.target);

/**
 * Take the focus from whatever has it within `root`.
 * @param {Node} root
 */
export function dropFocus(root = document) {
  const focused = document.activeElement;
  if (focused instanceof HTMLElement && root.contains(focused)) focused.blur();
}

/**
 * Call `handle` with each plain key, in lower case, unless the focused control needs it.
 * @param {(name: string, event: KeyboardEvent) => boolean} handle Tells whether it used the key.
 */
export function onKey(handle) {
  document.addEventListener("keydown", (event) => {
    const target = targetOf(event);
    const taken = OWN_KEYS.some(({ controls, keys }) => target.matches(controls) && keys.includes(event.key));
    if (taken || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!handle(event.key.toLowerCase(), event)) return;
    event.preventDefault();
    // After a letter or a digit the next Enter or Space is for the game, and not for a control beside it.
    if (event.key.length === 1 && !target.closest("#table, ol")) target.blur();
  });
  // A clicked control gives up the focus, or Space and Enter would press it again.
  document.addEventListener("click", (event) => {
    if (event.detail && !targetOf(event).closest("select")) dropFocus();
  });
  document.addEventListener("change", (event) => {
    if (!byKeyboard(targetOf(event))) targetOf(event).blur();
  });
}

/**
 * Drop the later clicks of a double click or tap on what `selector` matches: they would make or undo another move.
 * @param {string} selector
 */
export function ignoreDoubleClicks(selector) {
  /** @type {MouseEvent | null} */
  let first = null;

  /** @param {MouseEvent} event */
  function onClick(event) {
    if (!event.detail) return; // The keyboard made it.
    if (first && isSameGesture(first, event) && targetOf(event).closest(selector)) {
      event.stopPropagation();
      dropFocus();
    } else {
      first = event;
    }
  }
  document.addEventListener("click", onClick, { capture: true });
}

/**
 * @param {MouseEvent} first
 * @param {MouseEvent} later
 */
function isSameGesture(first, later) {
  const soon = later.detail > 1 || later.timeStamp - first.timeStamp < DOUBLE_CLICK_MS;
  const near = Math.hypot(later.x - first.x, later.y - first.y) < DOUBLE_CLICK_PIXELS;
  return soon && near;
}
