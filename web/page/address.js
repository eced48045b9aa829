// The view, which lives in the address: a reload and a link keep it, and Back undoes a step.

const START = {
  metric: '', from: '', to: '', thread: '', search: '', invert: '', hideInline: '', hideLibrary: '', showWrappers: '',
  sort: '', function: '', loop: '', calls: '', zoom: '',
};

/** An empty text is the default. @typedef {typeof START} View */

export class Address {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.view = Address.read();
    this.gesture = '';
    window.addEventListener('hashchange', () => {
      this.view = Address.read();
      this.gesture = '';
      onChange();
    });
  }

  /** @returns {View} */
  static read() {
    const fields = new URLSearchParams(location.hash.slice(1));
    return /** @type {View} */ (Object.fromEntries(Object.keys(START).map((key) => [key, fields.get(key) ?? ''])));
  }

  /** @param {View} view @returns {string} */
  static write(view) {
    return String(new URLSearchParams(Object.entries(view).filter(([, value]) => value)));
  }

  /** Changes in a row with the same gesture, such as the letters of one search, are one step for Back.
   * @param {Partial<View>} change @param {string} gesture */
  go(change, gesture = '') {
    const before = Address.write(this.view);
    this.view = { ...this.view, ...change };
    const after = Address.write(this.view);
    if (after !== before) {
      try {
        history[gesture && gesture === this.gesture ? 'replaceState' : 'pushState'](null, '', `#${after}`);
      } catch {
        // A browser refuses this in a sandboxed frame, or many times a second. The page works without it.
      }
      this.gesture = gesture;
    }
    this.onChange();
  }

  reset() {
    this.go(START);
  }
}
