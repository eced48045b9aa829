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
