// What a search means, and how its share is written. The page and the SVG flame graph share this file.

/** @typedef {{pattern: RegExp, isText: boolean, matches: boolean[]}} Search */

/** @param {string} source @returns {RegExp | null} */
function usefulPattern(source) {
  try {
    const pattern = new RegExp(source, 'i');
    return pattern.test('') ? null : pattern;
  } catch {
    return null;
  }
}

/** Names such as `get?` and `f [private]` look like regular expressions, so a search is for its text. It is a pattern
 * between slashes, or if no name has the text and it holds a sign that is rare in names.
 * @param {string[]} names @param {string} text @returns {Search} */
function searchNames(names, text) {
  /** @param {RegExp} pattern @param {boolean} isText */
  const run = (pattern, isText) => ({ pattern, isText, matches: names.map((name) => pattern.test(name)) });
  const asText = run(new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i'), true);
  const source = /^\/(.+)\/$/.exec(text)?.[1] ?? (!asText.matches.includes(true) && /[|^$\\]|\.[*+]/.test(text) ? text : '');
  const pattern = usefulPattern(source);
  return pattern ? run(pattern, false) : asText;
}

/** Rounds as C's printf does, where an exact half goes to the even digit. @param {number} value @param {number} digits @returns {string} */
function fixedText(value, digits) {
  const exact = value.toFixed(digits + 30);
  return /[02468]\.?50{29}$/.test(exact) ? exact.slice(0, digits ? -30 : -31) : value.toFixed(digits);
}

/** Never rounded to 0% or 100% unless it is exactly that; a bound is rounded up.
 * @param {number} part @param {number} whole @param {boolean} isBound @returns {string} */
function percentText(part, whole, isBound = false) {
  const percent = whole ? (100 * part) / whole : 0;
  if (isBound) return percent > 99.9 ? '≤100%' : `≤${(Math.ceil((1000 * part) / (whole || 1)) / 10).toFixed(1)}%`;
  if (part && percent < 0.05) return '<0.1%';
  return `${fixedText(Math.min(percent, part < whole ? 99.9 : 100), 1)}%`;
}

/** @param {Search} search @param {string[]} shares  One, or for a diff the new and the old. @returns {string} */
function matchText({ isText, matches }, [share, old]) {
  if (!matches.includes(true)) return 'No name matches';
  return `${old ? `${old} of old, ${share} of new` : share} match${isText ? '' : ' the pattern'}`;
}
