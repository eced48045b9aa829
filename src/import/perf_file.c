#include "import/perf_file.h"

#include <zstd.h>

// The records that perf itself adds to the kernel's.
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_ROUND_ENDED = 68,
	RECORD_AUX_TRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_PADDED = 83,
};
enum { PIPE_HEADER_SIZE = 16, SECTION_SIZE = 16, FEATURE_WORDS = 4 };
enum { EXPANSION_STEP = 1 << 17, HELD_BYTES_WANTED = 128 << 20, HELD_BYTES_AT_MOST = 1 << 30 };

struct held_record {
	struct perf_record record;
	size_t position;
	void *copy; // of the body, if it came out of a compressed record
};

// Each CPU's records are in order only among themselves, so all are held and then sorted. Those of
// a compressed file could fill the memory, so they are passed on in batches, at perf's
// FINISHED_ROUND records.
struct reader {
	struct perf_header *header;
	perf_visitor *visit;
	void *context;
	ARRAY(struct held_record) held;
	size_t position, held_bytes;
	uint64_t newest_ns, newest_before_round_ns;
	ZSTD_DStream *stream; // one frame runs through all compressed records
	struct buffer expanded;
	const char *damage;
};

static int by_time(const void *left, const void *right)
{
	const struct held_record *a = left;
	const struct held_record *b = right;
	return COMPARE(a->record.time_ns, b->record.time_ns) ?: COMPARE(a->position, b->position);
}

static void release_until(struct reader *reader, uint64_t time_ns)
{
	if (reader->held.count && reader->header->sources.items[0].attr.sample_id_all)
		array_sort(&reader->held, by_time);
	size_t done = 0;
	for (; done < reader->held.count && reader->held.items[done].record.time_ns <= time_ns;
	     done++) {
		struct held_record *held = &reader->held.items[done];
		reader->visit(reader->context, &held->record);
		reader->held_bytes -=
			held->copy ? sizeof(*held) + cursor_left(&held->record.body) : 0;
		free(held->copy);
	}
	reader->held.count -= done;
	if (done)
		memmove(reader->held.items, reader->held.items + done,
			reader->held.count * sizeof(struct held_record));
}

static void hold(struct reader *reader, struct perf_record record, bool needs_copy)
{
	if (!reader->header->sources.count) {
		reader->damage = "its records come before the events that they belong to";
		return;
	}
	perf_record_identify(reader->header, &record);
	reader->newest_ns = MAX(reader->newest_ns, record.time_ns);
	struct held_record held = { record, reader->position++ };
	if (needs_copy) {
		size_t size = cursor_left(&record.body);
		held.copy = memcpy(must_alloc(size + 1), record.body.at, size);
		held.record.body = cursor_over(held.copy, size);
		reader->held_bytes += sizeof(held) + size;
	}
	array_push(&reader->held, held);
	if (reader->held_bytes > HELD_BYTES_AT_MOST)
		release_until(reader, UINT64_MAX);
}

// False, with the cursor where it was, unless a whole record follows.
static bool next_record(struct reader *reader, struct cursor *c, struct perf_record *out)
{
	struct perf_event_header header;
	if (reader->damage || cursor_left(c) < sizeof(header))
		return false;
	memcpy(&header, c->at, sizeof(header));
	if (header.size < sizeof(header))
		reader->damage = "a record is damaged";
	if (reader->damage || header.size > cursor_left(c))
		return false;
	*out = (struct perf_record){ header.type, header.misc };
	out->body = cursor_over(c->at + sizeof(header), header.size - sizeof(header));
	cursor_bytes(c, header.size);
	return true;
}

static void read_attr_record(struct perf_header *header, struct cursor body)
{
	struct cursor peek = body;
	cursor_u32(&peek);
	uint32_t size = cursor_u32(&peek) ?: PERF_ATTR_SIZE_VER0;
	const void *attr = cursor_bytes(&body, size);
	if (attr)
		perf_header_add_source(header, cursor_over(attr, size), body);
}

static void take_record(struct reader *reader, struct perf_record record, bool needs_copy)
{
	if (record.type < RECORD_ATTR) {
		hold(reader, record, needs_copy);
	} else if (record.type == RECORD_ATTR) {
		read_attr_record(reader->header, record.body);
	} else if (record.type == RECORD_BUILD_ID) {
		perf_header_add_build_id(reader->header, record.misc, record.body);
	} else if (record.type == RECORD_EVENT_UPDATE) {
		perf_header_update_source(reader->header, record.body);
	} else if (record.type == RECORD_FEATURE) {
		uint64_t feature = cursor_u64(&record.body);
		perf_header_add_feature(reader->header, feature, record.body);
	} else if (record.type == RECORD_ROUND_ENDED) {
		if (reader->held_bytes > HELD_BYTES_WANTED)
			release_until(reader, reader->newest_before_round_ns);
		reader->newest_before_round_ns = reader->newest_ns;
	}
}

