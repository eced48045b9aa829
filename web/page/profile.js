// The data that src/export/html/html_data.c packs, and the sums over it.
import { byId, countText, timeText } from './dom.js';

/** @typedef {{title: string, values: (number | null)[], texts?: string[]}} FurtherColumn */
/** @typedef {{startNs: number, stepNs: number, steps: number, threads: string[]}} Clock */
/** The arrays are by label. `arcs` has six numbers for each call, if calls were counted.
 * @typedef {{title: string, units: string, isTime: boolean, names: string[], modules: string[], places: string[],
 *   categories: number[], inherits: number[][], categoryNames: string[], self: number[], total: number[], bounds: number[],
 *   boxSuffix: string, hasTotals: boolean,
 *   leftOut: number[], plainNames: string[], further: FurtherColumn[], arcs: number[] | null, clock: Clock | null,
 *   old: {self: number[], total: number[], variance: number[]} | null}} Facts */
/** @typedef {{label: number, cost: number, calls: number | null, isBound: boolean}} Neighbour */
/** @typedef {{from: number, to: number, thread: number}} Choice  Steps of the clock; a thread of -1 is all. */

const FIRST_FUNCTION = 3;

/** @param {string} id @returns {Promise<Uint8Array>} */
async function unpack(id) {
  const text = atob(byId(id).textContent ?? '');
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const inflater = new DecompressionStream('deflate');
  const writer = inflater.writable.getWriter();
  writer.write(bytes);
  writer.close();
  return new Uint8Array(await new Response(inflater.readable).arrayBuffer());
}

/** Each column is its length and then its values, all as varints. @param {Uint8Array} bytes @returns {Float64Array[]} */
function readColumns(bytes) {
  const columns = [];
  let column = new Float64Array(0);
  for (let at = 0, filled = 0; at < bytes.length; ) {
    let value = 0;
    for (let scale = 1, byte = 128; byte >= 128; scale *= 128) {
      byte = bytes[at++];
      value += (byte & 127) * scale;
    }
    if (filled < column.length) {
      column[filled++] = value;
    } else {
      columns.push((column = new Float64Array(value)));
      filled = 0;
    }
  }
  return columns;
}

/** The call tree is in depth-first order, and node 0 is above all roots. */
export class Profile {
  /** @returns {Promise<Profile>} */
  static async load() {
    const [facts, numbers] = await Promise.all([unpack('facts'), unpack('numbers')]);
    return new Profile(JSON.parse(new TextDecoder().decode(facts)), readColumns(numbers));
  }

  /** @param {Facts} facts @param {Float64Array[]} columns */
  constructor(facts, [labels, rises, ...rest]) {
    this.facts = facts;
    this.labels = new Int32Array(labels);
    this.parents = new Int32Array(labels.length);
    this.ends = new Int32Array(labels.length).fill(labels.length);
    for (let node = 1; node < labels.length; node++) {
      let parent = node - 1;
      for (let rise = rises[node]; rise; rise--, parent = this.parents[parent]) this.ends[parent] = node;
      this.parents[node] = parent;
    }
    this.events = facts.clock ? { gaps: rest[0], threads: rest[1], steps: rest[2], costs: rest[3] } : null;
    this.isWhole = true;
    this.self = facts.self;
    this.total = facts.total;
    /** By node: the width of its own code, and for a diff its old and new cost. @type {Float64Array[]} */
    this.own = facts.old ? [rest[0].map((old, node) => Math.max(old, rest[1][node])), ...rest] : rest.slice(0, 1);
    /** The same with all that it calls. @type {Float64Array[]} */
    this.sums = [];
    this.choose(null);
  }

  /** Whether the flame graph skips this node, as a wrapper that has a caller. @param {number} node @returns {boolean} */
  isLeftOut(node) {
    return Boolean(this.facts.leftOut[this.labels[node]]) && this.labels[this.parents[node]] >= FIRST_FUNCTION;
  }

  /** The node, or the nearest above it that the flame graph shows. @param {number} node @returns {number} */
  shownAt(node) {
    while (this.isLeftOut(node)) node = this.parents[node];
    return node;
  }

  get width() {
    return this.sums[0][0];
  }

