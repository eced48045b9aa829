// The framing of the file: its header, and chunks that are typed, sized, checksummed, compressed.
#pragma once

#include <stdbool.h>
#include <zstd.h>

#include "base/buffer.h"
#include "base/error.h"

// A file claims the oldest version that has all its chunks, so that more releases can read it.
enum { FORMAT_PLAIN = 1, FORMAT_PACKED, FORMAT_VERSION = FORMAT_PACKED };

#define TAG_STRINGS "STRS"
#define TAG_END "DONE"

enum { FILE_HEADER_SIZE = 12, TAG_SIZE = 4, CHUNK_MAX_SIZE = 64 << 20 };

void file_header_add(struct buffer *out, uint32_t version);
// Fails unless `fd` starts like a recording that this version can read.
struct error *file_header_check(int fd);

// How much time goes into compression.
enum effort { EFFORT_USUAL, EFFORT_LOW, EFFORT_LEAST, EFFORT_HIGH };

// `offset` is where the chunk will stand in the file; the checksum covers it.
void chunk_add(struct buffer *out, ZSTD_CCtx *compressor, uint64_t offset, const char *tag,
	       const struct buffer *payload, enum effort effort);

// Zero it first, and reuse it for the next chunk.
struct chunk {
	char tag[TAG_SIZE + 1];
	uint64_t next_offset;
	uint32_t payload_size;
	struct buffer stored, payload;
	ZSTD_DCtx *decompressor;
};

enum chunk_status { CHUNK_OK, CHUNK_FILE_ENDS, CHUNK_DAMAGED };

// Reads only the tag and the sizes, and verifies nothing.
enum chunk_status chunk_peek(int fd, uint64_t offset, struct chunk *chunk);
// Reads and verifies the chunk at `offset`.
enum chunk_status chunk_read(int fd, uint64_t offset, struct chunk *chunk);
// Fills `payload` from what chunk_read() stored.
bool chunk_decompress(struct chunk *chunk);
void chunk_release(struct chunk *chunk);
