// Zoom and search for the flame graph that src/export/svg.c writes. Its boxes come in depth-first
// order, the first being the whole profile.

/** @typedef {{element: Element, name: string, start: number, end: number, y: number}} Box */

/** @param {string} id @returns {Element} */
function part(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the graph has no #${id}`);
  return element;
}

/** @param {Element} element @returns {Box} */
function readBox(element) {
  const start = Number(element.getAttribute('data-start'));
  const title = element.querySelector('title')?.textContent ?? '';
  return {
    element,
    name: title.slice(0, title.lastIndexOf(': ')).replace(/ \(recursive\)$/, ''),
    start,
    end: start + Number(element.getAttribute('data-cost')),
    y: Number(element.getAttribute('y')),
  };
}

const LEAST_LABELLED_PIXELS = 22;
const graph = part('graph');
const statusLine = part('status');
const hint = statusLine.textContent;
const boxes = [...graph.querySelectorAll('.box')].map(readBox);
let focused = boxes[0];
let searchResult = '';

/** @param {Box} target */
function zoom(target) {
  focused = target;
  const scale = 100 / (target.end - target.start);
  const pixelsPerPercent = window.innerWidth / 100;
  for (const { element, name, start, end, y } of boxes) {
    const overlaps = start < target.end && end > target.start;
    element.classList.toggle('hidden', !overlaps);
    if (!overlaps) continue;
    const isCaller = y < target.y;
    const width = isCaller ? 100 : (end - start) * scale;
    element.setAttribute('x', `${isCaller ? 0 : (start - target.start) * scale}%`);
    element.setAttribute('width', `${width}%`);
    element.classList.toggle('caller', isCaller);
    const isNarrow = width * pixelsPerPercent < LEAST_LABELLED_PIXELS;
    element.classList.toggle('narrow', isNarrow);
    const label = element.lastElementChild;
    if (label && !isNarrow) label.textContent = name;
  }
}

/** The whole tree, with the boxes that are too narrow to be drawn.
 * @type {Promise<[string[], Record<string, Float64Array>]> | undefined} */
let wholeTree;
let latestSearch = '';

/** The share of the stacks that hold a match.
 * @param {Record<string, Float64Array>} tree @param {Float64Array} costs @param {boolean[]} matches @returns {string} */
function shareOfMatches({ labels, rises }, costs, matches) {
  const parents = parentsOf(rises);
  const isInMatch = new Uint8Array(labels.length);
  let [matched, total] = [0, 0];
  for (let node = 1; node < labels.length; node++) {
    isInMatch[node] = isInMatch[parents[node]] || Number(matches[labels[node]]);
    matched += isInMatch[node] * costs[node];
    total += costs[node];
  }
  return percentText(matched, total);
}

/** @param {RegExp | null} pattern @param {string} result */
function showSearch(pattern, result) {
  for (const box of boxes.slice(1)) box.element.classList.toggle('match', pattern?.test(box.name) ?? false);
  graph.classList.toggle('searching', pattern !== null);
  searchResult = result;
  statusLine.textContent = searchResult || hint;
}

/** @param {string} text */
async function search(text) {
  latestSearch = text;
  if (!text) return showSearch(null, '');
  const [names, tree] = await (wholeTree ??= Promise.all([unpackJson(part('names')), unpackColumns(part('tree'))]));
  if (text !== latestSearch) return;
  const found = searchNames(names, text);
  const shares = [tree.costs, tree.oldCosts].filter(Boolean).map((costs) => shareOfMatches(tree, costs, found.matches));
  showSearch(found.pattern, `“${text}”: ${matchText(found, shares)}`);
}

function askAndSearch() {
  const text = window.prompt('Find functions (text, or /a regular expression/)');
  if (text !== null) search(text);
}

function reset() {
  search('');
  zoom(boxes[0]);
}

/** @param {Event} event @returns {Element | null} */
function boxUnder(event) {
  return event.target instanceof Element ? event.target.closest('.box') : null;
}

if (boxes.length) {
  graph.addEventListener('click', (event) => {
    const element = boxUnder(event);
    if (element) zoom(readBox(element));
  });
  graph.addEventListener('mouseover', (event) => {
    statusLine.textContent = boxUnder(event)?.querySelector('title')?.textContent ?? hint;
  });
  graph.addEventListener('mouseout', () => {
    statusLine.textContent = searchResult || hint;
  });
  part('search').addEventListener('click', askAndSearch);
  part('reset').addEventListener('click', reset);
  window.addEventListener('resize', () => zoom(focused));
  window.addEventListener('keydown', (event) => {
    if (event.key === 'Escape') reset();
    if (event.key !== '/') return;
    event.preventDefault();
    askAndSearch();
  });
  zoom(focused);
}
