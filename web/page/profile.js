// The costs of one metric, as src/export/html/html_data.c packs them, narrowed to what the reader has chosen.
import { Code } from './code.js';
import { bytesText, countText, timeText } from './text.js';
import { Tree } from './tree.js';

/** @typedef {{title: string, values: (number | null)[], texts?: string[], isCost?: boolean, note?: string}} FurtherColumn */
/** @typedef {{startNs: number, stepNs: number, steps: number, periodNs: number, ownLanes: number, threads: string[]}} Clock */
/** @typedef {{id: string, title: string, heads: string[], rows: [number, number, ...string[]][]}} Group  A row starts with its cost and label. */
/** @typedef {{threads: string[], lanes: number[], leftOut: number, leftOutNs: number, leastNs: number}} CallFacts */
/** @typedef {{title: string, unit: string, units: string, format: string, hint: string, boxSuffix: string, hasTotals: boolean,
 *   hasStacks: boolean, hasInlineFrames: boolean, isTreeEstimated: boolean, further: FurtherColumn[], groups: Group[],
 *   clock: Clock | null, calls: CallFacts | null, variance: number[] | null, tableError: number, treeError: number, totalNoise: number}} Facts */
/** @typedef {{label: number, cost: number, old: number, calls: number | null, isBound: boolean}} Neighbour */
/** @typedef {{from: number, to: number, thread: number}} Choice  Steps of the clock; a thread of -1 is all. */

export class Profile {
  /** Side 0 of the trees is the cost. Side 1, if there is one, is the old cost in a diff, or else the part spent waiting.
   * @param {Code} code @param {Facts} facts @param {Record<string, Float64Array>} columns */
  constructor(code, facts, columns) {
    this.code = code;
    this.facts = facts;
    this.columns = columns;
    this.isDiff = Boolean(columns.oldCosts);
    this.parents = parentsOf(columns.rises);
    this.labels = new Int32Array(columns.labels);
    const { categories, isLibrary, isWrapper } = code.facts;
    const hasSome = (/** @type {(label: number) => unknown} */ test) => code.names.some((_, label) => columns.total[label] && test(label));
    this.hasWaits = !this.isDiff && hasSome((label) => categories[label] === code.waiting);
    this.hasLibrary = facts.hasStacks && hasSome((label) => isLibrary[label]);
    this.hasWrappers = hasSome((label) => isWrapper[label]);
    this.hasInline = facts.hasInlineFrames && columns.isInlined.includes(1);
    this.version = '';
    /** @type {Choice | null} */
    this.choice = null;
    /** Whether the figures are those that were exported, with no range, thread or hidden frame. */
    this.isWhole = true;
    this.showsWrappers = false;
    this.self = columns.self;
    this.total = columns.total;
    /** @type {{self: Float64Array, total: Float64Array} | null} */
    this.old = null;
    /** The tree of the tables, and that of the flame graph, which lacks the wrappers. */
    this.tree = this.graph = new Tree(new Int32Array(1), new Int32Array(1), [new Float64Array(1)]);
  }

  get width() {
    return this.tree.sums[0][0];
  }

  /** @param {import('./address.js').View} view @returns {Choice | null} */
  choiceOf(view) {
    if (!this.facts.clock) return null;
    const { startNs, stepNs, steps, threads } = this.facts.clock;
    const stepAt = (/** @type {string} */ ms, /** @type {number} */ otherwise) =>
      Number.isFinite(parseFloat(ms)) ? Math.min(Math.max(Math.round((parseFloat(ms) * 1e6 - startNs) / stepNs), 0), steps) : otherwise;
    const choice = { from: stepAt(view.from, 0), to: stepAt(view.to, steps), thread: threads.indexOf(view.thread) };
    choice.to = Math.max(choice.from, choice.to);
    return choice.thread < 0 && choice.to - choice.from === steps ? null : choice;
  }

  /** @returns {Float64Array[]} */
  ownCosts() {
    const { costs, oldCosts, eventGaps, eventLanes, eventSteps, eventCosts } = this.columns;
    if (oldCosts) return [costs, oldCosts];
    const own = costs ?? new Float64Array(this.labels.length);
    const { from, to, thread } = this.choice ?? { from: 0, to: Infinity, thread: -1 };
    for (let i = 0, node = 0; !costs && i < eventGaps.length; i++) {
      node += eventGaps[i];
      if (eventSteps[i] >= from && eventSteps[i] < to && (thread < 0 || eventLanes[i] === thread)) own[node] += eventCosts[i];
    }
    return this.hasWaits ? [own, own.map((cost, node) => (this.isWait(node) ? cost : 0))] : [own];
  }

  /** @param {number} node  Of the packed tree. @returns {boolean} */
  isWait(node) {
    return this.code.facts.categories[this.labels[node]] === this.code.waiting;
  }

