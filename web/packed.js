// Reads the blocks that src/export/packed.c writes. The page and the SVG flame graph share this file.

/** @param {Element} block @returns {Promise<Uint8Array>} */
async function unpack(block) {
  const text = atob(block.textContent ?? '');
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const inflater = new DecompressionStream('deflate');
  const writer = inflater.writable.getWriter();
  writer.write(bytes);
  writer.close();
  return new Uint8Array(await new Response(inflater.readable).arrayBuffer());
}

/** @param {Element} block @returns {Promise<any>} */
async function unpackJson(block) {
  return new Response(new TextDecoder().decode(await unpack(block))).json();
}

/** Fills `values`, and returns where their varints end. @param {Uint8Array} bytes @param {number} at @param {Float64Array} values @returns {number} */
function readVarints(bytes, at, values) {
  for (let i = 0; i < values.length; i++) {
    let byte = bytes[at++];
    let value = byte & 127;
    for (let scale = 128; byte >= 128; scale *= 128) {
      byte = bytes[at++];
      value += (byte & 127) * scale;
    }
    values[i] = value;
  }
  return at;
}

/** A column is its name, a zero byte, and then its length and its values as varints.
 * @param {Element} block @returns {Promise<Record<string, Float64Array>>} */
async function unpackColumns(block) {
  const bytes = await unpack(block);
  /** @type {Record<string, Float64Array>} */
  const columns = {};
  const length = new Float64Array(1);
  for (let at = 0; at < bytes.length; ) {
    const name = new TextDecoder().decode(bytes.subarray(at, bytes.indexOf(0, at)));
    at = readVarints(bytes, at + name.length + 1, length);
    at = readVarints(bytes, at, (columns[name] = new Float64Array(length[0])));
  }
  return columns;
}

/** A tree is packed in depth-first order. A node's rise is how many levels its parent lies above the node before it.
 * @param {Float64Array} rises @returns {Int32Array} */
function parentsOf(rises) {
  const parents = new Int32Array(rises.length);
  for (let node = 1; node < rises.length; node++) {
    let parent = node - 1;
    for (let rise = rises[node]; rise; rise--) parent = parents[parent];
    parents[node] = parent;
  }
  return parents;
}