  /** @param {Choice | null} choice */
  choose(choice) {
    if (this.events) {
      const { gaps, threads, steps, costs } = this.events;
      const { from, to, thread } = choice ?? { from: 0, to: Infinity, thread: -1 };
      const own = new Float64Array(this.labels.length);
      for (let i = 0, node = 0; i < gaps.length; i++) {
        node += gaps[i];
        if (steps[i] >= from && steps[i] < to && (thread < 0 || threads[i] === thread)) own[node] += costs[i];
      }
      this.own = [own];
    }
    this.sums = this.own.map((own) => {
      const sums = own.slice();
      for (let node = sums.length - 1; node; node--) sums[this.parents[node]] += sums[node];
      return sums;
    });
    this.isWhole = !choice;
    [this.self, this.total] = choice ? this.sumFunctions() : [this.facts.self, this.facts.total];
  }

  /** A function counts towards its total only at its outermost node. @returns {number[][]} */
  sumFunctions() {
    const [self, total, openUntil] = [0, 0, 0].map(() => this.facts.names.map(() => 0));
    for (let node = 1; node < this.labels.length; node++) {
      const label = this.labels[node];
      self[label] += this.own[0][node];
      if (node < openUntil[label] || (label && label < FIRST_FUNCTION)) continue;
      total[label] += this.sums[0][node];
      openUntil[label] = this.ends[node];
    }
    return [self, total];
  }

  /** The width of the stacks that hold one of these labels. @param {boolean[]} matches @returns {number} */
  widthOf(matches) {
    let width = 0;
    for (let node = 1; node < this.labels.length; ) {
      const isMatch = matches[this.labels[node]];
      if (isMatch) width += this.sums[0][node];
      node = isMatch ? this.ends[node] : node + 1;
    }
    return width;
  }

  /** @param {number} label @param {boolean} upwards @returns {Neighbour[]} */
  neighbours(label, upwards) {
    const { arcs } = this.facts;
    /** @type {Neighbour[]} */
    let found = [];
    for (let i = 0; arcs && this.isWhole && i < arcs.length; i += 6) {
      const [caller, callee, calls, share, inclusive, bounds] = arcs.slice(i, i + 6);
      if ((upwards ? callee : caller) !== label) continue;
      const isBound = Boolean(bounds & (upwards ? 1 : 2));
      found.push({ label: upwards ? caller : callee, cost: upwards ? share : inclusive, calls: calls < 0 ? null : calls, isBound });
    }
    if (!arcs || !this.isWhole) {
      const costs = this.sumNeighbours(label, upwards, this.sums.length - 1);
      found = [...costs].filter(([, cost]) => cost).map(([other, cost]) => ({ label: other, cost, calls: null, isBound: false }));
    }
    return found.sort((a, b) => b.cost - a.cost);
  }

  /** A stack counts for the caller of its innermost call, and once for each callee.
   * @param {number} label @param {boolean} upwards @param {number} side @returns {Map<number, number>} */
  sumNeighbours(label, upwards, side) {
    const { labels, parents, ends } = this;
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
      if (open.length) add(parents[open[open.length - 1]], -this.sums[side][node]);
      add(parents[node], this.sums[side][node]);
      open.push(node);
    }
    const openUntil = new Int32Array(this.facts.names.length);
    for (const node of new Int32Array(callees).sort()) {
      if (node < openUntil[labels[node]]) continue;
      add(node, this.sums[side][node]);
      openUntil[labels[node]] = ends[node];
    }
    return costs;
  }

  /** Whether a change is more than the noise of sampling. @param {number} before @param {number} after @returns {boolean} */
  isRealChange(before, after) {
    const [perOld, perNew] = this.facts.old?.variance ?? [0, 0];
    return (after - before) ** 2 > before * perOld + after * perNew;
  }

  /** @param {number} cost @returns {string} */
  costText(cost) {
    return this.facts.isTime ? timeText(cost) : countText(cost);
  }

  /** @param {number} cost @returns {string} */
  amountText(cost) {
    return this.facts.isTime ? timeText(cost) : `${countText(cost)} ${this.facts.units}`;
  }
}
