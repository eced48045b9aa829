// Each column of a row group is one data page, after a dictionary page if it holds text.
// The numbers given to thrift_*() are the field ids of parquet.thrift.
#include "export/parquet/parquet_file.h"

#include <zstd.h>

#include "export/parquet/thrift.h"

enum { MAX_GROUP_ROWS = 128 * 1024, MAX_GROUP_VALUES = 4 << 20 };
enum { TYPE_INT32 = 1, TYPE_INT64 = 2, TYPE_BYTE_ARRAY = 6 };
enum {
	AS_UTF8 = 0,
	AS_MAP = 1,
	AS_LIST = 3,
	AS_TIMESTAMP_MICROS = 10,
	AS_UINT32 = 13,
	AS_UINT64 = 14,
	AS_ITSELF = -1
};
enum { REQUIRED = 0, REPEATED = 2 };
enum { PLAIN = 0, RLE = 3, DELTA_BINARY_PACKED = 5, RLE_DICTIONARY = 8 };
enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2, CODEC_ZSTD = 6 };

struct pending_column {
	struct buffer numbers;
	ARRAY(uint32_t) ids;
	// Run-length coded, for lists: whether a value goes on with its row, and whether it exists.
	struct buffer repetitions, definitions;
	size_t value_count;
};

struct parquet_file {
	const struct parquet_column *columns;
	size_t column_count;
	const struct intern_table *strings;
	struct output *out;
	struct pending_column *pending;
	size_t pending_rows, pending_values;
	uint64_t row_count, group_count;
	struct buffer groups; // their metadata
	struct buffer page, compressed;
	ARRAY(uint32_t) dictionary_index; // by string id, plus one
	ZSTD_CCtx *compressor;
	const char *arrow_schema;
};

static bool is_text(enum parquet_type type)
{
	return type >= PARQUET_TEXT;
}

static bool is_nested(enum parquet_type type)
{
	return type > PARQUET_TEXT;
}

static int stored_type(enum parquet_type type)
{
	return is_text(type) ? TYPE_BYTE_ARRAY : type == PARQUET_UINT32 ? TYPE_INT32 : TYPE_INT64;
}

static int number_meaning(enum parquet_type type)
{
	if (type == PARQUET_UINT32 || type == PARQUET_UINT64)
		return type == PARQUET_UINT32 ? AS_UINT32 : AS_UINT64;
	return type == PARQUET_TIMESTAMP ? AS_TIMESTAMP_MICROS : AS_ITSELF;
}

struct parquet_file *parquet_begin(const struct parquet_column *columns, size_t count,
				   const struct intern_table *strings, struct output *out)
{
	struct parquet_file *file = NEW(struct parquet_file);
	*file = (struct parquet_file){ columns,
				       count,
				       strings,
				       out,
				       must_zalloc(count, sizeof(*file->pending)),
				       .compressor = ZSTD_createCCtx() };
	if (!file->compressor)
		abort();
	buffer_add_text(&out->pending, "PAR1");
	return file;
}

void parquet_set_arrow_schema(struct parquet_file *file, const char *schema)
{
	file->arrow_schema = schema;
}

void parquet_add_number(struct parquet_file *file, size_t column, int64_t value)
{
	buffer_add(&file->pending[column].numbers, &value, sizeof(value));
	if (file->columns[column].type == PARQUET_UINT32)
		file->pending[column].numbers.count -= sizeof(uint32_t);
	file->pending[column].value_count++;
}

static void add_run(struct buffer *levels, bool level, size_t count)
{
	if (count) {
		buffer_add_varint(levels, count << 1);
		buffer_add_char(levels, (char)level);
	}
}

void parquet_add_texts(struct parquet_file *file, size_t column, const uint32_t *ids, size_t count)
{
	struct pending_column *pending = &file->pending[column];
	array_reserve(&pending->ids, pending->ids.count + count);
	if (count)
		memcpy(pending->ids.items + pending->ids.count, ids, count * sizeof(*ids));
	pending->ids.count += count;
	// An empty list takes the place of one value.
	size_t places = MAX(count, 1);
	pending->value_count += places;
	file->pending_values += places;
	if (is_nested(file->columns[column].type)) {
		add_run(&pending->repetitions, false, 1);
		add_run(&pending->repetitions, true, places - 1);
		add_run(&pending->definitions, count, places);
	}
}

