#include "import/perf_header.h"

#include "base/text.h"

enum {
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_KERNEL = 4,
	FEATURE_ARCHITECTURE = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_CPU = 8,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_FOLDER = 24,
	FEATURE_CLOCK = 29,
};
enum { BUILD_ID_SIZE = 20, BUILD_ID_ROOM = 24, MISC_BUILD_ID_HAS_SIZE = 1 << 15, UPDATE_NAME = 2 };

void perf_header_add_source(struct perf_header *header, struct cursor attr, struct cursor ids)
{
	struct perf_source source = { 0 };
	memcpy(&source.attr, attr.at, MIN(cursor_left(&attr), sizeof(source.attr)));
	uint32_t index = array_push(&header->sources, source);
	while (cursor_left(&ids) >= sizeof(uint64_t))
		*map_slot(&header->source_by_id, cursor_u64(&ids)) = index + 1;
}

text_id perf_intern_build_id(struct recording *rec, const uint8_t *bytes, size_t size)
{
	AUTO_BUFFER struct buffer hex = { 0 };
	for (size_t i = 0; bytes && i < MIN(size, (size_t)BUILD_ID_SIZE); i++)
		buffer_format(&hex, "%02x", bytes[i]);
	return buffer_text(&hex)[strspn(buffer_text(&hex), "0")]
		       ? recording_intern(rec, buffer_text(&hex))
		       : 0;
}

void perf_header_add_build_id(struct perf_header *header, uint16_t misc, struct cursor body)
{
	cursor_u32(&body); // the pid of a guest machine
	const uint8_t *bytes = cursor_bytes(&body, BUILD_ID_ROOM);
	const char *path = cursor_text(&body);
	if (body.overrun)
		return;
	text_id id = perf_intern_build_id(header->rec, bytes,
					  misc & MISC_BUILD_ID_HAS_SIZE ? bytes[BUILD_ID_SIZE]
									: BUILD_ID_SIZE);
	if (id)
		*map_slot(&header->build_id_by_path, recording_intern(header->rec, path)) = id;
}

static void read_build_ids(struct perf_header *header, struct cursor *c)
{
	struct perf_event_header record;
	for (const void *bytes; (bytes = cursor_bytes(c, sizeof(record)));) {
		memcpy(&record, bytes, sizeof(record));
		size_t size = record.size - sizeof(record);
		perf_header_add_build_id(header, record.misc,
					 cursor_over(cursor_bytes(c, size), size));
	}
}

static const char *read_string(struct cursor *c)
{
	uint32_t size = cursor_u32(c);
	struct cursor text = cursor_over(cursor_bytes(c, size), size);
	return cursor_text(&text);
}

// perf's own command line. What follows "--" is the program's.
static void read_command(struct recording *rec, struct cursor *c)
{
	AUTO_ARRAY ARRAY(const char *) words = { 0 };
	size_t first = 0;
	for (uint32_t count = cursor_u32(c); count && cursor_left(c); count--) {
		const char *word = read_string(c);
		array_push(&words, word);
		if (!first && text_equal(word, "--") && count > 1)
			first = words.count;
	}
	for (size_t i = first; i < words.count; i++)
		recording_add_fact(rec, FACT_ARGUMENT, words.items[i]);
}

static void read_event_names(struct perf_header *header, struct cursor *c)
{
	uint32_t count = cursor_u32(c);
	uint32_t attr_size = cursor_u32(c);
	for (size_t i = 0; i < MIN(count, header->sources.count) && !c->overrun; i++) {
		cursor_bytes(c, attr_size);
		uint64_t id_count = cursor_u32(c);
		header->sources.items[i].name = recording_intern(header->rec, read_string(c));
		cursor_bytes(c, id_count * sizeof(uint64_t));
	}
}

void perf_header_update_source(struct perf_header *header, struct cursor body)
{
	uint64_t type = cursor_u64(&body);
	uint32_t index = map_get(&header->source_by_id, cursor_u64(&body));
	if (type == UPDATE_NAME && index)
		header->sources.items[index - 1].name =
			recording_intern(header->rec, cursor_text(&body));
}

void perf_header_add_feature(struct perf_header *header, uint64_t feature, struct cursor bytes)
{
	static const enum fact_key facts[] = { [FEATURE_HOST] = FACT_HOST,
					       [FEATURE_KERNEL] = FACT_KERNEL,
					       [FEATURE_ARCHITECTURE] = FACT_ARCHITECTURE,
					       [FEATURE_CPU] = FACT_CPU };
	struct recording *rec = header->rec;
	if (feature < COUNT_OF(facts) && facts[feature]) {
		recording_add_fact(rec, facts[feature], read_string(&bytes));
	} else if (feature == FEATURE_BUILD_IDS) {
		read_build_ids(header, &bytes);
	} else if (feature == FEATURE_CPU_COUNT) {
		recording_set_number(rec, FACT_CPU_COUNT, cursor_u32(&bytes));
	} else if (feature == FEATURE_COMMAND) {
		read_command(rec, &bytes);
	} else if (feature == FEATURE_EVENT_NAMES) {
		read_event_names(header, &bytes);
	} else if (feature == FEATURE_CLOCK) {
		cursor_u64(&bytes); // a version, and which clock
		recording_set_number(rec, FACT_START_UNIX_NS, cursor_u64(&bytes));
	}
	header->is_folder_part |= feature == FEATURE_FOLDER;
}

void perf_header_release(struct perf_header *header)
{
	free(header->sources.items);
	map_release(&header->source_by_id);
	map_release(&header->build_id_by_path);
}
