// Shares, written as the command line writes them. The page and the SVG flame graph share this file.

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
