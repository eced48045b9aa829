// The calls of a trace along time, with callees below their callers. It follows the timeline's range and thread.
import { Address } from './address.js';
import { byId, element } from './dom.js';
import { Profile } from './profile.js';
import { Sheet } from './sheet.js';
import { countText, countedText, lastPart, timeText } from './text.js';

/** One call, a run of calls that are too short to be told apart, or with a label of -1 the name of a thread.
 * @typedef {import('./sheet.js').Place & {label: number, thread: number, start: number, end: number, count: number, isMixed?: boolean}} Span */

const MAX_CALL_ROWS = 300;
const LEAST_CALL_PIXELS = 3;
const GROUP_ZOOM = 10;

export class Calls {
  /** @param {Address} address @param {Profile} profile */
  constructor(address, profile) {
    this.address = address;
    this.profile = profile;
    /** @type {Search | null} */
    this.search = null;
    this.version = '';
    this.range = [0, 1];
    const holder = byId('call-rows');
    /** @type {Sheet<Span>} */
    this.sheet = new Sheet(holder, (span) => this.classesOf(span), (span, box, room) => {
      box.textContent = span.isMixed && room < 10 ? '⋯' : lastPart(this.nameOf(span), room);
      box.title = this.nameOf(span);
    });
    holder.addEventListener('click', (event) => this.enter(this.sheet.itemAt(event), event));
    holder.addEventListener('mousemove', (event) => this.describe(this.sheet.itemAt(event)));
    byId('calls-out').addEventListener('click', () => {
      const [[from, to], [first, last]] = [this.range, this.wholeRange()];
      const wider = [Math.max(from - 2 * (to - from), first), Math.min(to + 2 * (to - from), last)];
      address.go({ calls: wider[0] === first && wider[1] === last ? '' : wider.join('-') });
    });
  }

  /** @param {Profile} profile @param {Search | null} search */
  show(profile, search) {
    byId('calls').hidden = !profile.facts.calls;
    const version = [profile.version, this.address.view.calls].join();
    if (!profile.facts.calls || (version === this.version && search === this.search && profile === this.profile)) return;
    Object.assign(this, { profile, search, version });
    this.draw();
  }

  /** @returns {number[]} */
  wholeRange() {
    const { startNs, stepNs, steps } = this.profile.facts.clock ?? { startNs: 0, stepNs: 1, steps: 1 };
    const { from, to } = this.profile.choice ?? { from: 0, to: steps };
    return [startNs + from * stepNs, startNs + to * stepNs];
  }

  /** The calls are packed by thread and then by start. @param {number} pixels @returns {{spans: Span[], tooDeep: number}} */
  place(pixels) {
    const { callThreads, callDepths, callLabels, callGaps, callLengths } = this.profile.columns;
    const [[from, to], lane] = [this.range, this.profile.choice?.thread ?? -1];
    const least = (LEAST_CALL_PIXELS * (to - from)) / pixels;
    /** @type {Span[]} */
    const spans = [];
    /** By depth: the last span, if further short calls may join it. @type {(Span | null)[]} */
    let open = [];
    let [start, top, rows, tooDeep, shownThread, covering] = [0, 0, 0, 0, -1, 0];
    for (let i = 0; i < callThreads.length; i++) {
      const thread = callThreads[i];
      start = (thread === callThreads[i - 1] ? start : 0) + callGaps[i];
      const end = start + callLengths[i];
      if (end < from || start >= to || (lane >= 0 && this.profile.facts.calls?.lanes[thread] !== lane)) continue;
      if (thread !== shownThread && rows < MAX_CALL_ROWS) {
        spans.push({ row: rows, left: 0, width: 1, label: -1, thread, start: from, end: to, count: 0 });
        [shownThread, top, open, covering] = [thread, ++rows, [], 0];
      }
      // Callers that fill the whole range share their rows beyond the first few, so that a zoom can go ever deeper.
      if (start <= from && end >= to && callDepths[i] > MAX_CALL_ROWS / 10 && thread === shownThread) {
        [covering, tooDeep] = [covering + 1, tooDeep + 1];
        continue;
      }
      const row = top + Math.max(callDepths[i] - covering, 0);
      const [last, isShort] = [open[row], end - start < least];
      if (thread !== shownThread || row >= MAX_CALL_ROWS) {
        tooDeep++;
      } else if (isShort && last && start - last.end < least) {
        Object.assign(last, { end, count: last.count + 1, isMixed: last.isMixed || last.label !== callLabels[i] });
      } else {
        spans.push({ row, left: 0, width: 0, label: callLabels[i], thread, start, end, count: 1 });
        open[row] = isShort ? spans[spans.length - 1] : null;
        rows = Math.max(rows, row + 1);
      }
    }
    for (const span of spans) {
      span.left = (Math.max(span.start, from) - from) / (to - from);
      span.width = (Math.min(span.end, to) - from) / (to - from) - span.left;
    }
    return { spans, tooDeep };
  }

