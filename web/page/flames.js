// The flame graph: zoom, inversion, matches and keys.
import { Branch } from './branches.js';
import { byId, chart, element, growthText, percentText, shortName } from './dom.js';
import { Profile } from './profile.js';

/** @typedef {{branch: Branch, row: number, left: number, width: number}} Placed  In parts of the full width. */

const ROW_PIXELS = 20;
const MAX_BOXES = 2000;
const MAX_ROWS = 400;
const FINE_ROWS = 80;
const MAX_CALLER_ROWS = 6;
const TRUNK_SHARE = 0.9;
const LEAST_PIXELS = 2;
const LEAST_NAMED_PIXELS = 24;

export class Flames {
  /** @param {Profile} profile @param {(label: number) => void} onZoom */
  constructor(profile, onZoom) {
    this.profile = profile;
    this.onZoom = onZoom;
    this.graph = byId('graph');
    this.focus = this.cursor = Branch.root(profile, false);
    /** @type {boolean[] | null} */
    this.matches = null;
    /** @type {Placed[]} */
    this.placed = [];
    /** @type {Map<EventTarget | null, Branch>} */
    this.branchOf = new Map();
    this.graph.addEventListener('click', (event) => this.zoom(this.branchOf.get(event.target) ?? this.branchAt(event)));
    this.graph.addEventListener('mousemove', (event) => this.describe(this.branchAt(event) ?? this.cursor));
    this.graph.addEventListener('mouseleave', () => this.describe(this.cursor));
    this.graph.addEventListener('keydown', (event) => this.press(event));
    window.addEventListener('resize', () => this.draw());
  }

  /** Starts from the profile's current costs, zoomed as before if that path remains. @param {boolean} isInverted */
  rebuild(isInverted) {
    const path = isInverted === this.focus.isInverted ? this.focus.path.slice(1) : [];
    this.focus = Branch.root(this.profile, isInverted);
    for (const { label } of path) {
      const next = this.focus.children.find((child) => child.label === label);
      if (!next) break;
      this.focus = next;
    }
    this.cursor = this.focus;
    this.draw();
    this.scrollPastTrunk();
  }

  /** @param {MouseEvent} event @returns {Branch | undefined} */
  branchAt({ clientX, clientY }) {
    const sheet = this.graph.children[0].getBoundingClientRect();
    const [x, y] = [(clientX - sheet.left) / sheet.width, Math.floor((clientY - sheet.top) / ROW_PIXELS)];
    return this.placed.find(({ row, left, width }) => row === y && x >= left && x < left + width)?.branch;
  }

  /** @param {Branch | undefined} branch */
  zoom(branch) {
    if (!branch) return;
    this.focus = this.cursor = branch;
    this.draw();
    this.scrollPastTrunk();
    if (branch.parent) this.onZoom(branch.label);
  }

  /** The rows that fill the width say least, so many of them start out of sight. */
  scrollPastTrunk() {
    let rows = 0;
    for (let at = this.focus; rows < MAX_ROWS && at?.costs[0] > TRUNK_SHARE * this.focus.costs[0]; at = at.children[0]) rows++;
    this.graph.scrollTop = rows > 2 * MAX_CALLER_ROWS ? (rows - MAX_CALLER_ROWS / 2) * ROW_PIXELS : 0;
  }

  /** Null if there would be too many boxes. Coarseness drops narrow ones, first from the deep rows.
   * @param {number} pixels @param {number} coarseness @returns {Placed[] | null} */
  place(pixels, coarseness) {
    const path = this.focus.path;
    const above = path.length > MAX_CALLER_ROWS ? [path[0], ...path.slice(1 - MAX_CALLER_ROWS)] : path;
    const placed = above.map((branch, row) => ({ branch, row, left: 0, width: 1 }));
    for (let i = placed.length - 1; i < placed.length && placed[i].row < MAX_ROWS; i++) {
      let { left } = placed[i];
      const leastWidth = (LEAST_PIXELS + coarseness * Math.min((placed[i].row + 1) / FINE_ROWS, 1) ** 2) / pixels;
      for (const branch of placed[i].branch.children) {
        const width = branch.costs[0] / this.focus.costs[0];
        if (width < leastWidth) break;
        if (placed.push({ branch, row: placed[i].row + 1, left, width }) > MAX_BOXES) return null;
        left += width;
      }
    }
    return placed;
  }

