// Brings the page to life. Its summary and tables are complete without this.
import { byId, element, inputById, percentText } from './dom.js';
import { Flames } from './flames.js';
import { FunctionTable } from './functions.js';
import { Profile } from './profile.js';
import { Timeline } from './timeline.js';

/** Text that is no regular expression, such as `f [`, is sought as it stands.
 * @param {string[]} names @param {string} text @returns {boolean[]} */
function findMatches(names, text) {
  /** @type {RegExp | null} */
  let pattern;
  try {
    pattern = new RegExp(text, 'i');
  } catch {
    pattern = null;
  }
  return names.map((name) => name.includes(text) || Boolean(pattern?.test(name)));
}

/** @param {Profile} profile */
function drawLegend({ facts }) {
  const used = new Set(facts.categories.filter((_, label) => facts.total[label]));
  const keys = facts.old
    ? [['more', 'More'], ['less', 'Less'], ['same', facts.old.variance[0] ? 'Within noise' : 'The same']]
    : [...used].sort().map((category) => [`c${category}`, facts.categoryNames[category]]);
  byId('legend').append(...keys.map(([className, text]) => element('span', '', element('i', className), text)));
}

/** @param {Profile} profile */
function startPage(profile) {
  document.body.classList.add('live');
  const [search, invert] = [inputById('search'), inputById('invert')];
  const table = new FunctionTable(profile);
  const flames = new Flames(profile, (label) => table.choose(label));
  const redraw = () => {
    const matches = search.value ? findMatches(profile.facts.names, search.value) : null;
    flames.matches = table.matches = matches;
    byId('matched').textContent = matches ? `${percentText(profile.widthOf(matches), profile.width)} match` : '';
    flames.rebuild(invert.checked);
    table.draw();
  };
  const timeline = profile.facts.clock && new Timeline(profile, profile.facts.clock, redraw);
  const reset = () => {
    search.value = '';
    flames.focus = flames.focus.path[0];
    timeline?.choose({ from: 0, to: 0, thread: -1 });
    redraw();
  };
  search.addEventListener('input', redraw);
  invert.addEventListener('change', () => flames.rebuild(invert.checked));
  byId('reset').addEventListener('click', reset);
  window.addEventListener('keydown', (event) => {
    if (event.key === 'Escape') reset();
    if (event.target === search || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === 'i') invert.click();
    if (event.key !== '/') return;
    event.preventDefault();
    search.focus();
  });
  drawLegend(profile);
  redraw();
}

Profile.load().then(startPage);