static uint64_t position(const struct parquet_file *file)
{
	return file->out->spilled + file->out->pending.count;
}

// Writes and empties `page`. Returns the size that it has uncompressed, with its header.
static uint64_t write_page(struct parquet_file *file, int kind, size_t value_count, int encoding)
{
	array_reserve(&file->compressed, ZSTD_compressBound(file->page.count));
	size_t size =
		ZSTD_compressCCtx(file->compressor, file->compressed.items,
				  file->compressed.capacity, file->page.items, file->page.count, 1);
	if (ZSTD_isError(size))
		abort();
	uint64_t start = position(file);
	struct thrift_struct header = { &file->out->pending };
	thrift_i32(&header, 1, kind);
	thrift_i32(&header, 2, file->page.count);
	thrift_i32(&header, 3, size);
	struct thrift_struct details = thrift_nest(&header, kind == DATA_PAGE ? 5 : 7);
	thrift_i32(&details, 1, value_count);
	thrift_i32(&details, 2, encoding);
	if (kind == DATA_PAGE) {
		thrift_i32(&details, 3, RLE);
		thrift_i32(&details, 4, RLE);
	}
	thrift_end(&details);
	thrift_end(&header);
	uint64_t uncompressed = position(file) - start + file->page.count;
	buffer_add(&file->out->pending, file->compressed.items, size);
	output_spill(file->out);
	file->page.count = 0;
	return uncompressed;
}

static void add_sized(struct buffer *page, const void *bytes, uint32_t size)
{
	buffer_add(page, &size, sizeof(size));
	buffer_add(page, bytes, size);
}

// Fills `page` with the distinct strings, replaces each id by its place there, and counts them.
static size_t build_dictionary(struct parquet_file *file, struct pending_column *pending)
{
	AUTO_ARRAY ARRAY(uint32_t) used = { 0 };
	array_extend(&file->dictionary_index, intern_count(file->strings));
	array_for_each (id, &pending->ids) {
		uint32_t *index = &file->dictionary_index.items[*id];
		if (!*index) {
			*index = array_push(&used, *id) + 1;
			struct interned text = intern_get(file->strings, *id);
			add_sized(&file->page, text.bytes, text.size);
		}
		*id = *index - 1;
	}
	array_for_each (id, &used)
		file->dictionary_index.items[*id] = 0;
	return used.count;
}

// One bit-packed run, in whole bytes for each index, which zstd then shrinks best.
static void add_indices(struct buffer *page, const struct pending_column *pending, size_t distinct)
{
	size_t width = distinct <= 1 << 8 ? 1 : distinct <= 1 << 16 ? 2 : 3;
	size_t groups = (pending->ids.count + 7) / 8;
	buffer_add_char(page, (char)(width * 8));
	buffer_add_varint(page, groups << 1 | 1);
	array_reserve(page, page->count + pending->ids.count * width + sizeof(uint32_t));
	array_for_each (index, &pending->ids) {
		memcpy(page->items + page->count, index, sizeof(*index));
		page->count += width;
	}
	buffer_repeat(page, 0, (groups * 8 - pending->ids.count) * width);
}

static void add_zigzag(struct buffer *page, uint64_t value)
{
	buffer_add_varint(page, value << 1 ^ -(value >> 63));
}

