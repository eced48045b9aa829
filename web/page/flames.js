// The flame graph: zoom, inversion, matches and keys.
import { Branch } from './branches.js';
import { byId, element, growthText, percentText, shortName } from './dom.js';
import { Profile } from './profile.js';

/** @typedef {{branch: Branch, row: number, left: number, width: number}} Placed  In parts of the full width. */

const ROW_PIXELS = 20;
const MAX_BOXES = 1500;
const MAX_ROWS = 400;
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
    /** @type {Map<EventTarget | null, Branch>} */
    this.drawn = new Map();
    this.graph.addEventListener('click', (event) => this.zoom(this.drawn.get(event.target)));
    this.graph.addEventListener('mousemove', (event) => this.describe(this.drawn.get(event.target) ?? this.cursor));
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

  /** Null if there would be too many boxes. @param {number} leastWidth @returns {Placed[] | null} */
  place(leastWidth) {
    const path = this.focus.path;
    const above = path.length > MAX_CALLER_ROWS ? [path[0], ...path.slice(1 - MAX_CALLER_ROWS)] : path;
    const placed = above.map((branch, row) => ({ branch, row, left: 0, width: 1 }));
    for (let i = placed.length - 1; i < placed.length && placed[i].row < MAX_ROWS; i++) {
      let { left } = placed[i];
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
    return branch.parent ? this.profile.facts.names[branch.label] : 'all';
  }

  /** @param {Placed} placed @param {number} pixels @returns {HTMLElement} */
  makeBox({ branch, row, left, width }, pixels) {
    const box = element('div', `box c${branch.category}`, width * pixels < LEAST_NAMED_PIXELS ? '' : shortName(this.nameOf(branch)));
    box.style.cssText = `top:${row * ROW_PIXELS}px;left:${100 * left}%;width:${100 * width}%`;
    if (this.profile.facts.old) {
      const [, before, after] = branch.costs;
      box.className = `box ${!this.profile.isRealChange(before, after) ? 'same' : after > before ? 'more' : 'less'}`;
      box.style.setProperty('--strength', `${25 + 75 * Math.sqrt(Math.abs(after - before) / Math.max(before, after, 1))}%`);
    }
    if (this.matches) box.classList.add(branch.parent && this.matches[branch.label] ? 'match' : 'faded');
    if (branch === this.cursor) box.classList.add('cursor');
    this.drawn.set(box, branch);
    return box;
  }

  draw() {
    const pixels = this.graph.clientWidth || 1000;
    let placed = null;
    for (let least = LEAST_PIXELS; !placed; least *= 2) placed = this.place(least / pixels);
    this.drawn.clear();
    const boxes = placed.map((one) => this.makeBox(one, pixels));
    const callerRows = placed.findIndex(({ branch }) => branch === this.focus);
    boxes.slice(0, callerRows).forEach((box) => box.classList.add('above'));
    const sheet = element('div', 'sheet', ...boxes);
    const rows = placed[placed.length - 1].row + 1;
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
    if (event.key === 'Enter' || !next.path.includes(this.focus) || ![...this.drawn.values()].includes(next)) {
      this.zoom(next);
      return;
    }
    this.cursor = next;
    this.draw();
    this.graph.querySelector('.cursor')?.scrollIntoView({ block: 'nearest' });
  }
}
