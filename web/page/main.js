// Brings the page to life. Every control changes the address, and every part shows what the address says.
import { Address } from './address.js';
import { Calls } from './calls.js';
import { Detail } from './detail.js';
import { byId, inputById } from './dom.js';
import { Flames } from './flames.js';
import { FunctionTable } from './functions.js';
import { Loops } from './loops.js';
import { Metrics } from './metrics.js';
import { Profile } from './profile.js';
import { Tables } from './tables.js';
import { Timeline } from './timeline.js';

/** @type {('invert' | 'hideInline' | 'hideLibrary' | 'showWrappers')[]} */
const SWITCHES = ['invert', 'hideInline', 'hideLibrary', 'showWrappers'];

class Page {
  /** @param {Metrics} metrics @param {Profile} profile */
  constructor(metrics, profile) {
    const address = (this.address = new Address(() => this.show()));
    this.metrics = metrics;
    this.timeline = new Timeline(address, profile);
    this.calls = new Calls(address, profile);
    this.flames = new Flames(address, profile);
    this.table = new FunctionTable(address, profile);
    this.detail = new Detail(address, profile);
    this.tables = new Tables(address);
    this.loops = new Loops(address, profile);
    this.metricButtons = [...document.querySelectorAll('button')].filter(({ dataset }) => dataset.shows);
    /** @type {{text: string, profile: Profile, version: string, search: Search | null}} */
    this.searched = { text: '', profile, version: '', search: null };
    this.listen();
  }

  listen() {
    const { address, metrics } = this;
    const [search, menu] = [inputById('search'), inputById('metric')];
    const chooseMetric = (key = '') => address.go({ metric: key === metrics.first.key ? '' : key });
    menu.append(...metrics.all.map(({ title, key }) => new Option(title, key)));
    menu.hidden = metrics.all.length < 2;
    menu.addEventListener('change', () => chooseMetric(menu.value));
    for (const one of this.metricButtons) one.closest('tr')?.addEventListener('click', () => chooseMetric(one.dataset.shows));
    search.addEventListener('input', () => address.go({ search: search.value, function: '' }, 'search'));
    for (const id of SWITCHES) {
      inputById(id).addEventListener('change', () => address.go({ [id]: inputById(id).checked ? '1' : '', ...(id === 'invert' ? { zoom: '' } : {}) }));
    }
    byId('reset').addEventListener('click', () => address.reset());
    window.addEventListener('keydown', (event) => {
      if (event.key === 'Escape') address.reset();
      if (event.target === search || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === 'i' && event.target !== menu) inputById('invert').click();
      if (event.key !== '/') return;
      event.preventDefault();
      search.focus();
    });
    let width = window.innerWidth;
    window.addEventListener('resize', () => {
      if (width === window.innerWidth) return;
      width = window.innerWidth;
      this.calls.version = this.table.version = '';
      this.flames.draw();
      this.show();
    });
  }

  /** It gives the same object for the same search, by which the parts see that nothing changed.
   * @param {Profile} profile @returns {Search | null} */
  runSearch(profile) {
    const { search: text } = this.address.view;
    const { searched } = this;
    if (text === searched.text && profile === searched.profile && profile.version === searched.version) return searched.search;
    const search = text ? searchNames(profile.code.names, text) : null;
    this.searched = { text, profile, version: profile.version, search };
    byId('matched').textContent = search ? profile.matchedText(search) : '';
    return search;
  }

  /** @param {import('./metrics.js').Metric} metric @param {Profile} profile */
  showControls({ key, side }, profile) {
    const { view } = this.address;
    if (inputById('search').value !== view.search) inputById('search').value = view.search;
    inputById('metric').value = key;
    for (const one of this.metricButtons) one.closest('tr')?.classList.toggle('chosen', one.dataset.shows === key.split('-')[0]);
    const offered = { invert: profile.facts.hasStacks, hideInline: profile.hasInline, hideLibrary: profile.hasLibrary, showWrappers: profile.hasWrappers };
    for (const id of SWITCHES) {
      inputById(id).checked = Boolean(view[id]);
      inputById(id).closest('label')?.toggleAttribute('hidden', !offered[id]);
    }
    const widths = side ? 'Widths are the old costs; choose the new ones to see code that was added. ' : 'Widths are the new costs; choose the old ones to see code that is gone. ';
    const waits = profile.hasWaits ? 'The line in a box is the part of it spent waiting. ' : '';
    byId('graph-hint').textContent = `Click to zoom. ${profile.isDiff ? widths : ''}${waits}${profile.facts.hint}`;
  }

  show() {
    const metric = this.metrics.find(this.address.view.metric);
    const { profile } = metric;
    document.body.setAttribute('aria-busy', String(!profile));
    if (!profile) {
      this.metrics.load(metric).then(() => this.show());
      return;
    }
    profile.choose(this.address.view);
    const search = this.runSearch(profile);
    this.showControls(metric, profile);
    this.timeline.show(profile);
    this.calls.show(profile, search);
    this.flames.show(profile, search, metric.side);
    this.table.show(profile, search);
    this.detail.show(profile, this.table.chosen);
    this.tables.show(profile);
    this.loops.show();
  }
}

const pageMetrics = new Metrics();
pageMetrics.load(pageMetrics.find(Address.read().metric)).then((profile) => {
  document.body.classList.add('live');
  document.body.classList.toggle('diff', profile.isDiff);
  new Page(pageMetrics, profile).show();
});
