#include "recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/text.h"
#include "recording/chunk.h"
#include "recording/limits.h"
#include "recording/packed_heap.h"
#include "recording/packed_stacks.h"

static struct cursor payload_of(const struct chunk *chunk)
{
	return cursor_over(chunk->payload.items, chunk->payload.count);
}

static bool load_strings(struct recording *rec, struct cursor payload)
{
	while (cursor_left(&payload)) {
		uint64_t size = cursor_varint(&payload);
		const void *bytes = cursor_bytes(&payload, size);
		size_t expected_id = intern_count(&rec->strings);
		if (payload.overrun || intern_bytes(&rec->strings, bytes, size) != expected_id)
			return false;
	}
	return true;
}

static bool all_below(const uint64_t *values, size_t count, uint64_t limit)
{
	// Limits are far below 2^63, so a value is too large exactly if it, or limit - 1 - value,
	// has its top bit set.
	uint64_t bits = 0;
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		bits |= values[i] | (limit - 1 - values[i]);
	return !(bits >> 63);
}

static bool field_is_valid(const struct recording *rec, const struct table *table,
			   const struct field *field, const uint64_t *ids, const uint64_t *values,
			   size_t count)
{
	if (field->refers_to == TABLE_NONE)
		return field->size == sizeof(uint64_t) ||
		       all_below(values, count, UINT64_C(1) << 32);
	if (field->refers_to != (enum table_id)(table - tables))
		return all_below(values, count, table_reference_limit(rec, field->refers_to));
	for (size_t i = 0; i < count; i++)
		if (values[i] >= ids[i])
			return false;
	return true;
}

// Checks the whole chunk before it changes the table.
static bool load_rows(struct recording *rec, const struct table *table,
		      const struct decoded_columns *decoded)
{
	const uint64_t *ids = columns_find(decoded, "id");
	if (!ids)
		return false;
	size_t count = table_rows(rec, table).count;
	for (size_t i = 0; i < decoded->row_count; i++) {
		if (ids[i] < table->reserved_rows || ids[i] > count || count == UINT32_MAX)
			return false;
		count += ids[i] == count;
	}
	for (const struct field *field = table->fields; field->name; field++) {
		const uint64_t *values = columns_find(decoded, field->name);
		if (values && !field_is_valid(rec, table, field, ids, values, decoded->row_count))
			return false;
	}
	table_extend(rec, table, count);
	char *rows = table_rows(rec, table).items;
	for (const struct field *field = table->fields; field->name; field++) {
		const uint64_t *values = columns_find(decoded, field->name);
		for (size_t i = 0; values && i < decoded->row_count; i++)
			memcpy(rows + ids[i] * table->row_size + field->offset, &values[i],
			       field->size);
	}
	return true;
}

static const struct table *table_tagged(const char *tag)
{
	for (const struct table *table = tables; table < tables + TABLE_COUNT; table++)
		if (text_equal(tag, table->tag))
			return table;
	return NULL;
}

static void note_stream(struct recording_file *file, const struct chunk *chunk, uint64_t offset)
{
	if (text_equal(chunk->tag, TAG_PACKED_HEAP))
		array_push(&file->chunk_offsets[STREAM_ALLOCATIONS], offset);
	for (size_t i = 0; i < STREAM_COUNT; i++)
		if (text_equal(chunk->tag, streams[i].tag))
			array_push(&file->chunk_offsets[i], offset);
}

static bool load_chunk(struct recording_file *file, struct chunk *chunk, uint64_t offset,
		       struct decoded_columns *decoded)
{
	if (text_equal(chunk->tag, TAG_STRINGS))
		return chunk_decompress(chunk) && load_strings(file->rec, payload_of(chunk));
	if (text_equal(chunk->tag, TAG_PACKED_STACKS))
		return chunk_decompress(chunk) && stacks_unpack(file->rec, payload_of(chunk));
	const struct table *table = table_tagged(chunk->tag);
	if (table)
		return chunk_decompress(chunk) && columns_decode(payload_of(chunk), decoded) &&
		       load_rows(file->rec, table, decoded);
	note_stream(file, chunk, offset);
	return true;
}

// What the strings and tables claim to expand to. A file that is too large is refused by this,
// before it takes any memory.
static uint64_t claimed_table_size(int fd)
{
	uint64_t size = 0;
	for (struct chunk chunk = { .next_offset = FILE_HEADER_SIZE };
	     chunk_peek(fd, chunk.next_offset, &chunk) == CHUNK_OK &&
	     !text_equal(chunk.tag, TAG_END);)
		if (text_equal(chunk.tag, TAG_STRINGS) ||
		    text_equal(chunk.tag, TAG_PACKED_STACKS) || table_tagged(chunk.tag))
			size += chunk.payload_size;
	return size;
}