  draw() {
    const { calls } = this.profile.facts;
    if (!calls) return;
    const [from, to] = this.address.view.calls.split('-').map(Number);
    this.range = from < to && Number.isFinite(to) ? [from, to] : this.wholeRange();
    const pixels = this.sheet.holder.clientWidth || 1000;
    const { spans, tooDeep } = this.place(pixels);
    this.sheet.draw(spans, pixels);
    // In a deep zoom, times from the start of the run would all read the same.
    const [start, end] = this.range;
    const ticks = [timeText(start), `+${timeText((end - start) / 2)}`, `+${timeText(end - start)}`];
    byId('call-axis').replaceChildren(...ticks.map((text) => element('span', '', text)));
    byId('call-axis').style.width = `${pixels}px`;
    byId('calls-out').hidden = !this.address.view.calls;
    byId('calls-left-out').textContent = [
      tooDeep ? `No room here for ${countedText(tooDeep, 'call')}: zoom, or choose a thread.` : '',
      calls.leftOut ? `This timeline lacks ${countedText(calls.leftOut, 'call')} shorter than ${timeText(calls.leastNs)}, with ${timeText(calls.leftOutNs)} in all, which the other views count. To have them, export a part with --from and --to.` : '',
    ].join(' ');
    this.describe(undefined);
  }

  /** @param {Span} span @returns {string} */
  nameOf({ label, thread, count, isMixed }) {
    if (label < 0) return this.profile.facts.calls?.threads[thread] ?? '';
    return isMixed ? countedText(count, 'short call') : `${this.profile.code.names[label]}${count > 1 ? ` ×${countText(count)}` : ''}`;
  }

  /** @param {Span} span @returns {string} */
  classesOf({ label, count }) {
    if (label < 0) return 'thread';
    if (count > 1) return 'group';
    return `c${this.profile.code.facts.categories[label]}${this.search ? (this.search.matches[label] ? ' match' : ' faded') : ''}`;
  }

  /** @param {Span | undefined} span */
  describe(span) {
    const [start, end] = span?.count ? [span.start, span.end] : this.range;
    byId('call-time').textContent = `${timeText(end - start)}, from ${timeText(start)}`;
    byId('call-name').textContent = span?.count ? this.nameOf(span) : '';
  }

  /** A call then fills most of the width. A long run of short calls opens around the pointer.
   * @param {Span | undefined} span @param {MouseEvent} event */
  enter(span, { clientX }) {
    if (!span?.count) return;
    const [from, to] = this.range;
    const { left, width } = this.sheet.holder.children[0].getBoundingClientRect();
    const isLongRun = span.count > 1 && span.width > 1 / GROUP_ZOOM;
    const middle = isLongRun ? from + ((clientX - left) / width) * (to - from) : (span.start + span.end) / 2;
    const reach = 1 + 0.55 * (isLongRun ? (to - from) / GROUP_ZOOM : span.end - span.start);
    const [first, last] = this.wholeRange();
    const calls = `${Math.max(Math.floor(middle - reach), first)}-${Math.min(Math.ceil(middle + reach), last)}`;
    this.address.go({ calls, ...(span.count > 1 ? {} : { function: this.profile.code.keyOf(span.label) }) });
  }
}
