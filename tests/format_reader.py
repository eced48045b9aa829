"""Reads the rows of a recording from docs/format.md alone."""

import itertools
import struct

import zstandard

HEADER_SIZE, CHUNK_HEADER = 12, struct.Struct("<Q4sII")


def varint(data):
    value = 0
    for shift, byte in zip(itertools.count(0, 7), data):
        value |= (byte & 127) << shift
        if byte < 128:
            return value


def chunk_rows(payload):
    data = iter(payload)
    row_count, column_count = varint(data), varint(data)
    columns = {}
    for _ in range(column_count):
        name, encoding = bytes(itertools.takewhile(bool, data)).decode(), varint(data)
        values = [varint(data) for _ in range(row_count)]
        if encoding == 1:
            values = [total % 2**64 for total in itertools.accumulate(value >> 1 ^ -(value & 1) for value in values)]
        elif encoding == 2:
            values = [value and first - value for first, value in zip(next(iter(columns.values())), values)]
        columns[name] = values
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


def read_chunks(path, tag):
    data, offset = path.read_bytes(), HEADER_SIZE
    while offset < len(data):
        _, found, stored, size = CHUNK_HEADER.unpack_from(data, offset)
        offset += CHUNK_HEADER.size + stored
        if found == tag.encode():
            yield zstandard.decompress(data[offset - stored:offset], max_output_size=size)


def read_rows(path, tag):
    return [row for payload in read_chunks(path, tag) for row in chunk_rows(payload)]


def read_strings(path):
    texts, data = [""], iter(b"".join(read_chunks(path, "STRS")))
    while (size := varint(data)) is not None:
        texts.append(bytes(itertools.islice(data, size)).decode(errors="surrogateescape"))
    return texts


def signed(code):
    return code >> 1 ^ -(code & 1)


def read_packed_stacks(path):
    """The rows of STAK that TREE stands for."""
    rows, data = [{"parent": 0}] * 8, iter(b"".join(read_chunks(path, "TREE")))
    while (start := varint(data)) is not None:
        parent = len(rows) - 1
        for _ in range(start // 2):
            parent = rows[parent]["parent"] if parent >= 8 else parent
        parent += signed(varint(data)) if start % 2 else 0
        while code := varint(data):
            rows.append({"id": len(rows), "parent": parent, "location": code - 1})
            parent = len(rows) - 1
    return rows[8:]


class PackedHeap:
    def __init__(self):
        self.sites, self.blocks = [{"stack": 0, "followers": [0] * 8}], []
        self.time_ns = self.thread = self.site = self.address = self.index = 0

    def allocate(self, code, codes, far_sites, addresses):
        choice, followers = code // 2, self.sites[self.site]["followers"]
        if choice == 9:
            self.site = len(self.sites)
            self.sites.append({"stack": self.sites[-1]["stack"] + signed(varint(codes)), "size": 0, "followers": [0] * 8})
        else:
            self.site = followers[choice] if choice < 8 else self.site + signed(varint(far_sites))
        del followers[min(choice, 7)]
        followers.insert(0, self.site)
        site = self.sites[self.site]
        if code % 2:
            site["size"] = varint(codes)
        step = varint(addresses)
        self.address += signed(step or 0)
        self.blocks.append({"time_ns": self.time_ns, "thread": self.thread, "stack": site["stack"], "size": site["size"],
                            "address": 0 if step is None else self.address})
        return self.blocks[-1], 0

    def end(self, code, distances):
        if code == 21:
            return self.blocks.pop(), 3
        event, distance = (1, (code - 32) // 2) if code >= 32 else ((code - 20) // 2, varint(distances))
        self.index = self.index + signed(distance) if code % 2 else len(self.blocks) - 1 - distance
        return self.blocks.pop(self.index), event

    def rows(self, payload):
        data = iter(payload)
        times, codes, far_sites, distances, addresses = (iter(bytes(itertools.islice(data, varint(data)))) for _ in range(5))
        while (step := varint(times)) is not None:
            self.time_ns += step
            for _ in range(varint(times)):
                if (code := next(codes)) == 20:
                    self.thread, code = varint(codes), next(codes)
                if code == 128:
                    names = "thread", "stack", "address", "size", "event", "age_ns"
                    yield {"time_ns": self.time_ns, **{name: varint(codes) for name in names}}
                    continue
                block, event = self.allocate(code, codes, far_sites, addresses) if code < 20 else self.end(code, distances)
                yield {**block, "time_ns": self.time_ns, "event": event, "age_ns": self.time_ns - block["time_ns"]}


def read_packed_heap(path):
    """The rows of ALOC that HEAP stands for."""
    heap = PackedHeap()
    return [row for payload in read_chunks(path, "HEAP") for row in heap.rows(payload)]
