// The table of functions, and the callers and callees of the chosen one.
import { button, byId, countText, element, growthText, percentText, shortName } from './dom.js';
import { Profile } from './profile.js';

/** @typedef {{title: string, value: (label: number) => number, text: (label: number) => string,
 *   bar?: (label: number) => number}} Column */

const ROWS_AT_ONCE = 100;
const MAX_NEIGHBOURS = 25;

/** @param {Profile} profile @returns {Column[]} */
function costColumns(profile) {
  const { self, total, width, facts, isWhole } = profile;
  return [
    { title: 'Self', value: (label) => self[label], text: (label) => percentText(self[label], width), bar: (label) => self[label] / width },
    {
      title: 'Total',
      value: (label) => total[label],
      text: (label) => percentText(total[label], width, isWhole && facts.bounds[label] > 0),
      bar: (label) => total[label] / width,
    },
    { title: facts.title, value: (label) => self[label], text: (label) => profile.costText(self[label]) },
    ...(isWhole ? facts.further : []).map(({ title, values, texts }) => ({
      title,
      value: (/** @type {number} */ label) => values[label] ?? -1,
      text: (/** @type {number} */ label) => texts?.[label] ?? (values[label] === null ? '' : countText(values[label] ?? 0)),
    })),
  ];
}

/** @param {Profile} profile @param {string} title @param {number[]} before @param {number[]} after @param {number[]} bounds
 * @returns {Column} */
function changeColumn(profile, title, before, after, bounds) {
  /** @param {number} label */
  const size = (label) => Math.abs(after[label] - before[label]);
  /** @param {number} label */
  const isReal = (label) => profile.isRealChange(before[label], after[label]);
  return {
    title,
    value: (label) => (isReal(label) ? size(label) : -1 / (1 + size(label))),
    text(label) {
      const text = `${bounds[label] ? '≈' : ''}${after[label] > before[label] ? '+' : '-'}${profile.costText(size(label))}`;
      return !size(label) ? '0' : isReal(label) ? text : `(${text})`;
    },
  };
}

/** @param {Profile} profile @param {{self: number[], total: number[]}} old @returns {Column[]} */
function diffColumns(profile, old) {
  const { self, total, facts } = profile;
  return [
    changeColumn(profile, 'Self', old.self, self, []),
    { title: '%', value: (label) => Math.abs(self[label] - old.self[label]) / (old.self[label] || 1), text: (label) => growthText(old.self[label], self[label]) },
    { title: 'Old', value: (label) => old.self[label], text: (label) => profile.costText(old.self[label]) },
    { title: 'New', value: (label) => self[label], text: (label) => profile.costText(self[label]) },
    changeColumn(profile, 'Total', old.total, total, facts.bounds),
  ];
}

export class FunctionTable {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.order = 'Self';
    this.limit = ROWS_AT_ONCE;
    this.chosen = -1;
    /** @type {boolean[] | null} */
    this.matches = null;
    /** @type {Map<number, HTMLElement>} */
    this.rows = new Map();
    byId('more').addEventListener('click', () => {
      this.limit *= 4;
      this.draw();
    });
  }

  /** @param {number} label @returns {HTMLElement} */
  nameCell(label) {
    const name = this.profile.facts.names[label];
    const cell = element('td', 'name', button('plain', shortName(name), () => this.choose(label)));
    cell.title = name;
    return cell;
  }

  /** @param {Column} column @returns {HTMLElement} */
  heading({ title }) {
    const cell = element('th', 'number', button('plain', title, () => {
      this.order = title;
      this.draw();
      /** @type {HTMLElement | null} */ (document.querySelector('[aria-sort] button'))?.focus();
    }));
    if (title === this.order) cell.setAttribute('aria-sort', 'descending');
    return cell;
  }

  /** @param {Column[]} columns @param {number} label @returns {HTMLElement} */
  makeRow(columns, label) {
    const cells = columns.map(({ text, bar }) => {
      const cell = element('td', bar ? 'number bar' : 'number', text(label));
      if (bar) cell.style.setProperty('--share', `${100 * bar(label)}%`);
      if (text(label).startsWith('+')) cell.classList.add('rose');
      if (text(label).startsWith('-')) cell.classList.add('fell');
      return cell;
    });
    return element('tr', '', ...cells, this.nameCell(label), element('td', 'module', this.profile.facts.modules[label]));
  }

  draw() {
    const { facts, total } = this.profile;
    const columns = (facts.old ? diffColumns(this.profile, facts.old) : costColumns(this.profile))
      .filter(({ title }) => facts.hasTotals || title !== 'Total');
    const { value } = columns.find(({ title }) => title === this.order) ?? columns[0];
    const labels = [...total.keys()].filter((label) => (total[label] || facts.old?.total[label]) && (this.matches?.[label] ?? true));
    labels.sort((a, b) => value(b) - value(a) || total[b] - total[a]);
    this.rows = new Map(labels.slice(0, this.limit).map((label) => [label, this.makeRow(columns, label)]));
    const titles = [...columns.map((column) => this.heading(column)), element('th', '', 'Function'), element('th', 'module', 'Module')];
    const body = element('tbody', '');
    this.rows.forEach((row) => body.append(row));
    byId('functions').replaceChildren(element('thead', '', element('tr', '', ...titles)), body);
    byId('more').hidden = labels.length <= this.limit;
    byId('function-count').textContent = `${countText(this.rows.size)} of ${countText(labels.length)}`;
    this.choose(this.chosen < 0 ? labels[0] : this.chosen);
  }

  /** @param {number} label @param {boolean} upwards @returns {HTMLElement[]} */
  listNeighbours(label, upwards) {
    const { profile } = this;
    const found = profile.neighbours(label, upwards);
    const rows = found.slice(0, MAX_NEIGHBOURS).map(({ label: other, cost, calls, isBound }) => {
      const share = element('td', 'number bar', percentText(cost, profile.total[label], isBound));
      share.style.setProperty('--share', `${(100 * cost) / profile.total[label]}%`);
      const counted = element('td', 'number dim', calls === null ? '' : `${countText(calls)}×`);
      return element('tr', '', share, element('td', 'number', profile.costText(cost)), this.nameCell(other), counted);
    });
    const table = element('table', '', element('tbody', '', ...rows));
    table.id = upwards ? 'callers' : 'callees';
    const rest = found.length > MAX_NEIGHBOURS ? `and ${countText(found.length - MAX_NEIGHBOURS)} more` : found.length ? '' : 'None';
    const title = `${upwards ? 'Callers' : 'Callees'}${profile.facts.old ? ' in the new run' : ''}`;
    return [element('h4', '', title), table, element('p', 'dim', rest)];
  }

  /** @param {number | undefined} label */
  choose(label) {
    if (label === undefined) return;
    const { facts, self, total, isWhole } = this.profile;
    const hadFocus = byId('detail').contains(document.activeElement);
    this.chosen = label;
    this.rows.forEach((row, other) => row.classList.toggle('chosen', other === label));
    const bound = isWhole && facts.bounds[label] ? 'at most ' : '';
    const inAll = facts.hasTotals ? `, ${bound}${this.profile.costText(total[label])} in all` : '';
    byId('detail').replaceChildren(
      element('h3', '', facts.names[label]),
      element('p', 'dim', [facts.places[label], facts.modules[label]].filter(Boolean).join(' · ')),
      element('p', '', `${this.profile.amountText(self[label])} itself${inAll}`),
      ...(facts.hasTotals ? [true, false] : []).flatMap((upwards) => this.listNeighbours(label, upwards)),
    );
    if (hadFocus) byId('detail').focus();
  }
}
