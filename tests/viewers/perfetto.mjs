// perfetto.mjs ENGINE-FOLDER FILE SQL...
// Loads a trace into Perfetto's trace processor, the WebAssembly build that its page runs, and prints
// the rows of each query as JSON. It fails if the processor dropped anything.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import vm from 'node:vm';

const [engine, file, ...queries] = process.argv.slice(2);

function varint(value) {
  const bytes = [];
  for (; value > 127; value = Math.floor(value / 128)) bytes.push((value % 128) + 128);
  return Buffer.from([...bytes, value]);
}

const numberField = (id, value) => Buffer.concat([varint(id * 8), varint(value)]);

function bytesField(id, ...parts) {
  const bytes = Buffer.concat(parts);
  return Buffer.concat([varint(id * 8 + 2), varint(bytes.length), bytes]);
}

function reader(bytes) {
  let at = 0;
  return {
    more: () => at < bytes.length,
    integer() {
      let value = 0n;
      for (let shift = 0n; ; shift += 7n) {
        const byte = bytes[at++];
        value |= BigInt(byte & 127) << shift;
        if (byte < 128) return value;
      }
    },
    take(size) {
      if (at + size > bytes.length) throw new Error('a message is cut short');
      return bytes.subarray(at, (at += size));
    },
  };
}

// From field numbers to lists of values.
function decode(bytes = Buffer.alloc(0)) {
  const fields = {};
  for (const input = reader(bytes); input.more(); ) {
    const key = Number(input.integer());
    const wire = key & 7;
    const size = wire === 2 ? Number(input.integer()) : wire === 1 ? 8 : 4;
    (fields[key >> 3] ??= []).push(wire === 0 ? input.integer() : input.take(size));
  }
  return fields;
}

// The engine expects to be a web worker.
Object.assign(globalThis, {
  self: globalThis,
  importScripts() {},
  location: { href: 'file:///engine' },
  XMLHttpRequest: class {
    open() {}
    send() {
      this.response = readFileSync(join(engine, 'trace_processor.wasm'));
    }
  },
});
console.warn = () => {};
vm.runInThisContext(readFileSync(join(engine, 'engine_bundle.js'), 'utf8'));
let replies = [];
let sequence = 0;
const port = { postMessage: (data) => replies.push(Buffer.from(data)), onmessage: null };
Reflect.apply(globalThis.onmessage, globalThis, [{ data: port }]);

const [APPEND, FINISH, QUERY] = [1, 2, 3];

function call(method, ...fields) {
  replies = [];
  const request = bytesField(1, numberField(1, sequence++), numberField(2, method), ...fields);
  port.onmessage({ data: new Uint8Array(request) });
  const messages = (decode(Buffer.concat(replies))[1] ?? []).map((message) => decode(message));
  for (const message of messages) if (message[5]) throw new Error(message[5][0]);
  return messages;
}

function query(sql) {
  const cells = [];
  let width = 1;
  for (const message of call(QUERY, bytesField(103, bytesField(1, Buffer.from(sql))))) {
    const result = decode(message[203][0]);
    if (result[2]?.[0].length) throw new Error(result[2][0]);
    width = result[1]?.length ?? width;
    for (const batch of (result[3] ?? []).map((bytes) => decode(bytes))) {
      const all = (id) => Buffer.concat(batch[id] ?? []);
      const [integers, reals, texts] = [reader(all(2)), reader(all(3)), all(5).toString().split('\0').values()];
      const readCell = {
        2: () => Number(BigInt.asIntN(64, integers.integer())),
        3: () => reals.take(8).readDoubleLE(),
        4: () => texts.next().value,
      };
      for (const type of all(1)) cells.push(readCell[type]?.() ?? null);
    }
  }
  return Array.from({ length: cells.length / width }, (_, row) => cells.slice(row * width, (row + 1) * width));
}

await new Promise((started) => setTimeout(started));
const trace = readFileSync(file);
decode(trace); // The engine would say nothing of a last packet that is cut short.
for (let at = 0; at < trace.length; at += 1 << 22) {
  const error = decode(call(APPEND, bytesField(101, trace.subarray(at, at + (1 << 22))))[0][201]?.[0])[2];
  if (error) throw new Error(error[0]);
}
call(FINISH);
// Most mistakes do not fail the load: the packet is dropped, and a counter goes up.
const dropped = query(`select name, value from stats where value > 0 and
  (severity in ('error', 'data_loss') or name = 'tokenizer_skipped_packets')`);
if (dropped.length) throw new Error(JSON.stringify(dropped));
console.log(JSON.stringify(queries.map(query)));
