// The functions and lines that src/export/html/html_code.c packs. Several metrics may share them.
import { baseName } from './text.js';

/** The first arrays are by label. `inherits` is the category of a callee, by its caller's and its own.
 * @typedef {{names: string[], modules: string[], files: string[], firstLines: number[], categories: number[],
 *   isLibrary: number[], isWrapper: number[], plainNames: string[], categoryNames: string[], inherits: number[][],
 *   lineFunctions: number[], lineFiles: number[], lineNumbers: number[], lineTexts: (string | null)[] | null,
 *   paths: string[], sourceProblems: string[]}} CodeFacts */

export class Code {
  /** @param {CodeFacts} facts */
  constructor(facts) {
    this.facts = facts;
    this.names = facts.names;
    /** The label of cost whose every frame is hidden. */
    this.hidden = facts.names.push('[hidden]') - 1;
    this.waiting = facts.categoryNames.length - 1;
    /** @type {string[]} */
    this.keys = [];
    /** @type {Map<string, number>} */
    this.labelsByKey = new Map();
    /** How many earlier functions have the same name. */
    this.namesakes = new Int32Array(this.names.length);
    /** @type {Map<string, number>} */
    const seen = new Map();
    this.names.forEach((name, label) => seen.set(name, (this.namesakes[label] = seen.get(name) ?? 0) + 1));
  }

  /** What stands for a function in the address. It is a hash, so that it outlasts a new export.
   * @param {number} label @returns {string} */
  keyOf(label) {
    if (this.keys[label]) return this.keys[label];
    const text = `${this.names[label]}\n${this.facts.modules[label] ?? ''}\n${this.namesakes[label]}`;
    let [low, high] = [0x811c9dc5, 0];
    for (let i = 0; i < text.length; i++) {
      low = Math.imul(low ^ text.charCodeAt(i), 0x01000193);
      high = (Math.imul(high, 31) + (low >>> 16)) | 0;
    }
    this.keys[label] = ((low >>> 0) * 512 + (high & 511)).toString(36);
    this.labelsByKey.set(this.keys[label], label);
    return this.keys[label];
  }

  /** -1 if there is none. @param {string} key @returns {number} */
  labelOf(key) {
    return this.labelsByKey.get(key) ?? this.names.findIndex((_, label) => this.keyOf(label) === key);
  }

  /** Of several functions with this name, the one whose file and module fit best; -1 if there is none.
   * @param {string} name @param {string | null | undefined} file  Without its folder. @param {string | null | undefined} module @returns {number} */
  labelNamed(name, file, module) {
    const { files, modules } = this.facts;
    const fit = (/** @type {number} */ label) => Number(baseName(files[label] ?? '') === file) + Number(modules[label] === module);
    return [...this.names.keys()].filter((label) => this.names[label] === name).sort((a, b) => fit(b) - fit(a))[0] ?? -1;
  }

  /** @param {number} label @returns {string} */
  placeOf(label) {
    const { files, firstLines, modules } = this.facts;
    return [firstLines[label] ? `${files[label]}:${firstLines[label]}` : files[label], modules[label]].filter(Boolean).join(' · ');
  }

  /** Its module, if the line is not known. @param {number} line @returns {string} */
  linePlace(line) {
    const { paths, lineFiles, lineNumbers, lineFunctions, modules } = this.facts;
    return lineNumbers[line] ? `${baseName(paths[lineFiles[line]])}:${lineNumbers[line]}` : modules[lineFunctions[line]];
  }

  /** Its text, or why the page lacks it. @param {number} line @returns {string} */
  lineSource(line) {
    const { lineTexts, lineFiles, sourceProblems } = this.facts;
    return lineTexts?.[line] ?? sourceProblems[lineFiles[line]] ?? '';
  }
}