static void expand(struct reader *reader, struct cursor packed)
{
	if (!reader->stream && !(reader->stream = ZSTD_createDStream()))
		abort();
	struct buffer *bytes = &reader->expanded;
	ZSTD_inBuffer in = { packed.at, cursor_left(&packed) };
	for (bool filled = true; !reader->damage && (filled || in.pos < in.size);) {
		array_reserve(bytes, bytes->count + EXPANSION_STEP);
		ZSTD_outBuffer out = { bytes->items, bytes->capacity, bytes->count };
		if (ZSTD_isError(ZSTD_decompressStream(reader->stream, &out, &in)))
			reader->damage = "its compressed data is damaged";
		filled = out.pos == out.size;
		struct cursor c = cursor_over(bytes->items, out.pos);
		for (struct perf_record record; next_record(reader, &c, &record);)
			take_record(reader, record, true);
		bytes->count = cursor_left(&c);
		memmove(bytes->items, c.at, bytes->count);
	}
}

static void read_records(struct reader *reader, struct cursor c)
{
	for (struct perf_record record; next_record(reader, &c, &record);) {
		if (record.type == RECORD_COMPRESSED) {
			expand(reader, record.body);
		} else if (record.type == RECORD_COMPRESSED_PADDED) {
			uint64_t size = cursor_u64(&record.body);
			expand(reader,
			       cursor_over(record.body.at, MIN(size, cursor_left(&record.body))));
		} else if (record.type == RECORD_TRACING_DATA) {
			cursor_bytes(&c, cursor_u32(&record.body));
		} else if (record.type == RECORD_AUX_TRACE) {
			cursor_bytes(&c, cursor_u64(&record.body));
		} else {
			take_record(reader, record, false);
		}
	}
	if (!reader->damage && (c.overrun || cursor_left(&c) || reader->expanded.count))
		reader->damage = "it is cut short";
}

// Reads an offset and a size, and gives as much of that as the file has.
static struct cursor read_section(struct reader *reader, struct cursor file, struct cursor *c)
{
	uint64_t offset = cursor_u64(c);
	uint64_t size = cursor_u64(c);
	cursor_bytes(&file, offset);
	if (c->overrun || size > cursor_left(&file))
		reader->damage = "it is cut short";
	return cursor_over(file.at, MIN(size, cursor_left(&file)));
}

static void read_file_form(struct reader *reader, struct cursor file, struct cursor *c)
{
	uint64_t entry_size = cursor_u64(c);
	struct cursor entries = read_section(reader, file, c);
	while (entry_size > SECTION_SIZE && cursor_left(&entries) >= entry_size) {
		size_t size = entry_size - SECTION_SIZE;
		struct cursor attr = cursor_over(cursor_bytes(&entries, size), size);
		perf_header_add_source(reader->header, attr, read_section(reader, file, &entries));
	}
	struct cursor data = read_section(reader, file, c);
	// perf writes the size of the data and the features last, so a size of 0 means that it did
	// not finish.
	if (!reader->damage && !cursor_left(&data)) {
		reader->damage = "perf did not finish it";
		data.end = file.end;
	}
	cursor_bytes(c, SECTION_SIZE);
	struct cursor sections = { data.end, file.end };
	for (unsigned word = 0; word < FEATURE_WORDS; word++)
		for (uint64_t bits = cursor_u64(c); bits && !reader->damage; bits &= bits - 1) {
			struct cursor bytes = read_section(reader, file, &sections);
			if (!reader->damage)
				perf_header_add_feature(reader->header,
							word * 64 + __builtin_ctzll(bits), bytes);
		}
	const char *damage = take(&reader->damage);
	read_records(reader, data);
	reader->damage = damage ?: reader->damage;
}

struct error *perf_file_read(struct cursor file, struct perf_header *header, perf_visitor *visit,
			     void *context, const char **damage)
{
	struct reader reader = { header, visit, context };
	struct cursor c = file;
	if (cursor_u8(&c) != 'P')
		return error_advise(error_new("it comes from a big-endian machine"),
				    "sear reads little-endian files only");
	cursor_bytes(&c, sizeof(uint64_t) - 1);
	if (cursor_u64(&c) == PIPE_HEADER_SIZE)
		read_records(&reader, c);
	else
		read_file_form(&reader, file, &c);
	release_until(&reader, UINT64_MAX);
	free(reader.held.items);
	free(reader.expanded.items);
	ZSTD_freeDStream(reader.stream);
	*damage = reader.damage;
	if (header->is_folder_part)
		return error_advise(error_new("its samples lie in other files"),
				    "record without perf's --threads");
	if (!header->sources.count)
		return error_advise(error_new("it ends before its list of events"),
				    "copy it again, or record again");
	return NULL;
}
