// Random bytes would stop at a chunk's checksum, so a change is made inside the chunk instead.
#include "base/text.h"
#include "fuzz.h"
#include "recording/chunk.h"

enum { ROOM_TO_GROW = 64, FEW_ROWS = 40 };

struct open_chunk {
	char tag[TAG_SIZE + 1];
	struct buffer payload;
};

static uint64_t changed_value(const struct column *column, size_t row, size_t row_count,
			      uint64_t *choice)
{
	uint64_t value = column->values[row];
	uint64_t power = UINT64_C(1) << choose(choice, 64);
	uint64_t other = column->values[choose(choice, row_count)];
	uint64_t small = choose(choice, 10);
	const uint64_t values[] = { 0,	   small,     value + 1,     value - 1, other,
				    other, power - 1, value ^ power, UINT64_MAX };
	return values[choose(choice, COUNT_OF(values))];
}

static bool decode_rows(const struct buffer *payload, struct decoded_columns *rows)
{
	return columns_decode(cursor_over(payload->items, payload->count), rows) &&
	       rows->row_count && rows->column_count;
}

// The names of the columns lie in the old payload.
static void encode_rows(struct buffer *payload, const struct decoded_columns *rows)
{
	struct buffer encoded = { 0 };
	columns_encode(&encoded, rows->columns, rows->column_count, rows->row_count);
	free(payload->items);
	*payload = encoded;
}

static void shorten_stream(struct open_chunk *chunk)
{
	AUTO(columns_release) struct decoded_columns rows = { 0 };
	if (text_equal(chunk->tag, TAG_STRINGS) || !decode_rows(&chunk->payload, &rows) ||
	    columns_find(&rows, "id"))
		return;
	rows.row_count = MIN(rows.row_count, FEW_ROWS);
	encode_rows(&chunk->payload, &rows);
}

static bool change_rows(struct buffer *payload, uint64_t *choice)
{
	AUTO(columns_release) struct decoded_columns rows = { 0 };
	if (!decode_rows(payload, &rows))
		return false;
	struct column *column = &rows.columns[choose(choice, rows.column_count)];
	size_t row = choose(choice, rows.row_count);
	uint64_t value = changed_value(column, row, rows.row_count, choice);
	for (size_t end = choose(choice, 4) ? row + 1 : rows.row_count; row < end; row++)
		column->values[row] = value;
	encode_rows(payload, &rows);
	return true;
}

static void change_bytes(struct buffer *bytes)
{
	array_reserve(bytes, bytes->count + ROOM_TO_GROW);
	bytes->count = LLVMFuzzerMutate((uint8_t *)bytes->items, bytes->count,
					bytes->count + ROOM_TO_GROW);
}

static bool change_string(struct buffer *payload, uint64_t *choice)
{
	static const char *const numbers[] = { "", "0", "1", "-1", "18446744073709551615", "nan" };
	struct cursor c = cursor_over(payload->items, payload->count);
	if (!payload->count)
		return false;
	// Facts come first, and matter most.
	size_t wanted =
		choose(choice, choose(choice, 2) ? payload->count : MIN(payload->count, 999));
	struct buffer changed = { 0 };
	for (bool is_done = false; cursor_left(&c);) {
		uint64_t size = cursor_varint(&c);
		const void *bytes = cursor_bytes(&c, size);
		AUTO_BUFFER struct buffer text = { 0 };
		buffer_add(&text, bytes, bytes ? size : 0);
		if (!is_done && payload->count - cursor_left(&c) > wanted) {
			is_done = true;
			if (choose(choice, 3)) {
				change_bytes(&text);
			} else {
				// No string may repeat, and blanks change no number.
				text.count = 0;
				buffer_add_text(&text, numbers[choose(choice, COUNT_OF(numbers))]);
				buffer_repeat(&text, ' ', 1 + choose(choice, 8));
			}
		}
		buffer_add_varint(&changed, text.count);
		buffer_add(&changed, text.items, text.count);
	}
	free(payload->items);
	*payload = changed;
	return true;
}

static void change_chunk(struct open_chunk *chunk, uint64_t *choice)
{
	bool is_strings = text_equal(chunk->tag, TAG_STRINGS);
	if (choose(choice, 8) == 0 ||
	    !(is_strings ? change_string : change_rows)(&chunk->payload, choice))
		change_bytes(&chunk->payload);
}

size_t mutate_recording(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	static ZSTD_CCtx *compressor;
	compressor = compressor ?: ZSTD_createCCtx();
	uint64_t choice = seed;
	AUTO(fd_close) int fd = file_holding(data, size);
	AUTO(chunk_release) struct chunk chunk = { .next_offset = FILE_HEADER_SIZE };
	AUTO_ARRAY ARRAY(struct open_chunk) chunks = { 0 };
	while (chunk_read(fd, chunk.next_offset, &chunk) == CHUNK_OK && chunk_decompress(&chunk)) {
		struct open_chunk opened = { .payload = chunk.payload };
		memcpy(opened.tag, chunk.tag, TAG_SIZE);
		array_push(&chunks, opened);
		chunk.payload = (struct buffer){ 0 };
	}
	if (!chunks.count)
		return LLVMFuzzerMutate(data, size, max_size);

	// Short streams make for many more runs.
	if (choose(&choice, 4) == 0)
		array_for_each (opened, &chunks)
			shorten_stream(opened);
	struct open_chunk *victim = &chunks.items[choose(&choice, chunks.count)];
	size_t copies = choose(&choice, 12) ? 1 : 2 * choose(&choice, 2);
	if (copies == 1)
		change_chunk(victim, &choice);
	AUTO_BUFFER struct buffer file = { 0 };
	file_header_add(&file, FORMAT_VERSION);
	array_for_each (opened, &chunks) {
		for (size_t i = 0; i < (opened == victim ? copies : 1); i++)
			chunk_add(&file, compressor, file.count, opened->tag, &opened->payload,
				  EFFORT_LEAST);
		free(opened->payload.items);
	}
	size = MIN(file.count, max_size);
	memcpy(data, file.items, size);
	return size;
}
