"""Writes recordings from docs/format.md alone, so that tests know every number in them."""

import struct

import xxhash
import zstandard

MAGIC = b"\x89SEAR\r\n\x1a"
COMPLETE, INFERRED, CUT = 0, 1, 2


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def columns(rows):
    payload = varint(len(rows)) + varint(len(rows[0]))
    for name in rows[0]:
        payload += name.encode() + b"\0\0" + b"".join(varint(row[name]) for row in rows)
    return payload


def framed(chunks, version=1):
    data = MAGIC + struct.pack("<I", version)
    for tag, payload in chunks:
        stored = zstandard.compress(payload)
        rest = tag.encode() + struct.pack("<II", len(stored), len(payload)) + stored
        data += struct.pack("<Q", xxhash.xxh3_64_intdigest(rest, seed=len(data))) + rest
    return data


class Recording:
    def __init__(self, **facts):
        self.strings = {"": 0}
        self.tables = {tag: [] for tag in ["FACT", "PROC", "THRD", "MODS", "LOCS", "STAK", "FUNC", "FRAM", "NAME"]}
        self.samples = []
        for key, value in {"kind": "sample", "metric": "samples", "argument": "program", **facts}.items():
            self.add("FACT", key=key, value=str(value))

    def add(self, tag, **fields):
        row = {name: self.strings.setdefault(value, len(self.strings)) if isinstance(value, str) else value
               for name, value in fields.items()}
        row_id = len(self.tables[tag]) + (8 if tag == "STAK" else 1)
        self.tables[tag].append({"id": row_id, **row})
        return row_id

    def thread(self, tid, name, pid, process_name):
        return self.add("THRD", tid=tid, name=name, process=self.add("PROC", pid=pid, name=process_name))

    def function(self, module, name, file="", line=0, symbol=None):
        return self.add("FUNC", module=module, name=name, symbol=symbol or name, file=file, line=line)

    def location(self, *chain):
        """Takes (function, line) pairs, the innermost inlined one last."""
        frame = 0
        for function, line in chain:
            row = self.tables["FUNC"][function - 1]
            frame = self.add("FRAM", function=function, file=row["file"], line=line, inlined_into=frame)
        self.add("NAME", frame=frame)
        return self.add("LOCS", module=row["module"], address=frame)

    def sample(self, locations, weight=1, thread=0, ms=0, end=COMPLETE):
        for location in locations:
            end = self.add("STAK", parent=end, location=location)
        self.samples.append({"time_ns": ms * 10**6, "thread": thread, "stack": end, "samples": weight})

    def chunks(self):
        texts = [text.encode(errors="surrogateescape") for text in self.strings if text]
        tables = [(tag, columns(rows)) for tag, rows in {**self.tables, "SMPL": self.samples}.items() if rows]
        return [("STRS", b"".join(varint(len(text)) + text for text in texts)), *tables, ("DONE", b"")]

    def save(self, sear, name="made.sear"):
        (sear.folder / name).write_bytes(framed(self.chunks()))
        (sear.folder / name).chmod(0o666)
