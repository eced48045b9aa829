// The panel of the chosen function: its costs, lines, callers and callees.
import { Address } from './address.js';
import { byId, element, fillInSteps, nameButton, shareCell, sumOf, tableHead } from './dom.js';
import { Profile } from './profile.js';
import { baseName, countText } from './text.js';

const NEIGHBOURS_AT_ONCE = 10;
const LINES_AT_ONCE = 6;
const NEIGHBOUR_ROOM = 100;

/** @param {string} id @param {string} title @param {HTMLElement[]} parts @returns {HTMLElement[]} */
function titledTable(id, title, ...parts) {
  return [element('h4', '', title), Object.assign(element('table', '', ...parts), { id })];
}

export class Detail {
  /** @param {Address} address @param {Profile} profile */
  constructor(address, profile) {
    this.address = address;
    this.profile = profile;
    this.version = '';
  }

  /** @param {number} label @param {boolean} upwards @returns {HTMLElement[]} */
  listNeighbours(label, upwards) {
    const { profile } = this;
    const found = profile.neighbours(label, upwards);
    const body = element('tbody', '');
    const rest = fillInSteps(body, found, NEIGHBOURS_AT_ONCE, ({ label: other, cost, old, calls, isBound }) => {
      const row = element('tr', '', shareCell(cost, profile.total[label], isBound),
        element('td', 'number', `${profile.isDiff ? `${profile.costText(old)} → ` : ''}${profile.costText(cost)}`),
        element('td', 'name', nameButton(profile.code.names[other], NEIGHBOUR_ROOM)),
        element('td', 'number dim', calls === null ? '' : `${countText(calls)}×`));
      if (profile.hasCost(other)) row.addEventListener('click', () => this.address.go({ function: profile.code.keyOf(other) }));
      return row;
    }, (others) => `with ${profile.amountText(sumOf(others, ({ cost }) => cost))}`);
    const estimate = profile.facts.isTreeEstimated && !profile.isWhole ? ' (estimated)' : '';
    const title = `${upwards ? 'Callers' : 'Callees'}${estimate}${profile.isDiff ? ', with their share in the new run' : ''}`;
    return [...titledTable(upwards ? 'callers' : 'callees', title, body), found.length ? rest : element('p', 'dim', 'None')];
  }

  /** The costliest first. @param {number} label @returns {HTMLElement[]} */
  listLines(label) {
    const { code, columns, facts, isWhole } = this.profile;
    const { lineSelf, lineTotal, lineBounds } = columns;
    const { lineFunctions, lineNumbers, lineFiles, lineTexts, paths, files } = code.facts;
    const lines = [];
    for (let line = lineFunctions.indexOf(label); lineTotal && line >= 0; line = lineFunctions.indexOf(label, line + 1)) {
      if (lineTotal[line]) lines.push(line);
    }
    if (!lines.some((line) => lineNumbers[line])) return [];
    lines.sort((a, b) => lineTotal[b] - lineTotal[a] || lineNumbers[a] - lineNumbers[b]);
    const body = element('tbody', '');
    const rest = fillInSteps(body, lines, LINES_AT_ONCE, (line) => {
      const isInOwnFile = lineTexts?.[line] && baseName(paths[lineFiles[line]]) === baseName(files[label]);
      const place = !lineNumbers[line] ? 'no line' : isInOwnFile ? String(lineNumbers[line]) : code.linePlace(line);
      return element('tr', '', element('td', 'number', this.profile.costText(lineSelf[line])),
        element('td', 'number', facts.hasTotals ? `${lineBounds[line] ? '≤' : ''}${this.profile.costText(lineTotal[line])}` : '?'),
        element('td', 'line', element('span', 'dim', place), ' ', element('code', '', lineTexts?.[line] ?? '')));
    }, (others) => `with ${this.profile.amountText(sumOf(others, (line) => lineSelf[line]))} of Self`);
    const problem = lines.map((line) => code.facts.sourceProblems[lineFiles[line]]).find(Boolean);
    const title = isWhole ? 'Lines' : 'Lines, without the range, thread and switches chosen above';
    return [...titledTable('own-lines', title, tableHead(['Self', 'Total'], ['Line']), body), rest,
      element('p', 'dim', !lineTexts ? 'Export with --source to include their text.' : problem ? `Source ${problem}` : '')];
  }

  /** The table's further columns, for which a narrow window has no room. @param {number} label @returns {HTMLElement[]} */
  listFigures(label) {
    const { profile } = this;
    const columns = profile.isWhole && !profile.isDiff ? profile.facts.further.filter((column) => profile.furtherText(column, label)) : [];
    const figures = columns.map((column) => element('div', '', element('dt', '', column.title), element('dd', '', profile.furtherText(column, label))));
    const notes = new Set(columns.flatMap(({ note }) => note ?? []));
    return figures.length ? [element('dl', 'figures', ...figures), ...[...notes].map((note) => element('p', 'why', note))] : [];
  }

  /** @param {number} label @returns {string} */
  costsText(label) {
    const { profile } = this;
    const { self, total, old, facts } = profile;
    const was = (/** @type {Float64Array | undefined} */ costs) => (costs ? `${profile.costText(costs[label])} → ` : '');
    const inAll = `, ${profile.isBound(label) ? 'at most ' : ''}${was(old?.total)}${profile.costText(total[label])} in all`;
    return `${was(old?.self)}${profile.amountText(self[label])} itself${facts.hasTotals ? inAll : ''}`;
  }

  /** @param {Profile} profile @param {number} label */
  show(profile, label) {
    const version = [profile.version, label].join();
    if (version === this.version && profile === this.profile) return;
    Object.assign(this, { profile, version });
    const panel = byId('detail');
    const hadFocus = panel.contains(document.activeElement);
    panel.replaceChildren(...(label < 0 ? [element('p', 'dim', 'No function to show.')] : [
      element('h3', '', profile.code.names[label]),
      element('p', 'dim', profile.code.placeOf(label)),
      element('p', '', this.costsText(label)),
      ...this.listFigures(label),
      ...this.listLines(label),
      ...(profile.facts.hasTotals ? [true, false] : []).flatMap((upwards) => this.listNeighbours(label, upwards)),
    ]));
    panel.scrollTop = 0;
    if (hadFocus) panel.focus();
  }
}
