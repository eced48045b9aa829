// The table of functions.
import { Address } from './address.js';
import { button, byId, element, fillInSteps, nameButton, shareCell, sumOf } from './dom.js';
import { Profile } from './profile.js';
import { countText, growthText } from './text.js';

/** @typedef {{title: string, value: (label: number) => number, cell: (label: number) => HTMLElement}} Column */

const ROWS_AT_ONCE = 100;

/** @param {string} title @param {Column['value']} value @param {(label: number) => string} text @returns {Column} */
function textColumn(title, value, text) {
  return { title, value, cell: (label) => element('td', 'number', text(label)) };
}

/** @param {Profile} profile @returns {Column[]} */
function costColumns(profile) {
  const { self, total, width, facts, isWhole } = profile;
  return [
    { title: 'Self', value: (label) => self[label], cell: (label) => shareCell(self[label], width) },
    { title: 'Total', value: (label) => total[label], cell: (label) => shareCell(total[label], width, profile.isBound(label)) },
    textColumn(facts.title, (label) => self[label], (label) => profile.costText(self[label])),
    ...(isWhole ? facts.further : []).map((column) =>
      textColumn(column.title, (label) => column.values[label] ?? -1, (label) => profile.furtherText(column, label))),
  ];
}

/** Changes within the noise come last, in brackets and without colour.
 * @param {Profile} profile @param {string} title @param {Float64Array} before @param {Float64Array} after
 * @param {Column['value']} size @param {(label: number) => string} text @returns {Column} */
function changeColumn(profile, title, before, after, size, text) {
  const isReal = (/** @type {number} */ label) => profile.isRealChange(before[label], after[label], !profile.isWhole);
  return {
    title,
    value: (label) => (isReal(label) ? size(label) : size(label) ? -1 / (1 + size(label)) : -2),
    cell: (label) => (isReal(label)
      ? element('td', `number ${after[label] > before[label] ? 'rose' : 'fell'}`, text(label))
      : element('td', 'number dim', size(label) ? `(${text(label)})` : text(label))),
  };
}

/** The share, the old and the new cost are those of whichever of Self and Total orders the table.
 * @param {Profile} profile @param {{self: Float64Array, total: Float64Array}} old @param {boolean} byTotal @returns {Column[]} */
function diffColumns(profile, old, byTotal) {
  /** @param {string} title @param {Float64Array} before @param {Float64Array} after */
  const difference = (title, before, after) => changeColumn(profile, title, before, after, (label) => Math.abs(after[label] - before[label]), (label) => {
    const change = after[label] - before[label];
    return change ? `${title === 'Total' && profile.isBound(label) ? '≈' : ''}${change > 0 ? '+' : '-'}${profile.costText(Math.abs(change))}` : '0';
  });
  const [before, after, suffix] = byTotal ? [old.total, profile.total, ' total'] : [old.self, profile.self, ''];
  const details = [
    changeColumn(profile, `%${suffix}`, before, after, (label) => Math.abs(after[label] - before[label]) / (before[label] || 1), (label) => growthText(before[label], after[label])),
    textColumn(`Old${suffix}`, (label) => before[label], (label) => profile.costText(before[label])),
    textColumn(`New${suffix}`, (label) => after[label], (label) => profile.costText(after[label])),
  ];
  const [self, total] = [difference('Self', old.self, profile.self), difference('Total', old.total, profile.total)];
  return byTotal ? [self, total, ...details] : [self, ...details, total];
}

export class FunctionTable {
  /** @param {Address} address @param {Profile} profile */
  constructor(address, profile) {
    this.address = address;
    this.profile = profile;
    /** @type {Search | null} */
    this.search = null;
    this.version = '';
    /** In the order shown. @type {number[]} */
    this.labels = [];
    /** @type {Map<number, HTMLElement>} */
    this.rows = new Map();
    this.chosen = -1;
    byId('functions').addEventListener('keydown', (event) => this.press(event));
  }

  /** @param {Profile} profile @param {Search | null} search */
  show(profile, search) {
    const { sort, function: key } = this.address.view;
    const version = [profile.version, sort].join();
    const isNew = version !== this.version || search !== this.search || profile !== this.profile;
    Object.assign(this, { profile, search, version });
    if (isNew) this.draw();
    const named = key ? profile.code.labelOf(key) : -1;
    this.mark(profile.hasCost(named) ? named : this.labels[0] ?? -1);
  }