  /** @param {Branch} branch @returns {string} */
  nameOf(branch) {
    const { names, plainNames, boxSuffix } = this.profile.facts;
    return branch.parent ? (plainNames[branch.label] || names[branch.label]) + boxSuffix : 'all';
  }

  /** @param {Branch} branch @returns {string} */
  classesOf(branch) {
    const [, before, after] = branch.costs;
    let colour = `c${branch.category}`;
    if (this.profile.facts.old) colour = !this.profile.isRealChange(before, after) ? 'same' : after > before ? 'more' : 'less';
    return this.matches ? `${colour} ${branch.parent && this.matches[branch.label] ? 'match' : 'faded'}` : colour;
  }

  /** @param {Placed} placed @returns {HTMLElement} */
  makeBox({ branch, row, left, width }) {
    const box = element('div', `box ${this.classesOf(branch)}${branch === this.cursor ? ' cursor' : ''}`, shortName(this.nameOf(branch)));
    box.style.cssText = `top:${row * ROW_PIXELS}px;left:${100 * left}%;width:${100 * width}%`;
    if (this.profile.facts.old) {
      const [, before, after] = branch.costs;
      box.style.setProperty('--strength', `${25 + 75 * Math.sqrt(Math.abs(after - before) / Math.max(before, after, 1))}%`);
    }
    this.branchOf.set(box, branch);
    return box;
  }

  /** Only a box with room for its name is an element. The many others share a few paths. */
  draw() {
    const pixels = this.graph.clientWidth || 1000;
    let placed = null;
    for (let coarseness = 0; !placed; coarseness = 2 * coarseness + 2) placed = this.place(pixels, coarseness);
    this.placed = placed;
    this.branchOf.clear();
    const boxes = [];
    /** @type {Map<string, string>} */
    const outlines = new Map();
    for (const one of placed) {
      const { branch, row, left, width } = one;
      if (width * pixels >= LEAST_NAMED_PIXELS || branch === this.cursor) {
        boxes.push(this.makeBox(one));
        continue;
      }
      const [classes, start, end] = [this.classesOf(branch), Math.round(left * pixels), Math.round((left + width) * pixels) - 1];
      outlines.set(classes, `${outlines.get(classes) ?? ''}M${start} ${row * ROW_PIXELS}H${end}v${ROW_PIXELS - 1}H${start}z`);
    }
    boxes.slice(0, placed.findIndex(({ branch }) => branch === this.focus)).forEach((box) => box.classList.add('above'));
    const rows = placed[placed.length - 1].row + 1;
    const sheet = element('div', 'sheet', chart(pixels, rows * ROW_PIXELS, outlines), ...boxes);
    sheet.style.height = `${rows * ROW_PIXELS}px`;
    this.graph.replaceChildren(sheet, rows > MAX_ROWS ? 'Zoom into a box at the bottom to go deeper.' : '');
    this.describe(this.cursor);
  }

  /** @param {Branch} branch */
  describe(branch) {
    const { profile } = this;
    const [width, before, after] = branch.costs;
    byId('box-cost').textContent = profile.facts.old
      ? `${profile.costText(before)} → ${profile.amountText(after)}, ${growthText(before, after)}`
      : `${profile.amountText(width)}, ${percentText(width, profile.width)}`;
    byId('box-name').textContent = this.nameOf(branch);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { cursor } = this;
    const siblings = cursor.parent?.children ?? [];
    /** @type {Record<string, Branch | null | undefined>} */
    const moves = {
      ArrowUp: cursor.parent,
      ArrowDown: cursor.children[0],
      ArrowLeft: siblings[siblings.indexOf(cursor) - 1],
      ArrowRight: siblings[siblings.indexOf(cursor) + 1],
      Enter: cursor,
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    const next = moves[event.key];
    if (!next) return;
    if (event.key === 'Enter' || !next.path.includes(this.focus) || !this.placed.some(({ branch }) => branch === next)) {
      this.zoom(next);
      return;
    }
    this.cursor = next;
    this.draw();
    this.graph.querySelector('.cursor')?.scrollIntoView({ block: 'nearest' });
  }
}
