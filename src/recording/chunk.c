#include "recording/chunk.h"

#include <errno.h>
#include <xxhash.h>

static const char magic[8] = { '\x89', 'S', 'E', 'A', 'R', '\r', '\n', '\x1a' };

static const int levels[] = { [EFFORT_LOW] = 1, [EFFORT_USUAL] = 3, [EFFORT_HIGH] = 5 };

struct chunk_header {
	uint64_t checksum; // of all that follows it in the chunk
	char tag[TAG_SIZE];
	uint32_t stored_size, payload_size;
} __attribute__((packed));

void file_header_add(struct buffer *out, uint32_t version)
{
	buffer_add(out, magic, sizeof(magic));
	buffer_add(out, &version, sizeof(version));
}

struct error *file_header_check(int fd)
{
	char header[FILE_HEADER_SIZE] = { 0 };
	ssize_t got = pread(fd, header, sizeof(header), 0);
	if (got < 0 && errno == ESPIPE)
		return error_advise(error_new("a recording cannot be read from a pipe"),
				    "save it to a file first");
	if (got < 0)
		return error_os(errno, "not a sear recording");
	uint32_t version;
	memcpy(&version, header + sizeof(magic), sizeof(version));
	if (got < FILE_HEADER_SIZE || memcmp(header, magic, sizeof(magic)) != 0 || !version)
		return error_advise(error_new("not a sear recording%s", got ? "" : ": it is empty"),
				    "make one with: sear record -- COMMAND");
	if (version > FORMAT_VERSION)
		return error_advise(
			error_new("it has format version %u, and this sear reads up to %u", version,
				  FORMAT_VERSION),
			"open it with a newer sear");
	return NULL;
}

static uint64_t checksum(const char *chunk, size_t size, uint64_t offset)
{
	return XXH3_64bits_withSeed(chunk + sizeof(uint64_t), size - sizeof(uint64_t), offset);
}

// Seeks only long matches, and leaves the rest to the Huffman code. That takes half the time of
// level 1, for a fifth more bytes. A setting that the library refuses only costs time or room.
static size_t compress_urgently(ZSTD_CCtx *compressor, char *out, size_t room,
				const struct buffer *payload)
{
	enum { MIN_MATCH = 7, SEARCH_STEP = 64, HASH_BITS = 12 };
	const ZSTD_cParameter compresses_literals = ZSTD_c_experimentalParam5;
	ZSTD_CCtx_reset(compressor, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, MIN_MATCH);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_targetLength, SEARCH_STEP);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, HASH_BITS);
	ZSTD_CCtx_setParameter(compressor, compresses_literals, true);
	return ZSTD_compress2(compressor, out, room, payload->items, payload->count);
}

void chunk_add(struct buffer *out, ZSTD_CCtx *compressor, uint64_t offset, const char *tag,
	       const struct buffer *payload, enum effort effort)
{
	struct chunk_header header = { .payload_size = payload->count };
	size_t bound = ZSTD_compressBound(payload->count);
	array_reserve(out, out->count + sizeof(header) + bound);
	char *chunk = out->items + out->count;
	size_t stored_size =
		effort == EFFORT_LEAST
			? compress_urgently(compressor, chunk + sizeof(header), bound, payload)
			: ZSTD_compressCCtx(compressor, chunk + sizeof(header), bound,
					    payload->items, payload->count, levels[effort]);
	if (ZSTD_isError(stored_size))
		abort(); // with room for the bound, only a lack of memory remains
	header.stored_size = stored_size;
	memcpy(header.tag, tag, TAG_SIZE);
	memcpy(chunk, &header, sizeof(header));
	uint64_t sum = checksum(chunk, sizeof(header) + stored_size, offset);
	memcpy(chunk, &sum, sizeof(sum));
	out->count += sizeof(header) + stored_size;
}

static enum chunk_status read_exactly(int fd, void *bytes, size_t size, uint64_t offset)
{
	ssize_t got = pread(fd, bytes, size, (off_t)offset);
	return got < 0 ? CHUNK_DAMAGED : (size_t)got < size ? CHUNK_FILE_ENDS : CHUNK_OK;
}

enum chunk_status chunk_peek(int fd, uint64_t offset, struct chunk *chunk)
{
	struct chunk_header header;
	enum chunk_status status = read_exactly(fd, &header, sizeof(header), offset);
	if (status != CHUNK_OK)
		return status;
	if (header.payload_size > CHUNK_MAX_SIZE ||
	    header.stored_size > ZSTD_compressBound(header.payload_size))
		return CHUNK_DAMAGED;
	memcpy(chunk->tag, header.tag, TAG_SIZE);
	chunk->payload_size = header.payload_size;
	chunk->next_offset = offset + sizeof(header) + header.stored_size;
	return CHUNK_OK;
}

enum chunk_status chunk_read(int fd, uint64_t offset, struct chunk *chunk)
{
	enum chunk_status status = chunk_peek(fd, offset, chunk);
	if (status != CHUNK_OK)
		return status;
	struct buffer *stored = &chunk->stored;
	stored->count = chunk->next_offset - offset;
	array_reserve(stored, stored->count);
	status = read_exactly(fd, stored->items, stored->count, offset);
	if (status != CHUNK_OK)
		return status;
	uint64_t sum = checksum(stored->items, stored->count, offset);
	return memcmp(stored->items, &sum, sizeof(sum)) == 0 ? CHUNK_OK : CHUNK_DAMAGED;
}

bool chunk_decompress(struct chunk *chunk)
{
	if (!chunk->decompressor)
		chunk->decompressor = ZSTD_createDCtx();
	if (!chunk->decompressor)
		return false;
	chunk->payload.count = chunk->payload_size;
	array_reserve(&chunk->payload, chunk->payload.count);
	return ZSTD_decompressDCtx(chunk->decompressor, chunk->payload.items, chunk->payload_size,
				   chunk->stored.items + sizeof(struct chunk_header),
				   chunk->stored.count - sizeof(struct chunk_header)) ==
	       chunk->payload_size;
}

void chunk_release(struct chunk *chunk)
{
	free(chunk->stored.items);
	free(chunk->payload.items);
	ZSTD_freeDCtx(chunk->decompressor);
}
