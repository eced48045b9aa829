// Elements and numbers. Text reaches the page only as text nodes.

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

const grouped = new Intl.NumberFormat('en-US');

/** @param {number} count @returns {string} */
export function countText(count) {
  return grouped.format(count);
}

/** @param {number} ns @returns {string} */
export function timeText(ns) {
  if (ns < 1000) return `${ns} ns`;
  const step = ns >= 999995000 ? 3 : ns >= 999995 ? 2 : 1;
  return `${(ns / 1000 ** step).toFixed(2)} ${['µs', 'ms', 's'][step - 1]}`;
}

/** Never rounded to 0% or 100% unless it is exactly that; a bound is rounded up.
 * @param {number} part @param {number} whole @param {boolean} isBound @returns {string} */
export function percentText(part, whole, isBound = false) {
  const percent = whole ? (100 * part) / whole : 0;
  if (isBound) return percent > 99.9 ? '≤100%' : `≤${(Math.ceil(percent * 10) / 10).toFixed(1)}%`;
  if (part && percent < 0.05) return '<0.1%';
  return `${Math.min(percent, part < whole ? 99.9 : 100).toFixed(1)}%`;
}

/** @param {number} before @param {number} after @returns {string} */
export function growthText(before, after) {
  if (before === after) return '0%';
  if (!before || !after) return after ? 'new' : 'gone';
  const percent = (100 * Math.abs(after - before)) / before;
  return `${after > before ? '+' : '-'}${percent < 0.005 ? '<0.01' : percent.toFixed(percent < 1000 ? 2 : 0)}%`;
}

/** A long name with … for its template arguments and parameters. @param {string} name @returns {string} */
export function shortName(name) {
  if (name.length < 60) return name;
  let [short, depth] = ['', 0];
  for (let i = 0; i < name.length; i++) {
    if (depth && '>)'.includes(name[i])) depth--;
    if (!depth) short += name[i];
    const opens = '<('.includes(name[i]) && (depth || (i && name[i - 1] !== ' '));
    if (opens && ++depth === 1 && name[i + 1] !== ')') short += '…';
  }
  return depth ? name : short;
}
