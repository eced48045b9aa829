// Zoom and search for the flame graph that src/export/svg.c writes. Its boxes come in depth-first
// order, the first being the whole profile.
'use strict';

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
  return {
    element,
    name: (element.querySelector('title')?.textContent ?? '').replace(/( \(recursive\))?: [^:]*$/, ''),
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

/** Text that is no regular expression, such as `f [`, is sought as it stands.
 * @param {string} text @returns {(name: string) => boolean} */
function matcher(text) {
  /** @type {RegExp | undefined} */
  let pattern;
  try {
    pattern = new RegExp(text, 'i');
  } catch {
    pattern = undefined;
  }
  return (name) => name.includes(text) || Boolean(pattern?.test(name));
}

/** @param {string} text */
function search(text) {
  const matches = matcher(text);
  let matched = 0;
  let countedUntil = 0;
  for (const box of boxes.slice(1)) {
    const isMatch = text !== '' && matches(box.name);
    box.element.classList.toggle('match', isMatch);
    // A match inside another match has been counted with it.
    if (isMatch && box.start >= countedUntil) {
      matched += box.end - box.start;
      countedUntil = box.end;
    }
  }
  graph.classList.toggle('searching', text !== '');
  searchResult = text && `“${text}” matches boxes with ${((100 * matched) / boxes[0].end).toFixed(1)}% of the width`;
  statusLine.textContent = searchResult || hint;
}

function askAndSearch() {
  const text = window.prompt('Find functions (text or a regular expression)');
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
