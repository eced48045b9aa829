// What a search means, and how its result is worded. The page and the SVG flame graph share this file.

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

/** @param {Search} search @param {string[]} shares  One, or for a diff the new and the old. @returns {string} */
function matchText({ isText, matches }, [share, old]) {
  if (!matches.includes(true)) return 'No name matches';
  return `${old ? `${old} of old, ${share} of new` : share} match${isText ? '' : ' the pattern'}`;
}
