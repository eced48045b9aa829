#include "recording/columns.h"

#include "base/text.h"

static uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}

void columns_encode(struct buffer *out, const struct column *columns, size_t column_count,
		    size_t row_count)
{
	buffer_add_varint(out, row_count);
	buffer_add_varint(out, column_count);
	for (const struct column *column = columns; column < columns + column_count; column++) {
		buffer_add(out, column->name, strlen(column->name) + 1);
		buffer_add_varint(out, column->encoding);
		for (size_t row = 0; row < row_count; row++) {
			uint64_t value = column->values[row];
			if (column->encoding == ENCODING_DELTA)
				value = zigzag(value - (row ? column->values[row - 1] : 0));
			else if (column->encoding == ENCODING_BACK && value)
				value = columns[0].values[row] - value;
			buffer_add_varint(out, value);
		}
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
