// The boxes of a flame graph. A box finds its children when they are first drawn, so that
// turning a large tree round costs only as much as shows.
import { Profile } from './profile.js';

export class Branch {
  /** @param {Profile} profile @param {boolean} isInverted @returns {Branch} */
  static root(profile, isInverted) {
    const root = new Branch(profile, null, 0);
    root.costs = profile.sums.map((sums) => sums[0]);
    root.isInverted = isInverted;
    for (let node = 1; isInverted && node < profile.labels.length; node++) {
      if (profile.own[0][node]) root.members.push(node, node);
    }
    return root;
  }

  /** @param {Profile} profile @param {Branch | null} parent @param {number} label */
  constructor(profile, parent, label) {
    this.profile = profile;
    this.parent = parent;
    this.label = label;
    /** @type {boolean} */
    this.isInverted = parent?.isInverted ?? false;
    /** @type {number} */
    this.category = parent ? profile.facts.inherits[this.isInverted ? 0 : parent.category][profile.facts.categories[label]] : 0;
    this.costs = profile.own.map(() => 0);
    this.node = 0;
    /** If inverted, pairs of nodes: one that has a cost, and the next above it to show. @type {number[]} */
    this.members = [];
    /** @type {Branch[] | null} */
    this.found = null;
  }

  /** Widest first. @returns {Branch[]} */
  get children() {
    this.found ??= (this.isInverted ? this.findCallers() : this.findCallees()).sort((a, b) => b.costs[0] - a.costs[0]);
    return this.found;
  }

  /** @returns {Branch[]} */
  findCallees() {
    const { labels, ends, sums } = this.profile;
    const callees = [];
    for (let node = this.node + 1; node < ends[this.node]; node = ends[node]) {
      if (!sums[0][node]) continue;
      const callee = new Branch(this.profile, this, labels[node]);
      callee.node = node;
      callee.costs = sums.map((side) => side[node]);
      callees.push(callee);
    }
    return callees;
  }

  /** @returns {Branch[]} */
  findCallers() {
    const { labels, parents, own } = this.profile;
    /** @type {Map<number, Branch>} */
    const callers = new Map();
    for (let i = 0; i < this.members.length; i += 2) {
      const leaf = this.members[i];
      const node = this.members[i + 1];
      let caller = callers.get(labels[node]);
      if (!caller) callers.set(labels[node], (caller = new Branch(this.profile, this, labels[node])));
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
}
