// Which boxes of a flame graph are drawn, and where.
import { Branch } from './branches.js';
import { LEAST_NAMED_PIXELS } from './sheet.js';

/** `skipped` is set in the one row that stands for the boxes between the root and a deep zoom.
 * @typedef {import('./sheet.js').Place & {branch: Branch, above?: Placed, isAbove?: boolean, skipped?: number}} Placed */

const MAX_BOXES = 2000;
export const MAX_ROWS = 400;
const FINE_ROWS = 80;
export const MAX_CALLER_ROWS = 6;
const LEAST_PIXELS = 2;
const GROUP_PIXELS = 180;

/** The children of a box as they are drawn. Where many in a row have no room for a name, groups of them share a box
 * that has; a few stay as they are, down to `leastPixels`, and the rest share one box.
 * @param {Branch} branch @param {number} scale  Pixels for a unit of cost. @param {number} leastPixels @returns {Branch[]} */
function gatherSmall(branch, scale, leastPixels) {
  const { children } = branch;
  const firstUnder = (/** @type {number} */ pixels) => {
    const found = children.findIndex(({ width }) => width * scale < pixels);
    return found < 0 ? children.length : found;
  };
  const named = firstUnder(Math.max(2 * LEAST_NAMED_PIXELS, leastPixels));
  let left = 0;
  for (let i = named; i < children.length; i++) left += children[i].width * scale;
  if (left < 2 * GROUP_PIXELS) {
    const wide = firstUnder(leastPixels);
    return children.length - wide > 1 ? [...children.slice(0, wide), branch.gather(wide, children.length)] : children;
  }
  const boxes = children.slice(0, named);
  for (let from = named, to = named, taken = 0; to < children.length; ) {
    taken += children[to++].width * scale;
    if (to < children.length && (taken < GROUP_PIXELS || left - taken < GROUP_PIXELS / 2)) continue;
    boxes.push(to - from > 1 ? branch.gather(from, to) : children[from]);
    [from, left, taken] = [to, left - taken, 0];
  }
  return boxes;
}

/** The rows from the root to the zoomed box. @param {Branch} focus @param {boolean} showsAllCallers @returns {Placed[]} */
function placePath(focus, showsAllCallers) {
  const { path } = focus;
  const kept = showsAllCallers ? MAX_ROWS / 2 : MAX_CALLER_ROWS - 1;
  const skipped = path.length - 1 - kept > 1 ? path.length - 1 - kept : 0;
  /** @type {Placed[]} */
  const placed = [];
  for (const branch of skipped ? [path[0], ...path.slice(skipped)] : path) {
    const row = placed.length;
    placed.push({ branch, row, left: 0, width: 1, above: placed[row - 1], isAbove: branch !== focus, skipped: row === 1 ? skipped : 0 });
  }
  return placed;
}

/** Null if there would be too many boxes. Coarseness gathers narrow ones, first in the deep rows.
 * @param {Placed[]} path @param {number} pixels @param {number} coarseness @returns {Placed[] | null} */
function placeBelow(path, pixels, coarseness) {
  const placed = [...path];
  const focus = path[path.length - 1].branch;
  const scale = pixels / focus.width;
  for (let i = placed.length - 1; i < placed.length && placed[i].row < MAX_ROWS; i++) {
    const above = placed[i];
    const leastPixels = LEAST_PIXELS + coarseness * Math.min((above.row + 1) / FINE_ROWS, 1) ** 2;
    if (above.width * pixels < leastPixels) continue;
    // Below a group come those of its members that can be seen.
    const boxes = above.branch.isGroup && above.branch !== focus
      ? above.branch.children.filter(({ width }) => width * scale >= leastPixels)
      : gatherSmall(above.branch, scale, leastPixels);
    let { left } = above;
    for (const branch of boxes) {
      const width = branch.width / focus.width;
      if (width * pixels >= 1 && placed.push({ branch, row: above.row + 1, left, width, above }) > MAX_BOXES) return null;
      left += width;
    }
  }
  return placed;
}

/** @param {Branch} focus  The zoomed box. @param {boolean} showsAllCallers @param {number} pixels @returns {Placed[]} */
export function placeBoxes(focus, showsAllCallers, pixels) {
  const path = placePath(focus, showsAllCallers);
  let placed = null;
  for (let coarseness = 0; !placed; coarseness = 2 * coarseness + 2) placed = placeBelow(path, pixels, coarseness);
  return placed;
}
