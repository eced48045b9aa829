// Rows of boxes, for the flame graph and the timeline of calls.
import { chart, element } from './dom.js';

/** @typedef {{row: number, left: number, width: number}} Place  In parts of the full width. */

export const ROW_PIXELS = 20;
export const LEAST_NAMED_PIXELS = 24;
const CHARACTER_PIXELS = 6.6;

/** @template {Place} Item */
export class Sheet {
  /** @param {HTMLElement} holder @param {(item: Item) => string} classesOf
   * @param {(item: Item, box: HTMLElement, room: number) => void} fill  Names a box, which has room for that many characters. */
  constructor(holder, classesOf, fill) {
    this.holder = holder;
    this.classesOf = classesOf;
    this.fill = fill;
    /** @type {Item[]} */
    this.items = [];
    /** @type {Map<EventTarget | null, Item>} */
    this.itemOf = new Map();
  }

  /** Only a box with room for its name is an element. The many others share a few paths.
   * @param {Item[]} items @param {number} pixels @param {Item | undefined} cursor */
  draw(items, pixels, cursor = undefined) {
    this.items = items;
    this.itemOf.clear();
    const sheet = element('div', 'sheet');
    /** @type {Map<string, string>} */
    const outlines = new Map();
    let rows = 0;
    for (const item of items) {
      const { row, left, width } = item;
      const classes = this.classesOf(item);
      rows = Math.max(rows, row + 1);
      if (width * pixels >= LEAST_NAMED_PIXELS || item === cursor) {
        const box = sheet.appendChild(element('div', `box ${classes}${item === cursor ? ' cursor' : ''}`));
        box.style.cssText = `top:${row * ROW_PIXELS}px;left:${100 * left}%;width:${100 * width}%`;
        this.fill(item, box, (width * pixels - 6) / CHARACTER_PIXELS);
        this.itemOf.set(box, item);
        continue;
      }
      const start = Math.round(left * pixels);
      const end = Math.max(Math.round((left + width) * pixels) - 1, start + 1);
      outlines.set(classes, `${outlines.get(classes) ?? ''}M${start} ${row * ROW_PIXELS}H${end}v${ROW_PIXELS - 1}H${start}z`);
    }
    sheet.prepend(chart(pixels, rows * ROW_PIXELS, outlines));
    sheet.style.height = `${rows * ROW_PIXELS}px`;
    this.holder.replaceChildren(sheet);
  }

  /** @param {MouseEvent} event @returns {Item | undefined} */
  itemAt({ target, clientX, clientY }) {
    if (this.itemOf.has(target) || !this.items.length) return this.itemOf.get(target);
    const sheet = this.holder.children[0].getBoundingClientRect();
    const [x, y] = [(clientX - sheet.left) / sheet.width, Math.floor((clientY - sheet.top) / ROW_PIXELS)];
    return this.items.find(({ row, left, width }) => row === y && x >= left && x < left + Math.max(width, 1 / sheet.width));
  }
}
