// The flame graph: zoom, inversion, matches and keys.
import { Address } from './address.js';
import { Branch } from './branches.js';
import { byId, element } from './dom.js';
import { MAX_CALLER_ROWS, MAX_ROWS, placeBoxes } from './layout.js';
import { Profile } from './profile.js';
import { ROW_PIXELS, Sheet } from './sheet.js';
import { countText, growthText, lastPart } from './text.js';

/** @typedef {import('./layout.js').Placed} Placed */

const TRUNK_SHARE = 0.9;

export class Flames {
  /** @param {Address} address @param {Profile} profile */
  constructor(address, profile) {
    this.address = address;
    this.profile = profile;
    this.graph = byId('graph');
    /** @type {Sheet<Placed>} */
    this.sheet = new Sheet(this.graph, (placed) => this.classesOf(placed), (placed, box, room) => this.fill(placed, box, room));
    this.root = this.focus = Branch.root(profile, false, 0);
    /** @type {Placed | undefined} */
    this.cursor = undefined;
    /** @type {Search | null} */
    this.search = null;
    this.version = this.zoomed = '';
    this.showsAllCallers = false;
    this.graph.addEventListener('click', (event) => this.enter(this.sheet.itemAt(event)));
    this.graph.addEventListener('mousemove', (event) => this.describe(this.sheet.itemAt(event) ?? this.cursor));
    this.graph.addEventListener('mouseleave', () => this.describe(this.cursor));
    this.graph.addEventListener('keydown', (event) => this.press(event));
  }

  /** @param {Profile} profile @param {Search | null} search @param {number} side  The one that gives the widths. */
  show(profile, search, side) {
    const { invert, zoom, metric } = this.address.view;
    const version = [metric, profile.version, invert].join();
    const isNew = version !== this.version || profile !== this.profile;
    const hasMoved = isNew || zoom !== this.zoomed;
    if (!hasMoved && search === this.search) return;
    Object.assign(this, { profile, search, version, zoomed: zoom });
    if (isNew) this.root = Branch.root(profile, Boolean(invert), side);
    if (hasMoved) [this.focus, this.showsAllCallers] = [this.root.follow(zoom), false];
    if (isNew) this.drawLegend();
    this.draw();
    if (hasMoved) this.scrollPastTrunk();
  }

  /** @param {Placed | undefined} placed */
  enter(placed) {
    if (placed?.skipped) {
      this.showsAllCallers = true;
      this.draw();
    } else if (placed) {
      const { address, parent, label, isGroup } = placed.branch;
      this.address.go({ zoom: address, ...(parent && !isGroup ? { function: this.profile.code.keyOf(label) } : {}) });
    }
  }

  /** The rows that fill the width say least, so many of them start out of sight. */
  scrollPastTrunk() {
    let rows = 0;
    for (let at = this.focus; rows < MAX_ROWS && at?.width > TRUNK_SHARE * this.focus.width; at = at.children[0]) rows++;
    this.graph.scrollTop = rows > 2 * MAX_CALLER_ROWS ? (rows - MAX_CALLER_ROWS / 2) * ROW_PIXELS : 0;
  }

  /** @param {Branch} branch @returns {string} */
  nameOf({ parent, label }) {
    const { code, facts, showsWrappers } = this.profile;
    return parent ? ((!showsWrappers && code.facts.plainNames[label]) || code.names[label]) + facts.boxSuffix : 'all';
  }

  /** @param {Placed} placed @param {number} room @returns {string} */
  titleOf({ branch, skipped }, room) {
    if (skipped) return `⋯ ${countText(skipped)} more ${branch.isInverted ? 'callees' : 'callers'}`;
    if (!branch.isGroup) return lastPart(this.nameOf(branch), room);
    const others = ` and ${countText(branch.children.length - 1)} more`;
    const left = Math.floor(room) - others.length;
    const short = `${countText(branch.children.length)} more`;
    if (left < 6) return short.length > room ? '⋯' : short;
    const first = lastPart(this.nameOf(branch), left);
    return `${first.length > left ? `${first.slice(0, left - 1)}…` : first}${others}`;
  }

  /** The sum of an estimated tree is known better than its nodes. @param {Branch} branch @returns {boolean} */
  hasChanged({ parent, costs: [after, before] }) {
    return parent ? this.profile.isRealChange(before, after) : Math.abs(after - before) > this.profile.facts.totalNoise;
  }

