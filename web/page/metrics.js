// The metrics that the page holds. Each is unpacked when it is first chosen.
import { Code } from './code.js';
import { byId } from './dom.js';
import { Profile } from './profile.js';

/** `side` is the side of the trees that gives the flame graph its widths.
 * @typedef {{key: string, title: string, block: HTMLElement, side: number, profile?: Profile}} Metric */

export class Metrics {
  constructor() {
    const blocks = [...document.querySelectorAll('script')].filter(({ dataset }) => dataset.metric);
    /** @type {Metric[]} */
    this.all = blocks.flatMap((block) => {
      const { metric = '', title = '' } = block.dataset;
      const metrics = [{ key: metric, title, block, side: 0 }];
      return 'diff' in block.dataset ? [...metrics, { key: 'old', title: 'Old costs', block, side: 1 }] : metrics;
    });
    this.first = this.all.find(({ key }) => key === byId('metric').dataset.first) ?? this.all[0];
    /** @type {Map<string, Promise<Code>>} */
    this.codes = new Map();
  }

  /** @param {string} key @returns {Metric} */
  find(key) {
    return this.all.find((metric) => metric.key === key) ?? this.first;
  }

  /** The block of its facts is followed by that of its numbers. @param {Metric} metric @returns {Promise<Profile>} */
  async load({ block }) {
    const { code: id = '' } = block.dataset;
    const code = this.codes.get(id) ?? unpackJson(byId(id)).then((facts) => new Code(facts));
    this.codes.set(id, code);
    const profile = new Profile(...(await Promise.all([code, unpackJson(block), unpackColumns(block.nextElementSibling ?? block)])));
    for (const other of this.all) if (other.block === block) other.profile = profile;
    return profile;
  }
}
