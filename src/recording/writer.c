#include "recording/writer.h"

#include "recording/chunk.h"
#include "recording/packed_stacks.h"

enum { STRINGS_CHUNK_SIZE = 1 << 20, ROWS_THAT_FIT_IN_CACHE = 16384 };

struct row_list {
	uint64_t *items;
	size_t count, capacity;
};

struct pending_events {
	struct column columns[CHUNK_MAX_COLUMNS];
	size_t column_count, row_count;
};

struct writer {
	const struct recording *rec;
	struct output *out;
	ZSTD_CCtx *compressor;
	uint64_t offset;
	enum effort effort;
	size_t chunk_rows;
	struct buffer payload;
	struct row_list values; // of the rows at hand, column after column
	size_t strings_written;
	size_t rows_written[TABLE_COUNT];
	struct row_list changed_rows[TABLE_COUNT];
	struct pending_events events[STREAM_COUNT];
	bool is_packed;
	struct heap_packer heap;
};

static struct writer *begin_file(const struct recording *rec, struct output *out, uint32_t version)
{
	struct writer *writer = NEW(struct writer);
	writer->rec = rec;
	writer->out = out;
	writer->compressor = ZSTD_createCCtx();
	if (!writer->compressor)
		abort();
	writer->chunk_rows = CHUNK_MAX_ROWS;
	writer->strings_written = 1;
	for (size_t i = 0; i < TABLE_COUNT; i++)
		writer->rows_written[i] = tables[i].reserved_rows;
	file_header_add(&out->pending, version);
	writer->offset = FILE_HEADER_SIZE;
	return writer;
}

struct writer *writer_new(const struct recording *rec, struct output *out)
{
	return begin_file(rec, out, FORMAT_PLAIN);
}

struct writer *writer_new_packed(const struct recording *rec, struct output *out)
{
	struct writer *writer = begin_file(rec, out, FORMAT_PACKED);
	writer->is_packed = true;
	writer->effort = EFFORT_HIGH;
	return writer;
}

void writer_hurry(struct writer *writer)
{
	writer->effort = EFFORT_LOW;
	writer->chunk_rows = ROWS_THAT_FIT_IN_CACHE;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	for (size_t i = 0; i < TABLE_COUNT; i++)
		free(writer->changed_rows[i].items);
	for (size_t i = 0; i < STREAM_COUNT; i++)
		for (size_t j = 0; j < writer->events[i].column_count; j++)
			free(writer->events[i].columns[j].values);
	heap_packer_release(&writer->heap);
	ZSTD_freeCCtx(writer->compressor);
	free(writer->payload.items);
	free(writer->values.items);
	free(writer);
}

static void write_chunk(struct writer *writer, const char *tag, const struct buffer *payload,
			enum effort effort)
{
	struct buffer *pending = &writer->out->pending;
	size_t before = pending->count;
	chunk_add(pending, writer->compressor, writer->offset, tag, payload, effort);
	writer->offset += pending->count - before;
	output_spill(writer->out);
}

static void write_payload(struct writer *writer, const char *tag)
{
	write_chunk(writer, tag, &writer->payload, writer->effort);
	writer->payload.count = 0;
}

static void write_strings(struct writer *writer)
{
	size_t count = intern_count(&writer->rec->strings);
	while (writer->strings_written < count) {
		struct interned text = intern_get(&writer->rec->strings, writer->strings_written++);
		buffer_add_varint(&writer->payload, text.size);
		buffer_add(&writer->payload, text.bytes, text.size);
		if (writer->payload.count >= STRINGS_CHUNK_SIZE || writer->strings_written == count)
			write_payload(writer, TAG_STRINGS);
	}
}

static void gather_field(uint64_t *column, const char *rows, size_t row_size,
			 const struct field *field, const struct row_list *ids)
{
	const char *first = rows + field->offset;
	const uint64_t *id = ids->items, *end = id + ids->count;
	if (field->size == sizeof(uint32_t))
		while (id < end)
			*column++ = *(const uint32_t *)(first + *id++ * row_size);
	else
		while (id < end)
			*column++ = *(const uint64_t *)(first + *id++ * row_size);
}

// Writes the rows whose ids are listed, and empties the list.
static void write_rows(struct writer *writer, const struct table *table, struct row_list *ids)
{
	const char *rows = table_rows(writer->rec, table).items;
	array_reserve(&writer->values, ids->count * TABLE_MAX_FIELDS);
	struct column columns[TABLE_MAX_FIELDS + 1] = { { "id", ENCODING_DELTA, ids->items } };
	size_t column_count = 1;
	for (const struct field *field = table->fields; field->name; field++) {
		uint64_t *column = writer->values.items + (column_count - 1) * ids->count;
		gather_field(column, rows, table->row_size, field, ids);
		columns[column_count++] = (struct column){ field->name, field->encoding, column };
	}
	columns_encode(&writer->payload, columns, column_count, ids->count);
	write_payload(writer, table->tag);
	ids->count = 0;
}

