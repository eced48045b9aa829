// The boxes of a flame graph. A box finds its children when they are first drawn, so that
// turning a large tree round costs only as much as shows.
import { Profile } from './profile.js';

export class Branch {
  /** @param {Profile} profile @param {boolean} isInverted @returns {Branch} */
  static root(profile, isInverted) {
    const root = new Branch(profile, null, 0);
    root.costs = profile.sums.map((sums) => sums[0]);
    root.isInverted = isInverted;
    if (!isInverted) root.members.push(0);
    for (let node = 1; isInverted && node < profile.labels.length; node++) {
      if (profile.own[0][node]) root.members.push(node, profile.shownAt(node));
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
    /** The nodes that it stands for. If inverted, pairs of nodes: one that has a cost, and the next above it to show. @type {number[]} */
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
    /** @type {Map<number, Branch>} */
    const callees = new Map();
    // The list grows by the wrappers, and by the recursive calls that they hid.
    for (const member of this.members) {
      for (let node = member + 1; node < ends[member]; node = ends[node]) {
        if (!sums[0][node]) continue;
        if (this.profile.isLeftOut(node) || (member && labels[node] === this.label)) {
          this.members.push(node);
          continue;
        }
        let callee = callees.get(labels[node]);
        if (!callee) callees.set(labels[node], (callee = new Branch(this.profile, this, labels[node])));
        callee.members.push(node);
        for (let side = 0; side < sums.length; side++) callee.costs[side] += sums[side][node];
      }
    }
    return [...callees.values()];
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
      if (parents[node]) caller.members.push(leaf, this.profile.shownAt(parents[node]));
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
