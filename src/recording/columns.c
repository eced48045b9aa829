#include "recording/columns.h"

#include "base/text.h"

enum { MAX_VARINT_SIZE = 10, GROUP_SIZE = 8 };

static inline __attribute__((always_inline)) uint64_t code_of(enum encoding encoding,
							      const uint64_t *values,
							      const uint64_t *ids, size_t row)
{
	if (encoding == ENCODING_DELTA)
		return zigzag(values[row] - (row ? values[row - 1] : 0));
	return encoding == ENCODING_BACK && values[row] ? ids[row] - values[row] : values[row];
}

static inline char *write_varint(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at = (char)value;
	return at + 1;
}

// Most values take one byte, and eight of those are written at once.
static inline __attribute__((always_inline)) char *write_run(char *at, enum encoding encoding,
							     const uint64_t *values,
							     const uint64_t *ids, size_t count)
{
	for (size_t row = 0; row < count;) {
		if (row && count - row >= GROUP_SIZE) {
			uint64_t bits = 0, word = 0;
#pragma GCC unroll 8
			for (size_t i = 0; i < GROUP_SIZE; i++) {
				uint64_t code =
					code_of(encoding, values + row - 1, ids + row - 1, i + 1);
				bits |= code;
				word |= code << 8 * i;
			}
			if (bits < 0x80) {
				memcpy(at, &word, sizeof(word));
				at += GROUP_SIZE;
				row += GROUP_SIZE;
				continue;
			}
		}
		for (size_t end = MIN(count, row + GROUP_SIZE); row < end; row++)
			at = write_varint(at, code_of(encoding, values, ids, row));
	}
	return at;
}

// The stacks of a count's instructions all have one parent. Its distance would differ in each row.
static enum encoding best_encoding(const struct column *column, size_t row_count)
{
	size_t repeats = 0;
	for (size_t row = 1; column->encoding == ENCODING_BACK && row < row_count; row++)
		repeats += column->values[row] && column->values[row] == column->values[row - 1];
	return repeats > row_count / 2 ? ENCODING_DELTA : column->encoding;
}

void columns_encode(struct buffer *out, const struct column *columns, size_t column_count,
		    size_t row_count)
{
	buffer_add_varint(out, row_count);
	buffer_add_varint(out, column_count);
	for (const struct column *column = columns; column < columns + column_count; column++) {
		enum encoding encoding = best_encoding(column, row_count);
		buffer_add(out, column->name, strlen(column->name) + 1);
		buffer_add_varint(out, encoding);
		array_reserve(out, out->count + row_count * MAX_VARINT_SIZE);
		char *at = out->items + out->count;
		const uint64_t *values = column->values, *ids = columns[0].values;
		if (encoding == ENCODING_PLAIN)
			at = write_run(at, ENCODING_PLAIN, values, ids, row_count);
		else if (encoding == ENCODING_DELTA)
			at = write_run(at, ENCODING_DELTA, values, ids, row_count);
		else
			at = write_run(at, ENCODING_BACK, values, ids, row_count);
		out->count = at - out->items;
	}
}

// Varints of one or two bytes are decoded without a branch on their length, which the CPU would
// often mispredict.
static inline uint64_t read_varint(struct cursor *c)
{
	if (cursor_left(c) < 2 || c->at[0] & c->at[1] & 0x80)
		return cursor_varint(c);
	uint64_t goes_on = c->at[0] >> 7;
	uint64_t value = (c->at[0] & 0x7f) | ((uint64_t)c->at[1] << 7 & -goes_on);
	c->at += 1 + goes_on;
	return value;
}

// Most values take one byte, and eight of those are read at once.
static inline __attribute__((always_inline)) void read_run(struct cursor *payload, uint64_t *values,
							   size_t count, bool are_differences)
{
	struct cursor c = *payload;
	uint64_t previous = 0;
	for (size_t row = 0; row < count;) {
		uint64_t word = UINT64_MAX;
		if (count - row >= sizeof(word) && cursor_left(&c) >= sizeof(word))
			memcpy(&word, c.at, sizeof(word));
		if (!(word & 0x8080808080808080)) {
			c.at += sizeof(word);
#pragma GCC unroll 8
			for (size_t i = 0; i < sizeof(word); i++, word >>= 8)
				values[row++] = previous =
					are_differences ? previous + unzigzag(word & 0xff)
							: word & 0xff;
			continue;
		}
		for (size_t end = MIN(count, row + sizeof(word)); row < end; row++) {
			uint64_t value = read_varint(&c);
			values[row] = previous =
				are_differences ? previous + unzigzag(value) : value;
		}
	}
	*payload = c;
}

static void read_values(struct cursor *payload, uint64_t *values, size_t count,
			bool are_differences)
{
	if (are_differences)
		read_run(payload, values, count, true);
	else
		read_run(payload, values, count, false);
}

bool columns_decode(struct cursor payload, struct decoded_columns *out)
{
	uint64_t row_count = cursor_varint(&payload);
	uint64_t column_count = cursor_varint(&payload);
	if (row_count > CHUNK_MAX_ROWS || column_count > CHUNK_MAX_COLUMNS ||
	    row_count * column_count > cursor_left(&payload))
		return false;
	out->row_count = row_count;
	out->column_count = column_count;
	array_reserve(&out->storage, row_count * column_count);
	for (size_t i = 0; i < column_count; i++) {
		const char *name = cursor_text(&payload);
		uint64_t encoding = cursor_varint(&payload);
		if (encoding > ENCODING_BACK || (encoding == ENCODING_BACK && i == 0))
			return false;
		uint64_t *values = out->storage.items + i * row_count;
		read_values(&payload, values, row_count, encoding == ENCODING_DELTA);
		for (size_t row = 0; encoding == ENCODING_BACK && row < row_count; row++)
			values[row] = values[row] ? out->storage.items[row] - values[row] : 0;
		out->columns[i] = (struct column){ name, encoding, values };
	}
	return !payload.overrun;
}

const uint64_t *columns_find(const struct decoded_columns *decoded, const char *name)
{
	for (size_t i = 0; i < decoded->column_count; i++)
		if (text_equal(decoded->columns[i].name, name))
			return decoded->columns[i].values;
	return NULL;
}

void columns_release(struct decoded_columns *decoded)
{
	free(decoded->storage.items);
}
