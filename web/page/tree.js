// A call tree in depth-first order, and the sums over it. Node 0 is above all roots.

/** The labels before this are for stacks without a frame, and for the heads of inferred and cut stacks. */
const FIRST_FUNCTION = 3;

export class Tree {
  /** @param {Int32Array} labels @param {Int32Array} parents @param {Float64Array[]} own  For each side, the cost of each node itself. */
  constructor(labels, parents, own) {
    this.labels = labels;
    this.parents = parents;
    this.own = own;
    this.sums = own.map((costs) => {
      const sums = costs.slice();
      for (let node = sums.length - 1; node; node--) sums[parents[node]] += sums[node];
      return sums;
    });
    /** Where the nodes below each node end. */
    const ends = (this.ends = new Int32Array(labels.length));
    for (let node = labels.length - 1; node >= 0; node--) {
      ends[node] ||= node + 1;
      ends[parents[node]] ||= ends[node];
    }
  }

  /** Gives the cost of hidden nodes to their callers, or to `standIn` if there is none. It also merges a function
   * that calls itself. Siblings may then share a label.
   * @param {{labels: Int32Array, parents: Int32Array, own: Float64Array[]}} whole
   * @param {(node: number, hasCaller: boolean) => boolean} isHidden @param {number} standIn @returns {Tree} */
  static without(whole, isHidden, standIn) {
    const size = whole.labels.length;
    const [labels, parents, placeOf] = [0, 0, 0].map(() => new Int32Array(size));
    const own = whole.own.map(() => new Float64Array(size));
    let count = 1;
    for (let node = 1; node < size; node++) {
      const parent = placeOf[whole.parents[node]];
      const hasCaller = labels[parent] >= FIRST_FUNCTION;
      const hides = isHidden(node, hasCaller);
      let payer = parent;
      if (hides ? !hasCaller : !parent || labels[parent] !== whole.labels[node]) {
        payer = count++;
        labels[payer] = hides ? standIn : whole.labels[node];
        parents[payer] = parent;
      }
      placeOf[node] = hides ? parent : payer;
      for (let side = 0; side < own.length; side++) own[side][payer] += whole.own[side][node];
    }
    return new Tree(labels.subarray(0, count), parents.subarray(0, count), own.map((costs) => costs.subarray(0, count)));
  }

  /** A function counts towards its total only at its outermost node.
   * @param {number} count  Of labels. @param {number} side @returns {{self: Float64Array, total: Float64Array}} */
  sumFunctions(count, side) {
    const [self, total, openUntil] = [0, 0, 0].map(() => new Float64Array(count));
    for (let node = 1; node < this.labels.length; node++) {
      const label = this.labels[node];
      self[label] += this.own[side][node];
      if (node < openUntil[label] || (label && label < FIRST_FUNCTION)) continue;
      total[label] += this.sums[side][node];
      openUntil[label] = this.ends[node];
    }
    return { self, total };
  }

  /** The cost of the stacks that hold one of these labels. @param {boolean[]} matches @param {number} side @returns {number} */
  sumMatches(matches, side) {
    let sum = 0;
    for (let node = 1; node < this.labels.length; ) {
      const isMatch = matches[this.labels[node]];
      if (isMatch) sum += this.sums[side][node];
      node = isMatch ? this.ends[node] : node + 1;
    }
    return sum;
  }

  /** A stack counts for the caller of its innermost call, and once for each callee.
   * @param {number} label @param {boolean} upwards @param {number} side @returns {Map<number, number>} */
  sumNeighbours(label, upwards, side) {
    const { labels, parents, ends } = this;
    const sums = this.sums[side];
    /** @type {Map<number, number>} */
    const costs = new Map();
    /** @param {number} node @param {number} cost */
    const add = (node, cost) => node && costs.set(labels[node], (costs.get(labels[node]) ?? 0) + cost);
    /** @type {number[]} */
    const open = [];
    const callees = [];
    for (let node = labels.indexOf(label, 1); node > 0; node = labels.indexOf(label, node + 1)) {
      for (let child = node + 1; !upwards && child < ends[node]; child = ends[child]) callees.push(child);
      if (!upwards) continue;
      while (open.length && ends[open[open.length - 1]] <= node) open.pop();
      if (open.length) add(parents[open[open.length - 1]], -sums[node]);
      add(parents[node], sums[node]);
      open.push(node);
    }
    /** @type {Map<number, number>} */
    const openUntil = new Map();
    for (const node of new Int32Array(callees).sort()) {
      if (node < (openUntil.get(labels[node]) ?? 0)) continue;
      add(node, sums[node]);
      openUntil.set(labels[node], ends[node]);
    }
    return costs;
  }
}
