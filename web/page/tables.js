// The further tables of a metric: hot lines, the stacks of the heap, and sums by declaration, category, process and the like.
import { Address } from './address.js';
import { byId, element, fillInSteps, nameButton, shareCell, sumOf, tableHead } from './dom.js';
import { Profile } from './profile.js';
import { bytesText, countedText, shortName } from './text.js';

const TABLE_ROWS = 40;
const STACKS_AT_ONCE = 10;
const OPEN_STACKS = 3;
const NAME_ROOM = 90;

/** @param {string} title @param {string} hint @param {HTMLElement[]} content @returns {HTMLElement} */
function card(title, hint, ...content) {
  const caveat = element('span', 'whole', ' The range, thread and switches chosen above do not apply here.');
  const tools = element('div', 'tools', element('h2', '', title), element('span', 'hint', hint, caveat));
  return element('section', '', tools, element('div', 'scroll', ...content));
}

export class Tables {
  /** @param {Address} address */
  constructor(address) {
    this.address = address;
    /** @type {Profile | null} */
    this.profile = null;
  }

  /** @param {Profile} profile */
  show(profile) {
    document.body.classList.toggle('narrowed', !profile.isWhole);
    if (profile === this.profile) return;
    this.profile = profile;
    const whole = sumOf([...profile.columns.self], (cost) => cost);
    const groups = (/** @type {boolean} */ areFirst) =>
      profile.facts.groups.filter(({ id }) => (id === 'declarations') === areFirst).map((group) => this.listGroup(profile, group, whole));
    byId('first-tables').replaceChildren(...groups(true));
    byId('further-tables').replaceChildren(...this.listStacks(profile, whole), ...this.listLines(profile, whole), element('div', 'cards', ...groups(false)));
  }

  /** @param {Profile} profile @param {HTMLElement} row @param {number} label @returns {HTMLElement} */
  link(profile, row, label) {
    row.classList.add('link');
    row.addEventListener('click', () => {
      this.address.go({ function: profile.code.keyOf(label), search: '' });
      byId('detail').focus();
    });
    return row;
  }

  /** @param {Profile} profile @param {import('./profile.js').Group} group @param {number} whole @returns {HTMLElement} */
  listGroup(profile, { id, title, heads, rows }, whole) {
    const body = element('tbody', '');
    const rest = fillInSteps(body, rows, TABLE_ROWS, ([cost, label, name, ...others]) => {
      const row = element('tr', '', shareCell(cost, whole), element('td', 'number', profile.costText(cost)),
        element('td', 'name', label ? nameButton(name, NAME_ROOM) : name), ...others.map((text) => element('td', 'words dim', text)));
      return label ? this.link(profile, row, label) : row;
    }, (others) => `with ${percentText(sumOf(others, ([cost]) => cost), whole)}`);
    return card(title, '', Object.assign(element('table', '', tableHead(['Share', profile.facts.title], heads), body), { id }), rest);
  }

  /** @param {Profile} profile @param {number} whole @returns {HTMLElement[]} */
  listLines(profile, whole) {
    const { code, facts, columns } = profile;
    const { lineTotal, lineBounds, lineSelf, lineHeat = lineSelf } = columns;
    const { lineNumbers, lineFunctions, lineTexts } = code.facts;
    const lines = [...(lineHeat ?? []).keys()].filter((line) => lineHeat[line] && lineNumbers[line]);
    if (!lines.length) return [];
    lines.sort((a, b) => lineHeat[b] - lineHeat[a] || lineTotal[b] - lineTotal[a]);
    const body = element('tbody', '');
    const rest = fillInSteps(body, lines, TABLE_ROWS, (line) => this.link(profile, element('tr', '',
      shareCell(lineHeat[line], whole),
      facts.hasTotals ? shareCell(lineTotal[line], whole, lineBounds[line] > 0) : element('td', 'number', '?'),
      element('td', 'number', profile.costText(lineHeat[line])),
      element('td', 'place', code.linePlace(line)),
      ...(lineTexts ? [element('td', lineTexts[line] === null ? 'code dim' : 'code', code.lineSource(line))] : []),
      element('td', 'name dim', nameButton(code.names[lineFunctions[line]], lineTexts ? NAME_ROOM / 2 : NAME_ROOM))), lineFunctions[line]),
    (others) => `with ${percentText(sumOf(others, (line) => lineHeat[line]), whole)}`);
    const head = tableHead(['Self', 'Total', facts.title], lineTexts ? ['Line', 'Source', 'Function'] : ['Line', 'Function']);
    const table = Object.assign(element('table', lineTexts ? 'with-code' : '', head, body), { id: 'lines' });
    const unplaced = whole - sumOf(lines, (line) => lineHeat[line]);
    const hint = `${unplaced ? `${percentText(unplaced, whole)} is in code without lines. ` : ''}${lineTexts ? '' : 'Export with --source to include their text.'}`;
    return [card('Hot lines', hint, table, rest)];
  }

  /** @param {Profile} profile @param {number} whole @returns {HTMLElement[]} */
  listStacks(profile, whole) {
    const { code, columns } = profile;
    const { stackLines, stackRises, stackCosts, stackBytes, stackBlocks } = columns;
    if (!stackLines) return [];
    const parents = parentsOf(stackRises);
    const stacks = [...stackCosts.keys()].filter((node) => stackCosts[node]).sort((a, b) => stackCosts[b] - stackCosts[a]);
    const frameAt = (/** @type {number} */ node) => {
      const label = code.facts.lineFunctions[stackLines[node]];
      const frame = element('li', '', nameButton(code.names[label], NAME_ROOM), ' ', element('span', 'dim', code.linePlace(stackLines[node])));
      return this.link(profile, frame, label);
    };
    const list = Object.assign(element('div', ''), { id: 'stacks' });
    const rest = fillInSteps(list, stacks, STACKS_AT_ONCE, (node) => {
      const frames = element('ol', '');
      for (let at = node; at; at = parents[at]) frames.append(frameAt(at));
      const amount = `${percentText(stackCosts[node], whole)}, ${bytesText(stackBytes[node])} in ${countedText(stackBlocks[node], 'block')}`;
      const name = shortName(code.names[code.facts.lineFunctions[stackLines[node]]], NAME_ROOM);
      const summary = element('summary', '', element('b', '', amount), ' ', name, ' ', element('span', 'dim', code.linePlace(stackLines[node])));
      return Object.assign(element('details', '', summary, frames), { open: list.childElementCount < OPEN_STACKS });
    }, (others) => `with ${percentText(sumOf(others, (node) => stackCosts[node]), whole)}`);
    return stacks.length ? [card('Stacks', 'Where the blocks were allocated, innermost first.', list, rest)] : [];
  }
}