  /** @param {import('./address.js').View} view */
  choose(view) {
    const choice = this.choiceOf(view);
    const [hidesInline, hidesLibrary] = [this.hasInline && Boolean(view.hideInline), this.hasLibrary && Boolean(view.hideLibrary)];
    this.showsWrappers = Boolean(view.showWrappers);
    const version = JSON.stringify([choice, hidesInline, hidesLibrary, this.showsWrappers]);
    if (version === this.version) return;
    this.version = version;
    this.choice = choice;
    this.isWhole = !choice && !hidesInline && !hidesLibrary;
    const { columns, labels, code } = this;
    const { isLibrary, isWrapper } = code.facts;
    const isHidden = (/** @type {number} */ node) => (hidesInline && columns.isInlined[node] > 0) || (hidesLibrary && isLibrary[labels[node]] > 0);
    const tree = (this.tree = Tree.without({ labels, parents: this.parents, own: this.ownCosts() }, isHidden, code.hidden));
    this.graph = this.hasWrappers && !this.showsWrappers
      ? Tree.without(tree, (node, hasCaller) => hasCaller && isWrapper[tree.labels[node]] > 0, code.hidden)
      : tree;
    ({ self: this.self, total: this.total } = this.isWhole ? { self: columns.self, total: columns.total } : tree.sumFunctions(code.names.length, 0));
    if (this.isDiff) this.old = this.isWhole ? { self: columns.oldSelf, total: columns.oldTotal } : tree.sumFunctions(code.names.length, 1);
  }

  /** @param {number} label @returns {boolean} */
  hasCost(label) {
    return Boolean(this.total[label] || this.old?.total[label]);
  }

  /** Whether a function's total is only an upper bound. @param {number} label @returns {boolean} */
  isBound(label) {
    return this.isWhole && this.columns.bounds[label] > 0;
  }

  /** The share that a search finds. Where the tree lacks inlined copies of a match, only a lower bound is known.
   * @param {Search} search @returns {string} */
  matchedText(search) {
    const { tree, columns, facts } = this;
    const { matches } = search;
    const isPartial = matches.some((isMatch, label) => isMatch && columns.isInlinedUnseen[label] && (columns.total[label] || columns.oldTotal?.[label]));
    const shares = [this.self, ...(this.old ? [this.old.self] : [])].map((self, side) => {
      const own = isPartial ? self.reduce((sum, cost, label) => sum + (matches[label] ? cost : 0), 0) : 0;
      const inTree = tree.sumMatches(matches, side);
      const mark = `${isPartial ? 'at least ' : ''}${facts.isTreeEstimated && inTree >= own ? '≈' : ''}`;
      return mark + percentText(Math.max(inTree, own), tree.sums[side][0]);
    });
    return matchText(search, shares);
  }

  /** Costliest first. @param {number} label @param {boolean} upwards @returns {Neighbour[]} */
  neighbours(label, upwards) {
    const { arcIsOld, arcCallers, arcCallees, arcCalls, arcShares, arcInclusives, arcBounds } = this.columns;
    /** @type {Neighbour[]} */
    const found = [];
    if (arcCallers && this.isWhole) {
      const [near, far, costs] = upwards ? [arcCallees, arcCallers, arcShares] : [arcCallers, arcCallees, arcInclusives];
      /** @type {Map<number, Neighbour>} */
      const byLabel = new Map();
      for (let i = near.indexOf(label); i >= 0; i = near.indexOf(label, i + 1)) {
        const one = byLabel.get(far[i]) ?? found[found.push({ label: far[i], cost: 0, old: 0, calls: null, isBound: false }) - 1];
        byLabel.set(far[i], one);
        one.isBound ||= Boolean(arcBounds[i] & (upwards ? 1 : 2));
        Object.assign(one, arcIsOld[i] ? { old: costs[i] } : { cost: costs[i], calls: arcCalls[i] ? arcCalls[i] - 1 : null });
      }
    } else {
      const costs = this.tree.sumNeighbours(label, upwards, 0);
      const olds = this.isDiff ? this.tree.sumNeighbours(label, upwards, 1) : null;
      for (const [other, cost] of costs) {
        const old = olds?.get(other) ?? 0;
        if (cost || old) found.push({ label: other, cost, old, calls: null, isBound: false });
      }
    }
    return found.sort((a, b) => Math.max(b.cost, b.old) - Math.max(a.cost, a.old));
  }

  /** Whether a change is more than the noise of sampling, and than the error of an estimate.
   * @param {number} before @param {number} after @param {boolean} isOfTree @returns {boolean} */
  isRealChange(before, after, isOfTree = true) {
    const [perOld, perNew] = this.facts.variance ?? [0, 0];
    const error = isOfTree ? this.facts.treeError : this.facts.tableError;
    return Math.abs(after - before) > Math.sqrt(before * perOld + after * perNew) + error;
  }

  /** @param {number} cost @returns {string} */
  costText(cost) {
    return this.facts.format === 'time' ? timeText(cost) : this.facts.format === 'bytes' ? bytesText(cost) : countText(cost);
  }

  /** Empty if the function has no value there. @param {FurtherColumn} column @param {number} label @returns {string} */
  furtherText({ values, texts, isCost }, label) {
    const value = values[label] ?? null;
    return texts?.[label] ?? (value === null ? '' : isCost ? this.costText(value) : countText(value));
  }

  /** @param {number} cost @returns {string} */
  amountText(cost) {
    const { format, unit, units } = this.facts;
    return format === 'count' ? `${countText(cost)} ${cost === 1 ? unit : units}` : this.costText(cost);
  }
}
