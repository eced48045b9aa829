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
		uint64_t previous = 0;
		for (size_t row = 0; row < row_count; row++) {
			uint64_t value = cursor_varint(&payload);
			if (encoding == ENCODING_DELTA)
				value = previous + unzigzag(value);
			else if (encoding == ENCODING_BACK && value)
				value = out->storage.items[row] - value;
			values[row] = previous = value;
		}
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
