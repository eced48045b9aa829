// The boxes of a flame graph. A box finds its children when they are first drawn, so that
// turning a large tree round costs only as much as shows.
import { Profile } from './profile.js';

export class Branch {
  /** @param {Profile} profile @param {boolean} isInverted @param {number} side  The one that gives the widths. @returns {Branch} */
  static root(profile, isInverted, side) {
    const root = new Branch(profile, null, 0);
    const { sums, own, labels } = profile.graph;
    root.costs = sums.map((ofSide) => ofSide[0]);
    root.isInverted = isInverted;
    root.side = side;
    if (!isInverted) root.members.push(0);
    for (let node = 1; isInverted && node < labels.length; node++) {
      if (own[0][node] || own[own.length - 1][node]) root.members.push(node, node);
    }
    return root;
  }

  /** @param {Profile} profile @param {Branch | null} parent @param {number} label */
  constructor(profile, parent, label) {
    const { inherits, categories } = profile.code.facts;
    this.profile = profile;
    this.parent = parent;
    this.label = label;
    /** @type {boolean} */
    this.isInverted = parent?.isInverted ?? false;
    /** @type {number} */
    this.side = parent?.side ?? 0;
    /** @type {number} */
    this.category = parent ? inherits[this.isInverted ? 0 : parent.category][categories[label] ?? 0] : 0;
    this.costs = profile.graph.own.map(() => 0);
    /** The nodes that it stands for. If inverted, pairs of nodes: one that has a cost, and the next above it to show. @type {number[]} */
    this.members = [];
    /** @type {Branch[] | null} */
    this.found = null;
    /** For a box that gathers small siblings: where they start among their parent's children. Otherwise -1. */
    this.first = -1;
  }

  get width() {
    return this.costs[this.side];
  }

  get isGroup() {
    return this.first >= 0;
  }

  /** Widest first. @returns {Branch[]} */
  get children() {
    this.found ??= (this.isInverted ? this.findCallers() : this.findCallees())
      .filter(({ width }) => width).sort((a, b) => b.width - a.width || a.label - b.label);
    return this.found;
  }

  /** One box for some of the children. @param {number} from @param {number} to @returns {Branch} */
  gather(from, to) {
    const members = this.children.slice(from, to);
    const group = new Branch(this.profile, this.isGroup ? this.parent : this, members[0].label);
    group.first = Math.max(this.first, 0) + from;
    group.found = members;
    group.costs = group.costs.map((_, side) => members.reduce((sum, { costs }) => sum + costs[side], 0));
    return group;
  }

  /** Adds the child if it is new. @param {Map<number, Branch>} children @param {number} label @returns {Branch} */
  childIn(children, label) {
    let child = children.get(label);
    if (!child) children.set(label, (child = new Branch(this.profile, this, label)));
    return child;
  }

  /** @returns {Branch[]} */
  findCallees() {
    const { labels, ends, sums } = this.profile.graph;
    /** @type {Map<number, Branch>} */
    const callees = new Map();
    for (const member of this.members) {
      for (let node = member + 1; node < ends[member]; node = ends[node]) {
        const callee = this.childIn(callees, labels[node]);
        callee.members.push(node);
        for (let side = 0; side < sums.length; side++) callee.costs[side] += sums[side][node];
      }
    }
    return [...callees.values()];
  }

  /** @returns {Branch[]} */
  findCallers() {
    const { labels, parents, own } = this.profile.graph;
    /** @type {Map<number, Branch>} */
    const callers = new Map();
    for (let i = 0; i < this.members.length; i += 2) {
      const leaf = this.members[i];
      const node = this.members[i + 1];
      const caller = this.childIn(callers, labels[node]);
      for (let side = 0; side < own.length; side++) caller.costs[side] += own[side][leaf];
      if (parents[node]) caller.members.push(leaf, parents[node]);
    }
    this.members = [];
    return [...callers.values()];
  }

  /** From the root to this. @returns {Branch[]} */
  get path() {
    const path = [];
    for (let at = /** @type {Branch | null} */ (this); at; at = at.parent) path.push(at);
    return path.reverse();
  }

  /** Its path as text, for the page's address. @returns {string} */
  get address() {
    const stepTo = (/** @type {Branch} */ at) => (at.isGroup ? `${at.first}-${at.first + at.children.length}` : this.profile.code.keyOf(at.label));
    return this.path.slice(1).map(stepTo).join('.');
  }

  /** The branch with that address, or as near to it as this tree goes. @param {string} address @returns {Branch} */
  follow(address) {
    let at = /** @type {Branch} */ (this);
    for (const step of address ? address.split('.') : []) {
      const [from, to] = /^(\d+)-(\d+)$/.exec(step)?.slice(1).map(Number) ?? [0, 0];
      if (from < Math.min(to, at.children.length)) return at.gather(from, to);
      const next = at.children.find(({ label }) => this.profile.code.keyOf(label) === step);
      if (!next) break;
      at = next;
    }
    return at;
  }
}