  /** Only one row takes the Tab key, so the next Tab goes to the panel. @param {number} label */
  mark(label) {
    this.chosen = label;
    const stop = this.rows.has(label) ? label : this.labels[0];
    this.rows.forEach((row, other) => {
      row.classList.toggle('chosen', other === label);
      const name = row.querySelector('button');
      if (name && name.tabIndex !== (other === stop ? 0 : -1)) name.tabIndex = other === stop ? 0 : -1;
    });
  }

  /** @param {number} label @param {string} gesture */
  choose(label, gesture = '') {
    this.address.go({ function: this.profile.code.keyOf(label) }, gesture);
    this.rows.get(label)?.querySelector('button')?.focus();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const next = this.labels[this.labels.indexOf(this.chosen) + (step ?? 0)];
    if (!step || !this.rows.has(next)) return;
    event.preventDefault();
    this.choose(next, 'arrows');
  }

  /** @param {string} title @param {boolean} isSorted @returns {HTMLElement} */
  heading(title, isSorted) {
    const cell = element('th', 'number', button('plain', title, () => {
      this.address.go({ sort: title === 'Self' ? '' : title });
      /** @type {HTMLElement | null} */ (document.querySelector('[aria-sort] button'))?.focus();
    }));
    if (isSorted) cell.setAttribute('aria-sort', 'descending');
    return cell;
  }

  /** @param {number[]} rest @returns {string} */
  weigh(rest) {
    const { self, old, width } = this.profile;
    const cost = sumOf(rest, (label) => self[label]);
    if (!old) return `with ${percentText(cost, width)} of Self`;
    return `with ${this.profile.costText(sumOf(rest, (label) => old.self[label]))} → ${this.profile.amountText(cost)}`;
  }

  draw() {
    const { profile, search } = this;
    const { facts, code, self, total, old } = profile;
    const { sort } = this.address.view;
    const columns = (old ? diffColumns(profile, old, facts.hasTotals && /total$/i.test(sort)) : costColumns(profile))
      .filter(({ title }) => facts.hasTotals || title !== 'Total');
    const order = columns.find(({ title }) => title === sort) ?? columns[0];
    this.labels = [...code.names.keys()].filter((label) => profile.hasCost(label) && (search?.matches[label] ?? true));
    const values = new Float64Array(code.names.length);
    for (const label of this.labels) values[label] = order.value(label);
    const totalOf = (/** @type {number} */ label) => Math.abs(total[label] - (old?.total[label] ?? 0));
    this.labels.sort((a, b) => values[b] - values[a] || totalOf(b) - totalOf(a) || self[b] - self[a] || (code.names[a] < code.names[b] ? -1 : 1));
    const table = byId('functions');
    const beforeName = Math.min(columns.length, old ? 5 : 4);
    const around = (/** @type {HTMLElement[]} */ numbers, /** @type {HTMLElement[]} */ names) =>
      element('tr', '', ...numbers.slice(0, beforeName), ...names, ...numbers.slice(beforeName));
    const head = around(columns.map((column) => this.heading(column.title, column === order)), [element('th', 'name', 'Function'), element('th', 'module', 'Module')]);
    const body = element('tbody', '');
    table.replaceChildren(element('thead', '', head), body);
    this.rows.clear();
    const pixels = table.parentElement?.clientWidth ?? 1000;
    const room = pixels < 600 ? 90 : Math.max(Math.floor((pixels - 80 * columns.length - (old ? 40 : 150)) / 7), 40);
    const makeRow = (/** @type {number} */ label) => {
      const name = nameButton(code.names[label], room, search?.pattern);
      name.tabIndex = -1;
      const row = around(columns.map(({ cell }) => cell(label)), [element('td', 'name', name), element('td', 'module', code.facts.modules[label] ?? '')]);
      row.addEventListener('click', (event) => {
        this.choose(label);
        if (event.detail) byId('detail').firstElementChild?.scrollIntoView({ block: 'nearest' });
      });
      this.rows.set(label, row);
      return row;
    };
    byId('more').replaceChildren(fillInSteps(body, this.labels, ROWS_AT_ONCE, makeRow, (rest) => this.weigh(rest)));
    table.parentElement?.scrollTo(0, 0);
    const estimate = facts.isTreeEstimated && (!profile.isWhole || facts.tableError) ? ', estimated from the tree' : '';
    const totals = facts.hasTotals ? '' : '; totals and callers are not known';
    byId('function-count').textContent = `${countText(this.labels.length)}${search ? ' found' : ' in all'}${estimate}${totals}`;
  }
}
