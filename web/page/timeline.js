// A lane for each thread. Dragging, or the two fields, choose a range of time.
import { Address } from './address.js';
import { button, byId, chart, element, inputById } from './dom.js';
import { Profile } from './profile.js';
import { timeText } from './text.js';

const LANE_UNITS = 100;
const TICKS = 5;

/** @param {Float64Array} costs @param {number} tallest @returns {string} */
function laneOutline(costs, tallest) {
  const steps = [...costs].map((cost) => `V${cost ? Math.min(LANE_UNITS * (1 - cost / tallest), LANE_UNITS - 6).toFixed(0) : LANE_UNITS}h1`);
  return `M0 ${LANE_UNITS}${steps.join('')}V${LANE_UNITS}Z`;
}

/** One sample at the start of a wait may stand for several steps. Drawn there, it would leave gaps in a thread that
 * waited throughout, so what a step has no time for goes to the next ones.
 * @param {Float64Array} lane @param {Float64Array} running @param {number} samplesInStep */
function spreadWaits(lane, running, samplesInStep) {
  for (let step = 0, waiting = 0; step < lane.length; step++) {
    waiting += lane[step] - running[step];
    const drawn = Math.min(waiting, Math.max(samplesInStep - running[step], 0));
    lane[step] = running[step] + drawn;
    waiting -= drawn;
  }
}

/** @param {number} ns @returns {string} */
function tickText(ns) {
  const [number, unit] = timeText(ns).split(' ');
  return ns ? `${Number(number)} ${unit}` : '0';
}

export class Timeline {
  /** @param {Address} address @param {Profile} profile */
  constructor(address, profile) {
    this.address = address;
    this.profile = profile;
    this.clock = { startNs: 0, stepNs: 1, steps: 1, periodNs: 0, ownLanes: 0, threads: /** @type {string[]} */ ([]) };
    this.listenForDrags();
    for (const id of ['from', 'to']) inputById(id).addEventListener('change', () => this.readField(id));
  }

  /** @param {Profile} profile */
  show(profile) {
    const { clock } = profile.facts;
    byId('timeline').hidden = !clock;
    if (!clock) return;
    const isNew = clock !== this.clock;
    Object.assign(this, { profile, clock });
    if (isNew) this.drawLanes();
    const { from, to, thread } = profile.choice ?? { from: 0, to: clock.steps, thread: -1 };
    this.mark(from, to);
    for (const [id, step] of Object.entries({ from, to })) {
      Object.assign(inputById(id), { min: clock.startNs / 1e6, step: clock.stepNs / 1e6, value: this.msAt(step) });
    }
    [...byId('threads').children].forEach((name, other) => name.setAttribute('aria-pressed', String(other === thread)));
    byId('chosen').textContent = profile.choice ? `${profile.amountText(profile.width)} chosen` : '';
  }

  /** @param {number} step @returns {string} */
  msAt(step) {
    return String((this.clock.startNs + step * this.clock.stepNs) / 1e6);
  }

  drawLanes() {
    const { steps, stepNs, startNs, periodNs, ownLanes, threads } = this.clock;
    const [lanes, running] = [0, 0].map(() => threads.map(() => new Float64Array(steps)));
    const { eventGaps, eventLanes, eventSteps, eventCosts } = this.profile.columns;
    for (let i = 0, node = 0; i < eventGaps.length; i++) {
      node += eventGaps[i];
      lanes[eventLanes[i]][eventSteps[i]] += eventCosts[i];
      if (!this.profile.hasWaits || !this.profile.isWait(node)) running[eventLanes[i]][eventSteps[i]] += eventCosts[i];
    }
    for (let lane = 0; this.profile.hasWaits && periodNs && lane < ownLanes; lane++) spreadWaits(lanes[lane], running[lane], stepNs / periodNs);
    const tallest = Math.max(...lanes.map((lane) => Math.max(...lane)));
    byId('threads').replaceChildren(...threads.map((name) => {
      const choose = () => this.address.go({ thread: this.address.view.thread === name ? '' : name, calls: '' });
      return Object.assign(button('plain', name, choose), { title: name });
    }));
    byId('lanes').replaceChildren(byId('before'), byId('after'), ...lanes.map((lane, thread) => {
      const outlines = new Map(this.profile.hasWaits ? [['waiting', laneOutline(lane, tallest)]] : []);
      return chart(steps, LANE_UNITS, outlines.set('running', laneOutline(running[thread], tallest)));
    }));
    byId('lane-legend').hidden = !this.profile.hasWaits;
    byId('ticks').replaceChildren();
    const stride = [1, 2, 5, 10, 20, 50, 100].find((size) => size * TICKS * 2 > steps) ?? steps;
    for (let step = 0; step < steps - stride / 2; step += stride) {
      const tick = element('span', '', tickText(startNs + step * stepNs));
      tick.style.left = `${(100 * step) / steps}%`;
      byId('ticks').append(tick);
    }
  }

  listenForDrags() {
    const lanes = byId('lanes');
    /** @param {PointerEvent} event */
    const stepAt = (event) => {
      const { left, width } = lanes.getBoundingClientRect();
      return Math.round(Math.min(Math.max((event.clientX - left) / width, 0), 1) * this.clock.steps);
    };
    let anchor = -1;
    /** @param {PointerEvent} event @returns {[number, number]} */
    const rangeTo = (event) => [Math.min(anchor, stepAt(event)), Math.max(anchor, stepAt(event))];
    lanes.addEventListener('pointerdown', (event) => {
      if (event.button) return;
      anchor = stepAt(event);
      lanes.setPointerCapture(event.pointerId);
    });
    lanes.addEventListener('pointermove', (event) => anchor >= 0 && this.mark(...rangeTo(event)));
    lanes.addEventListener('pointerup', (event) => {
      if (anchor < 0) return;
      const [from, to] = rangeTo(event);
      anchor = -1;
      this.address.go(from < to ? { from: this.msAt(from), to: this.msAt(to), calls: '' } : { from: '', to: '', calls: '' });
    });
    // The browser takes over a swipe that scrolls.
    lanes.addEventListener('pointercancel', () => {
      anchor = -1;
      this.show(this.profile);
    });
  }

  /** A bound that passes the other one opens that end, so the two can be typed in any order. @param {string} id */
  readField(id) {
    const view = { ...this.address.view, [id]: inputById(id).value };
    const choice = this.profile.choiceOf(view);
    const opened = choice && choice.from >= choice.to ? { [id === 'from' ? 'to' : 'from']: '' } : {};
    this.address.go({ [id]: inputById(id).value, ...opened, calls: '' }, 'fields');
  }

  /** @param {number} from @param {number} to */
  mark(from, to) {
    byId('before').style.width = `${(100 * from) / this.clock.steps}%`;
    byId('after').style.width = `${100 - (100 * to) / this.clock.steps}%`;
  }
}