static void write_packed_stacks(struct writer *writer)
{
	for (size_t *row = &writer->rows_written[TABLE_STACKS]; *row < writer->rec->stacks.count;) {
		size_t end = MIN(writer->rec->stacks.count, *row + PACKED_STACKS_MAX_ROWS);
		stacks_pack(writer->rec, *row, end, &writer->payload);
		write_payload(writer, TAG_PACKED_STACKS);
		*row = end;
	}
}

static void write_tables(struct writer *writer)
{
	write_strings(writer);
	for (size_t i = 0; i < TABLE_COUNT; i++) {
		if (i == TABLE_STACKS && writer->is_packed)
			write_packed_stacks(writer);
		struct row_list *ids = &writer->changed_rows[i];
		size_t count = table_rows(writer->rec, &tables[i]).count;
		while (writer->rows_written[i] < count) {
			if (ids->count == writer->chunk_rows)
				write_rows(writer, &tables[i], ids);
			size_t row = writer->rows_written[i];
			size_t added = MIN(count - row, writer->chunk_rows - ids->count);
			array_reserve(ids, ids->count + added);
			uint64_t *id = ids->items + ids->count;
			for (size_t j = 0; j < added; j++)
				id[j] = row + j;
			ids->count += added;
			writer->rows_written[i] += added;
		}
		if (ids->count)
			write_rows(writer, &tables[i], ids);
	}
}

static void write_packed_heap(struct writer *writer)
{
	// Exact times and addresses make rows larger than this. They are close to random, so a
	// longer search for repeats would only hold up the program.
	enum { USUAL_ROW_SIZE = 3 };
	size_t usual_size = writer->heap.row_count * USUAL_ROW_SIZE;
	heap_packer_take(&writer->heap, &writer->payload);
	write_chunk(writer, TAG_PACKED_HEAP, &writer->payload,
		    writer->payload.count > usual_size ? EFFORT_LOW : writer->effort);
	writer->payload.count = 0;
}

static void write_everything(struct writer *writer)
{
	write_tables(writer);
	if (writer->heap.row_count)
		write_packed_heap(writer);
	for (size_t i = 0; i < STREAM_COUNT; i++) {
		struct pending_events *events = &writer->events[i];
		if (!events->row_count)
			continue;
		columns_encode(&writer->payload, events->columns, events->column_count,
			       events->row_count);
		write_payload(writer, streams[i].tag);
		events->row_count = 0;
	}
}

void writer_row_changed(struct writer *writer, enum table_id table, uint32_t row)
{
	if (row >= writer->rows_written[table])
		return;
	array_push(&writer->changed_rows[table], row);
	if (writer->changed_rows[table].count == writer->chunk_rows)
		write_tables(writer);
}

static void begin_stream(struct writer *writer, enum stream_id stream)
{
	struct pending_events *events = &writer->events[stream];
	struct stream_column columns[CHUNK_MAX_COLUMNS];
	events->column_count = stream_columns(writer->rec, stream, columns);
	for (size_t i = 0; i < events->column_count; i++)
		events->columns[i] =
			(struct column){ columns[i].name, columns[i].encoding,
					 must_alloc(writer->chunk_rows * sizeof(uint64_t)) };
}

void writer_add_event(struct writer *writer, enum stream_id stream, const uint64_t *values)
{
	struct pending_events *events = &writer->events[stream];
	if (!events->column_count)
		begin_stream(writer, stream);
	size_t row = events->row_count, column_count = events->column_count;
	for (size_t i = 0; i < column_count; i++)
		events->columns[i].values[row] = values[i];
	if (++events->row_count == writer->chunk_rows)
		write_everything(writer);
}

void writer_add_payload(struct writer *writer, enum stream_id stream, const struct buffer *payload)
{
	write_tables(writer);
	write_chunk(writer, streams[stream].tag, payload, EFFORT_LEAST);
}

struct heap_packer *writer_heap_packer(struct writer *writer)
{
	return &writer->heap;
}

void writer_spill_heap(struct writer *writer)
{
	if (writer->heap.row_count >= PACKED_HEAP_MAX_ROWS)
		write_everything(writer);
}

struct error *writer_flush(struct writer *writer)
{
	write_everything(writer);
	return output_flush(writer->out);
}

struct error *writer_finish(struct writer *writer)
{
	write_everything(writer);
	write_payload(writer, TAG_END);
	return output_flush(writer->out);
}