// DELTA_BINARY_PACKED: each block holds the differences between values, less the smallest of them.
// Each takes whole bytes, which zstd then shrinks best.
static void add_differences(struct buffer *page, const struct pending_column *pending)
{
	enum { BLOCK = 1024 };
	const uint64_t *values = (const uint64_t *)pending->numbers.items;
	buffer_add_varint(page, BLOCK);
	buffer_add_varint(page, 1); // miniblocks in a block
	buffer_add_varint(page, pending->value_count);
	add_zigzag(page, values[0]);
	for (size_t start = 1; start < pending->value_count; start += BLOCK) {
		size_t end = MIN(start + BLOCK, pending->value_count);
		int64_t least = INT64_MAX, most = INT64_MIN;
		for (size_t i = start; i < end; i++) {
			least = MIN(least, (int64_t)(values[i] - values[i - 1]));
			most = MAX(most, (int64_t)(values[i] - values[i - 1]));
		}
		size_t width = (71 - __builtin_clzll(((uint64_t)most - least) | 1)) / 8;
		add_zigzag(page, least);
		buffer_add_char(page, (char)(width * 8));
		array_reserve(page, page->count + BLOCK * width + sizeof(uint64_t));
		for (size_t i = start; i < start + BLOCK; i++, page->count += width) {
			uint64_t above = i < end ? values[i] - values[i - 1] - least : 0;
			memcpy(page->items + page->count, &above, sizeof(above));
		}
	}
}

static const char *group_name(enum parquet_type type)
{
	return type == PARQUET_TEXT_LIST ? "list" : "key_value";
}

static const char *leaf_name(enum parquet_type type)
{
	return type == PARQUET_TEXT_LIST ? "element" : type == PARQUET_MAP_KEYS ? "key" : "value";
}

struct chunk_layout {
	uint64_t start, data_start, uncompressed;
};

static void describe_chunk(struct parquet_file *file, size_t index, struct chunk_layout layout)
{
	const struct parquet_column *column = &file->columns[index];
	struct thrift_struct chunk = { &file->groups };
	thrift_i64(&chunk, 2, 0);
	struct thrift_struct meta = thrift_nest(&chunk, 3);
	thrift_i32(&meta, 1, stored_type(column->type));
	thrift_list(&meta, 2, THRIFT_I32, 2 + is_text(column->type));
	thrift_bare_number(meta.out, column->rises ? DELTA_BINARY_PACKED : PLAIN);
	thrift_bare_number(meta.out, RLE);
	if (is_text(column->type))
		thrift_bare_number(meta.out, RLE_DICTIONARY);
	thrift_list(&meta, 3, THRIFT_TEXT, is_nested(column->type) ? 3 : 1);
	thrift_bare_text(meta.out, column->name);
	if (is_nested(column->type)) {
		thrift_bare_text(meta.out, group_name(column->type));
		thrift_bare_text(meta.out, leaf_name(column->type));
	}
	thrift_i32(&meta, 4, CODEC_ZSTD);
	thrift_i64(&meta, 5, file->pending[index].value_count);
	thrift_i64(&meta, 6, layout.uncompressed);
	thrift_i64(&meta, 7, position(file) - layout.start);
	thrift_i64(&meta, 9, layout.data_start);
	if (layout.data_start != layout.start)
		thrift_i64(&meta, 11, layout.start);
	thrift_end(&meta);
	thrift_end(&chunk);
}

// Returns its uncompressed size.
static uint64_t write_chunk(struct parquet_file *file, size_t index)
{
	struct pending_column *pending = &file->pending[index];
	struct chunk_layout layout = { .start = position(file) };
	size_t distinct = build_dictionary(file, pending);
	if (distinct)
		layout.uncompressed = write_page(file, DICTIONARY_PAGE, distinct, PLAIN);
	layout.data_start = position(file);
	if (is_nested(file->columns[index].type)) {
		add_sized(&file->page, pending->repetitions.items, pending->repetitions.count);
		add_sized(&file->page, pending->definitions.items, pending->definitions.count);
	}
	if (distinct)
		add_indices(&file->page, pending, distinct);
	bool rises = file->columns[index].rises;
	if (rises)
		add_differences(&file->page, pending);
	else
		buffer_add(&file->page, pending->numbers.items, pending->numbers.count);
	layout.uncompressed += write_page(file, DATA_PAGE, pending->value_count,
					  distinct ? RLE_DICTIONARY
					  : rises  ? DELTA_BINARY_PACKED
						   : PLAIN);
	describe_chunk(file, index, layout);
	pending->numbers.count = pending->ids.count = pending->value_count = 0;
	pending->repetitions.count = pending->definitions.count = 0;
	return layout.uncompressed;
}

