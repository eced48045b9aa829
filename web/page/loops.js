// Links the table of a roofline's loops to its chart, and both to the loop's function.
import { Address } from './address.js';
import { Profile } from './profile.js';

export class Loops {
  /** @param {Address} address @param {Profile} profile */
  constructor(address, profile) {
    this.address = address;
    this.parts = [...document.querySelectorAll('[data-loop]')];
    for (const part of this.parts) part.addEventListener('click', () => this.choose(profile, part));
  }

  /** @param {Profile} profile @param {Element} part */
  choose({ code }, part) {
    const loop = part.getAttribute('data-loop') ?? '';
    const row = this.parts.find((other) => other.matches('tr') && other.getAttribute('data-loop') === loop);
    const label = code.labelNamed(row?.querySelector('button')?.title ?? '', row?.getAttribute('data-file'), row?.getAttribute('data-module'));
    this.address.go({ loop: loop === this.address.view.loop ? '' : loop, ...(label > 0 ? { function: code.keyOf(label) } : {}) });
    if (part === row) return;
    row?.closest('details')?.setAttribute('open', '');
    row?.scrollIntoView({ block: 'nearest' });
  }

  show() {
    const { loop } = this.address.view;
    for (const part of this.parts) {
      part.classList.toggle('chosen', part.getAttribute('data-loop') === loop);
      part.classList.toggle('faded', part instanceof SVGElement && loop !== '' && part.getAttribute('data-loop') !== loop);
    }
  }
}
