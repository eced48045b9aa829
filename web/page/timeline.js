// A lane for each thread. Dragging, or the two fields, choose a range of time.
import { button, byId, chart, element, inputById, timeText } from './dom.js';
import { Profile } from './profile.js';

const LANE_UNITS = 100;
const TICKS = 5;

/** @param {Float64Array} costs @param {number} tallest @returns {SVGElement} */
function drawLane(costs, tallest) {
  const steps = [...costs].map((cost) => `V${cost ? Math.min(LANE_UNITS * (1 - cost / tallest), LANE_UNITS - 6).toFixed(0) : LANE_UNITS}h1`);
  return chart(costs.length, LANE_UNITS, new Map([['', `M0 ${LANE_UNITS}${steps.join('')}V${LANE_UNITS}Z`]]));
}

/** @param {number} ns @returns {string} */
function tickText(ns) {
  const [number, unit] = timeText(ns).split(' ');
  return ns ? `${Number(number)} ${unit}` : '0';
}

export class Timeline {
  /** @param {Profile} profile @param {import('./profile.js').Clock} clock @param {() => void} onChange */
  constructor(profile, clock, onChange) {
    this.profile = profile;
    this.clock = clock;
    this.onChange = onChange;
    this.choice = { from: 0, to: clock.steps, thread: -1 };
    this.names = clock.threads.map((name, thread) =>
      button('plain', name, () => this.choose({ thread: this.choice.thread === thread ? -1 : thread })));
    this.drawLanes();
    this.listenForDrags();
    for (const id of ['from', 'to']) inputById(id).addEventListener('change', () => this.readFields());
    this.mark();
  }

  drawLanes() {
    const { steps, stepNs, startNs } = this.clock;
    const lanes = this.names.map(() => new Float64Array(steps));
    const { events } = this.profile;
    events?.costs.forEach((cost, i) => (lanes[events.threads[i]][events.steps[i]] += cost));
    const tallest = Math.max(...lanes.map((lane) => Math.max(...lane)));
    byId('threads').append(...this.names);
    byId('lanes').append(...lanes.map((lane) => drawLane(lane, tallest)));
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
    let anchor = 0;
    lanes.addEventListener('pointerdown', (event) => {
      anchor = stepAt(event);
      lanes.setPointerCapture(event.pointerId);
    });
    /** @param {PointerEvent} event */
    const rangeTo = (event) => ({ from: Math.min(anchor, stepAt(event)), to: Math.max(anchor, stepAt(event)) });
    lanes.addEventListener('pointermove', (event) => {
      if (!lanes.hasPointerCapture(event.pointerId)) return;
      Object.assign(this.choice, rangeTo(event));
      this.mark();
    });
    lanes.addEventListener('pointerup', (event) => lanes.hasPointerCapture(event.pointerId) && this.choose(rangeTo(event)));
  }

  readFields() {
    const { startNs, stepNs, steps } = this.clock;
    const [from, to] = ['from', 'to'].map((id) =>
      Math.min(Math.max(Math.round((Number(inputById(id).value) * 1e6 - startNs) / stepNs), 0), steps));
    this.choose({ from, to });
  }

  /** An empty range means the whole run. @param {Partial<import('./profile.js').Choice>} change */
  choose(change) {
    const choice = Object.assign(this.choice, change);
    if (choice.from >= choice.to) [choice.from, choice.to] = [0, this.clock.steps];
    const isWhole = choice.thread < 0 && choice.to - choice.from === this.clock.steps;
    if (isWhole && this.profile.isWhole) {
      this.mark();
      return;
    }
    this.profile.choose(isWhole ? null : choice);
    this.mark();
    this.onChange();
  }

  mark() {
    const { from, to, thread } = this.choice;
    const { startNs, stepNs, steps } = this.clock;
    byId('before').style.width = `${(100 * from) / steps}%`;
    byId('after').style.width = `${100 - (100 * to) / steps}%`;
    for (const [id, step] of Object.entries({ from, to })) {
      Object.assign(inputById(id), { min: startNs / 1e6, step: stepNs / 1e6, value: (startNs + step * stepNs) / 1e6 });
    }
    this.names.forEach((name, other) => name.setAttribute('aria-pressed', String(other === thread)));
    byId('chosen').textContent = this.profile.isWhole ? '' : `${this.profile.amountText(this.profile.width)} chosen`;
  }
}
