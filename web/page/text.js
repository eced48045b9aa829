// Numbers and names, written as the command line writes them.

const grouped = new Intl.NumberFormat('en-US');

/** @param {number} count @returns {string} */
export function countText(count) {
  return grouped.format(count);
}

/** @param {number} count @param {string} thing @returns {string} */
export function countedText(count, thing) {
  return `${countText(count)} ${thing}${count === 1 ? '' : 's'}`;
}

/** @param {number} amount @param {number} step @param {string[]} units @returns {string} */
function scaledText(amount, step, units) {
  let unit = 0;
  for (; amount >= step - 0.005 && unit + 1 < units.length; unit++) amount /= step;
  return `${fixedText(amount, unit ? 2 : 0)} ${units[unit]}`;
}

/** @param {number} ns @returns {string} */
export function timeText(ns) {
  return scaledText(ns, 1000, ['ns', 'µs', 'ms', 's']);
}

/** @param {number} bytes @returns {string} */
export function bytesText(bytes) {
  return scaledText(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
}

/** @param {number} before @param {number} after @returns {string} */
export function growthText(before, after) {
  if (before === after) return '0%';
  if (!before || !after) return after ? 'new' : 'gone';
  const percent = (100 * Math.abs(after - before)) / before;
  const decimals = percent < 0.01 ? Math.ceil(-Math.log10(percent)) : percent < 1000 ? 2 : 0;
  return `${after > before ? '+' : '-'}${fixedText(percent, decimals)}%`;
}

/** Writes <…> and (…) for the groups that lie this deep. @param {string} name @param {number} leastDepth @returns {string} */
function elideGroups(name, leastDepth) {
  let [short, depth] = ['', 0];
  for (let i = 0; i < name.length; i++) {
    // A group after a space is a remark, and a Rust name may start with one.
    const opens = '<('.includes(name[i]) && (depth || (i && name[i - 1] !== ' '));
    if (depth && '>)'.includes(name[i])) depth--;
    if (depth < leastDepth) short += name[i];
    if (opens && ++depth === leastDepth && name[i + 1] !== ')') short += '…';
  }
  return depth ? name : short;
}

/** Inner template arguments and parameters go first, then all. @param {string} name @param {number} room @returns {string} */
function elided(name, room) {
  let short = name;
  for (let depth = 2; depth && short.length > room; depth--) short = elideGroups(name, depth);
  return short;
}

/** For a table. If eliding is not enough, the middle goes. @param {string} name @param {number} room @returns {string} */
export function shortName(name, room) {
  const short = elided(name, room);
  const head = Math.floor(room / 3);
  return short.length > room ? `${short.slice(0, head)}…${short.slice(head + 1 - room)}` : short;
}

/** For a box. If eliding is not enough, the outer scopes go. @param {string} name @param {number} room @returns {string} */
export function lastPart(name, room) {
  let short = elided(name, room);
  // The dot comes before the look-behind, which would otherwise read the name again at every character.
  for (let scope; short.length > room && (scope = /::(?=.)|\.(?<=^[A-Z_]\w*\.)(?=[A-Za-z_])/.exec(short)); ) {
    short = short.slice(scope.index + scope[0].length);
  }
  return short;
}

/** @param {string} path @returns {string} */
export function baseName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}