static struct error *load_chunks(struct recording_file *file)
{
	AUTO(chunk_release) struct chunk chunk = { 0 };
	AUTO(columns_release) struct decoded_columns decoded = { 0 };
	struct error *err = limits_check_table_size(claimed_table_size(file->fd));
	for (uint64_t offset = FILE_HEADER_SIZE;
	     !err && !file->damage && !text_equal(chunk.tag, TAG_END); offset = chunk.next_offset) {
		enum chunk_status status = chunk_read(file->fd, offset, &chunk);
		if (status == CHUNK_FILE_ENDS)
			file->damage = string_copy("the recording is unfinished or cut short");
		else if (status == CHUNK_DAMAGED || !load_chunk(file, &chunk, offset, &decoded))
			file->damage =
				string_format("the recording is damaged at byte %" PRIu64, offset);
		else if (text_equal(chunk.tag, TAG_END) &&
			 pread(file->fd, &(char){ 0 }, 1, (off_t)chunk.next_offset) > 0)
			file->damage = string_format(
				"other data follows the end of the recording, at byte %" PRIu64,
				chunk.next_offset);
		err = limits_check_rows(file->rec);
	}
	return err ?: limits_check_depths(file->rec);
}

static struct error *find_streams(struct recording_file *file)
{
	struct chunk chunk = { 0 };
	for (uint64_t offset = FILE_HEADER_SIZE; !text_equal(chunk.tag, TAG_END);
	     offset = chunk.next_offset) {
		if (chunk_peek(file->fd, offset, &chunk) != CHUNK_OK)
			return error_new("it cannot be read back at byte %" PRIu64, offset);
		note_stream(file, &chunk, offset);
	}
	return limits_check_rows(file->rec) ?: limits_check_depths(file->rec);
}

struct error *recording_file_open_fd(int fd, const char *path, struct recording_file **out)
{
	return recording_file_reopen(fd, path, NULL, out);
}

struct error *recording_file_reopen(int fd, const char *path, struct recording *written,
				    struct recording_file **out)
{
	AUTO(recording_file_drop) struct recording_file *file = NEW(struct recording_file);
	*file = (struct recording_file){ written ?: recording_new(), string_copy(path), .fd = -1 };
	struct error *err = file_header_check(fd);
	if (err)
		return error_wrap(err, "%s", path);
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (file->fd < 0)
		return error_os(errno, "cannot open %s", path);
	err = written ? find_streams(file) : load_chunks(file);
	if (err)
		return error_wrap(err, "%s", path);
	if (!recording_fact(file->rec, FACT_KIND) || !recording_fact(file->rec, FACT_METRIC))
		return error_advise(
			error_new("%s: %s, and nothing in it can be used", path,
				  file->damage ? file->damage : "it has no description"),
			"copy it again, or make a new recording");
	*out = take(&file);
	return NULL;
}

struct error *recording_file_open(const char *path, struct recording_file **out)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return error_os(errno, "cannot open %s", path);
	return recording_file_open_fd(fd, path, out);
}

void recording_file_free(struct recording_file *file)
{
	if (!file)
		return;
	for (size_t i = 0; i < STREAM_COUNT; i++)
		free(file->chunk_offsets[i].items);
	recording_free(file->rec);
	fd_close(&file->fd);
	free(file->path);
	free(file->damage);
	free(file);
}

static bool visit_rows(const struct recording *rec, enum stream_id stream,
		       const struct decoded_columns *decoded, event_visitor *visit, void *context)
{
	struct stream_column columns[CHUNK_MAX_COLUMNS];
	size_t column_count = stream_columns(rec, stream, columns);
	struct event_batch batch = { decoded->row_count };
	for (size_t i = 0; i < column_count; i++) {
		batch.columns[i] = columns_find(decoded, columns[i].name);
		if (!batch.columns[i])
			return false;
		if (columns[i].refers_to != TABLE_NONE &&
		    !all_below(batch.columns[i], batch.count,
			       table_reference_limit(rec, columns[i].refers_to)))
			return false;
	}
	visit(context, &batch);
	return true;
}

struct error *recording_file_scan(const struct recording_file *file, enum stream_id stream,
				  event_visitor *visit, void *context)
{
	AUTO(chunk_release) struct chunk chunk = { 0 };
	AUTO(columns_release) struct decoded_columns decoded = { 0 };
	AUTO(heap_unpacker_release) struct heap_unpacker heap = { 0 };
	array_for_each (offset, &file->chunk_offsets[stream]) {
		bool is_sound = chunk_read(file->fd, *offset, &chunk) == CHUNK_OK &&
				chunk_decompress(&chunk);
		if (is_sound && text_equal(chunk.tag, TAG_PACKED_HEAP))
			is_sound =
				heap_unpack(&heap, file->rec, payload_of(&chunk), visit, context);
		else if (is_sound)
			is_sound = columns_decode(payload_of(&chunk), &decoded) &&
				   visit_rows(file->rec, stream, &decoded, visit, context);
		if (!is_sound)
			return error_new("%s: the events at byte %" PRIu64 " are malformed",
					 file->path, *offset);
	}
	return NULL;
}
