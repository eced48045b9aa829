// Elements. Text reaches the page only as text nodes.
import { countText, shortName } from './text.js';

/** @param {string} id @returns {HTMLElement} */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id @returns {HTMLInputElement} */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {string} tag @param {string} className @param {...(Node | string)} children @returns {HTMLElement} */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** A chart that stretches to its box, with a path for each class.
 * @param {number} width @param {number} height @param {Map<string, string>} outlines @returns {SVGElement} */
export function chart(width, height, outlines) {
  const namespace = 'http://www.w3.org/2000/svg';
  const made = document.createElementNS(namespace, 'svg');
  made.setAttribute('viewBox', `0 0 ${width} ${height}`);
  made.setAttribute('preserveAspectRatio', 'none');
  for (const [className, outline] of outlines) {
    const path = made.appendChild(document.createElementNS(namespace, 'path'));
    path.setAttribute('class', className);
    path.setAttribute('d', outline);
  }
  return made;
}

/** @param {string} className @param {string} text @param {() => void} act @returns {HTMLElement} */
export function button(className, text, act) {
  const made = element('button', className, text);
  made.addEventListener('click', act);
  return made;
}

/** @param {number} part @param {number} whole @param {boolean} isBound @returns {HTMLElement} */
export function shareCell(part, whole, isBound = false) {
  const cell = element('td', 'number bar', percentText(part, whole, isBound));
  cell.style.setProperty('--share', `${(100 * part) / (whole || 1)}%`);
  return cell;
}

/** @param {string} text @param {RegExp} pattern @param {number} context  Characters to keep on each side.
 * @returns {(Node | string)[] | null} */
function marked(text, pattern, context) {
  const found = pattern.exec(text);
  if (!found) return null;
  const [before, after] = [text.slice(0, found.index), text.slice(found.index + found[0].length)];
  return [before.length > context ? `…${before.slice(-context)}` : before, element('mark', '', found[0]),
    after.length > context ? `${after.slice(0, context)}…` : after];
}

/** A name that fits `room` characters. If that hides what a search found, a second line shows it.
 * @param {string} name @param {number} room @param {RegExp | undefined} pattern @returns {HTMLElement} */
export function nameButton(name, room, pattern = undefined) {
  const short = shortName(name, room);
  const inShort = pattern && marked(short, pattern, Infinity);
  const inWhole = pattern && !inShort && marked(name, pattern, Math.floor(room / 3));
  const made = element('button', 'plain', ...(inShort || [short]), inWhole ? element('span', 'why', ...inWhole) : '');
  made.title = name;
  return made;
}

/** @param {string[]} numbers @param {string[]} texts @returns {HTMLElement} */
export function tableHead(numbers, texts) {
  const cells = [...numbers.map((title) => element('th', 'number', title)), ...texts.map((title) => element('th', '', title))];
  return element('thead', '', element('tr', '', ...cells));
}

/** Appends the first items, and returns a line that says what is left out and adds more on a click.
 * @template Item
 * @param {HTMLElement} list @param {Item[]} items @param {number} atOnce @param {(item: Item) => HTMLElement} make
 * @param {(rest: Item[]) => string} weigh @returns {HTMLElement} */
export function fillInSteps(list, items, atOnce, make, weigh) {
  const line = element('p', 'rest');
  let shown = 0;
  const addMore = () => {
    for (const end = Math.min(items.length, 4 * shown || atOnce); shown < end; shown++) list.append(make(items[shown]));
    const rest = items.slice(shown);
    line.replaceChildren(rest.length ? button('', `Show more: ${countText(rest.length)} left out, ${weigh(rest)}`, addMore) : '');
  };
  addMore();
  return line;
}

/** @template Item @param {Item[]} items @param {(item: Item) => number} value @returns {number} */
export function sumOf(items, value) {
  return items.reduce((sum, item) => sum + value(item), 0);
}