  /** What a change may lie within, or nothing if all costs are exact. @returns {string} */
  get doubt() {
    const { variance, treeError } = this.profile.facts;
    return variance?.[0] ? 'noise' : treeError ? "the estimate's error" : '';
  }

  /** @param {Placed} placed @returns {string} */
  classesOf({ branch, isAbove, skipped }) {
    const [after, before] = branch.costs;
    if (skipped) return 'group skipped';
    let colour = branch.isGroup ? 'group' : branch.category === this.profile.code.waiting ? 'waiting' : `c${branch.category}`;
    if (this.profile.isDiff && !branch.isGroup) colour = !this.hasChanged(branch) ? 'same' : after > before ? 'more' : 'less';
    if (isAbove) colour += ' above';
    if (!this.search) return colour;
    const { matches } = this.search;
    const isMatch = branch.isGroup ? branch.children.some(({ label }) => matches[label]) : branch.parent && matches[branch.label];
    return `${colour} ${isMatch ? 'match' : 'faded'}`;
  }

  /** @param {Placed} placed @param {HTMLElement} box @param {number} room */
  fill(placed, box, room) {
    const [cost, other] = placed.branch.costs;
    box.textContent = this.titleOf(placed, room);
    box.title = this.titleOf(placed, Infinity);
    if (this.profile.isDiff) box.style.setProperty('--strength', `${25 + 75 * Math.sqrt(Math.abs(cost - other) / Math.max(cost, other, 1))}%`);
    else if (other && !placed.skipped) box.style.setProperty('--waits', `${(100 * other) / cost}%`);
  }

  draw() {
    const placed = placeBoxes(this.focus, this.showsAllCallers, this.graph.clientWidth || 1000);
    this.cursor = placed.find(({ branch }) => branch === this.focus);
    this.paint(placed);
  }

  /** @param {Placed[]} placed */
  paint(placed) {
    this.sheet.draw(placed, this.graph.clientWidth || 1000, this.cursor);
    if (placed[placed.length - 1].row >= MAX_ROWS) this.graph.append('Zoom into a box at the bottom to go deeper.');
    this.describe(this.cursor);
  }

  drawLegend() {
    const { code, isDiff, total } = this.profile;
    const used = new Set(code.facts.categories.filter((_, label) => total[label]));
    const keys = isDiff
      ? [['more', 'More'], ['less', 'Less'], ['same', this.doubt ? `Within ${this.doubt}` : 'The same']]
      : [...used].sort((a, b) => a - b).map((category) => [category === code.waiting ? 'waiting' : `c${category}`, code.facts.categoryNames[category]]);
    keys.push(['group', 'Small boxes, gathered']);
    byId('legend').replaceChildren(...keys.map(([className, text]) => element('span', '', element('i', className), text)));
  }

  /** @param {Placed | undefined} placed */
  describe(placed) {
    if (!placed) return;
    const { profile } = this;
    const [cost, other] = placed.branch.costs;
    const noise = profile.isDiff && cost !== other && !this.hasChanged(placed.branch) ? `, within ${this.doubt}` : '';
    const text = profile.isDiff
      ? `${profile.costText(other)} → ${profile.amountText(cost)}, ${growthText(other, cost)}${noise}`
      : `${profile.amountText(cost)}, ${percentText(cost, profile.width)}${other ? `; ${percentText(other, cost)} of it waiting` : ''}`;
    byId('box-cost').textContent = placed.skipped ? '' : text;
    byId('box-name').textContent = this.titleOf(placed, Infinity);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { cursor, sheet } = this;
    if (!cursor || event.altKey || event.metaKey) return;
    const siblings = sheet.items.filter(({ above }) => above === cursor.above);
    /** @type {Record<string, Placed | undefined>} */
    const moves = {
      ArrowUp: cursor.above,
      ArrowDown: sheet.items.find(({ above }) => above === cursor),
      ArrowLeft: siblings[siblings.indexOf(cursor) - 1],
      ArrowRight: siblings[siblings.indexOf(cursor) + 1],
      Enter: cursor,
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    const next = moves[event.key];
    if (!next) return;
    if (event.key === 'Enter' || next.isAbove) {
      this.enter(next);
      return;
    }
    this.cursor = next;
    this.paint(sheet.items);
    this.graph.querySelector('.cursor')?.scrollIntoView({ block: 'nearest' });
  }
}
