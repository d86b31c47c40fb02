// Pauses and animations.
import { html } from "./page.js";

const CONFETTI_SCRAPS = 70;

export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Run an animation, unless the person asked for reduced motion. The promise resolves even if it is cut short.
 * @param {Element | undefined} node
 * @param {Keyframe[] | PropertyIndexedKeyframes} keyframes
 * @param {KeyframeAnimationOptions} options
 */
export async function animate(node, keyframes, options) {
  if (!node || reducedMotion.matches) return;
  const animation = node.animate(keyframes, { fill: "backwards", ...options });
  await animation.finished.catch(() => {});
}

export function celebrate() {
  if (reducedMotion.matches) return;
  for (let count = 0; count < CONFETTI_SCRAPS; count++) {
    const scrap = html("i", { class: `confetti paint-${"RGYB"[count % 4]}` });
    scrap.style.left = `${100 * Math.random()}%`;
    document.body.append(scrap);
    const end = `translate(${200 * Math.random() - 100}px, 105vh) rotate(${1440 * Math.random() - 720}deg)`;
    const timing = { duration: 1600 + 1400 * Math.random(), delay: 500 * Math.random(), easing: "ease-in" };
    animate(scrap, { transform: ["none", end] }, timing).then(() => scrap.remove());
  }
}