static void write_group(struct parquet_file *file)
{
	struct thrift_struct group = { &file->groups };
	thrift_list(&group, 1, THRIFT_STRUCT, file->column_count);
	uint64_t size = 0;
	for (size_t i = 0; i < file->column_count; i++)
		size += write_chunk(file, i);
	thrift_i64(&group, 2, size);
	thrift_i64(&group, 3, file->pending_rows);
	thrift_end(&group);
	file->row_count += file->pending_rows;
	file->group_count++;
	file->pending_rows = file->pending_values = 0;
}

void parquet_end_row(struct parquet_file *file)
{
	if (++file->pending_rows == MAX_GROUP_ROWS || file->pending_values >= MAX_GROUP_VALUES)
		write_group(file);
}

struct schema {
	struct buffer elements;
	size_t count;
};

// A leaf has a `type`, and a group has `children`.
static void add_element(struct schema *schema, const char *name, int repetition, int type,
			size_t children, int meaning)
{
	struct thrift_struct element = { &schema->elements };
	if (!children)
		thrift_i32(&element, 1, type);
	thrift_i32(&element, 3, repetition);
	thrift_text(&element, 4, name);
	if (children)
		thrift_i32(&element, 5, children);
	if (meaning != AS_ITSELF)
		thrift_i32(&element, 6, meaning);
	thrift_end(&element);
	schema->count++;
}

static void add_column_elements(struct schema *schema, const struct parquet_column *column)
{
	bool is_list = column->type == PARQUET_TEXT_LIST;
	if (is_list || column->type == PARQUET_MAP_KEYS) {
		add_element(schema, column->name, REQUIRED, 0, 1, is_list ? AS_LIST : AS_MAP);
		add_element(schema, group_name(column->type), REPEATED, 0, is_list ? 1 : 2,
			    AS_ITSELF);
	}
	if (is_text(column->type))
		add_element(schema,
			    is_nested(column->type) ? leaf_name(column->type) : column->name,
			    REQUIRED, TYPE_BYTE_ARRAY, 0, AS_UTF8);
	else
		add_element(schema, column->name, REQUIRED, stored_type(column->type), 0,
			    number_meaning(column->type));
}

static void write_footer(struct parquet_file *file)
{
	size_t top_level = 0;
	for (size_t i = 0; i < file->column_count; i++)
		top_level += file->columns[i].type != PARQUET_MAP_VALUES;
	struct schema schema = { 0 };
	add_element(&schema, "schema", REQUIRED, 0, top_level, AS_ITSELF);
	for (size_t i = 0; i < file->column_count; i++)
		add_column_elements(&schema, &file->columns[i]);

	uint64_t start = position(file);
	struct thrift_struct footer = { &file->out->pending };
	thrift_i32(&footer, 1, 1);
	thrift_list(&footer, 2, THRIFT_STRUCT, schema.count);
	buffer_add(footer.out, schema.elements.items, schema.elements.count);
	thrift_i64(&footer, 3, file->row_count);
	thrift_list(&footer, 4, THRIFT_STRUCT, file->group_count);
	buffer_add(footer.out, file->groups.items, file->groups.count);
	if (file->arrow_schema) {
		thrift_list(&footer, 5, THRIFT_STRUCT, 1);
		struct thrift_struct pair = { footer.out };
		thrift_text(&pair, 1, "ARROW:schema");
		thrift_text(&pair, 2, file->arrow_schema);
		thrift_end(&pair);
	}
	thrift_text(&footer, 6, "sear version " SEAR_VERSION);
	thrift_end(&footer);
	uint32_t size = position(file) - start;
	buffer_add(footer.out, &size, sizeof(size));
	buffer_add_text(footer.out, "PAR1");
	free(schema.elements.items);
}

void parquet_end(struct parquet_file *file)
{
	if (file->pending_rows)
		write_group(file);
	write_footer(file);
	for (size_t i = 0; i < file->column_count; i++) {
		free(file->pending[i].numbers.items);
		free(file->pending[i].ids.items);
		free(file->pending[i].repetitions.items);
		free(file->pending[i].definitions.items);
	}
	ZSTD_freeCCtx(file->compressor);
	free(file->pending);
	free(file->groups.items);
	free(file->page.items);
	free(file->compressed.items);
	free(file->dictionary_index.items);
	free(file);
}
