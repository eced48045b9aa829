#include "recording/merge.h"

#include "recording/limits.h"
#include "recording/merge_facts.h"
#include "recording/writer.h"

struct merger {
	struct recording *rec;
	struct recording *facts; // kept apart, as they are final only after the last input
	struct writer *writer;
	// The rows so far by their contents; an id here is an id in the table, less its reserved
	// rows.
	struct intern_table distinct[TABLE_COUNT];
	struct map stack_children;
};

// One input, and what its rows became.
struct input {
	struct merger *merger;
	struct recording *rec;
	uint32_t *new_id[TABLE_STRINGS + 1];
	enum stream_id stream;
	struct stream_column columns[CHUNK_MAX_COLUMNS];
	size_t column_count;
};

struct merger *merger_new(struct output *out)
{
	struct merger *merger = NEW(struct merger);
	merger->rec = recording_new();
	merger->writer = writer_new(merger->rec, out);
	return merger;
}

static uint32_t new_string(struct input *input, text_id id)
{
	struct interned text = intern_get(&input->rec->strings, id);
	return intern_bytes(&input->merger->rec->strings, text.bytes, text.size);
}

static uint64_t translate(struct input *input, enum table_id target, uint64_t value)
{
	if (target == TABLE_NONE)
		return value;
	return target == TABLE_STRINGS ? new_string(input, value) : input->new_id[target][value];
}

static void translate_row(struct input *input, const struct table *table, size_t id, char *row)
{
	const char *old = table_rows(input->rec, table).items + id * table->row_size;
	for (const struct field *field = table->fields; field->name; field++) {
		uint64_t value = 0;
		memcpy(&value, old + field->offset, field->size);
		value = translate(input, field->refers_to, value);
		memcpy(row + field->offset, &value, field->size);
	}
}

static uint32_t append_row(struct recording *rec, const struct table *table, const void *row)
{
	size_t id = table_rows(rec, table).count;
	table_extend(rec, table, id + 1);
	memcpy(table_rows(rec, table).items + id * table->row_size, row, table->row_size);
	return id;
}

union row {
	struct process process;
	struct module module;
	struct stack_node stack;
	struct function function;
	// The same address may mean other code on another machine, so its frame is part of its key.
	struct {
		struct location location;
		uint32_t frame;
	} named;
	char bytes[64];
};

// Clears what differs between machines that run the same code.
static void reduce_to_key(const struct recording *rec, enum table_id table, union row *key)
{
	if (table == TABLE_MODULES && key->module.kind == MODULE_KERNEL)
		key->module.build_id = 0;
	else if (table == TABLE_MODULES && key->module.build_id)
		key->module.path = key->module.size = key->module.mtime_ns = 0;
	// A function's address is no part of its key: the kernel is at another address after each
	// boot, and one run may see only inlined copies of a function that another sees out of
	// line.
	else if (table == TABLE_FUNCTIONS && key->function.symbol &&
		 (key->function.file ||
		  rec->modules.items[key->function.module].kind == MODULE_KERNEL))
		key->function.address = key->function.size = 0;
}

static uint32_t add_distinct(struct input *input, enum table_id table, const union row *row)
{
	struct recording *rec = input->merger->rec;
	union row key;
	memcpy(&key, row, sizeof(key));
	reduce_to_key(rec, table, &key);
	uint32_t id = intern_bytes(&input->merger->distinct[table], &key, sizeof(key));
	if (id == table_rows(rec, &tables[table]).count) {
		append_row(rec, &tables[table], row);
		if (table == TABLE_LOCATIONS)
			array_push(&rec->location_frames, row->named.frame);
	} else if (table == TABLE_FUNCTIONS && !rec->functions.items[id].address) {
		rec->functions.items[id] = row->function;
		writer_row_changed(input->merger->writer, table, id);
	}
	return id;
}

static uint32_t add_row(struct input *input, enum table_id table, size_t old_id, union row *row)
{
	struct merger *merger = input->merger;
	if (table == TABLE_PROCESSES && !row->process.origin)
		row->process.origin = merger->rec->origins.count - 1;
	if (table == TABLE_ORIGINS || table == TABLE_PROCESSES || table == TABLE_THREADS)
		return append_row(merger->rec, &tables[table], row);
	if (table == TABLE_LOCATIONS)
		row->named.frame =
			input->new_id[TABLE_FRAMES][input->rec->location_frames.items[old_id]];
	if (table != TABLE_STACKS)
		return add_distinct(input, table, row);
	uint32_t *child =
		map_slot(&merger->stack_children, map_pair(row->stack.parent, row->stack.location));
	if (!*child)
		*child = array_push(&merger->rec->stacks, row->stack);
	return *child;
}

static void add_tables(struct input *input)
{
	static const enum table_id order[] = {
		TABLE_ORIGINS, TABLE_PROCESSES, TABLE_THREADS, TABLE_MODULES,	   TABLE_FUNCTIONS,
		TABLE_FRAMES,  TABLE_LOCATIONS, TABLE_STACKS,  TABLE_SOURCE_FILES,
	};
	for (size_t i = 0; i < COUNT_OF(order); i++) {
		const struct table *table = &tables[order[i]];
		size_t count = table_rows(input->rec, table).count;
		uint32_t *new_id = input->new_id[order[i]] = must_zalloc(count, sizeof(uint32_t));
		for (size_t id = 0; id < table->reserved_rows; id++)
			new_id[id] = id;
		for (size_t id = table->reserved_rows; id < count; id++) {
			union row row = { .bytes = { 0 } };
			translate_row(input, table, id, row.bytes);
			new_id[id] = add_row(input, order[i], id, &row);
		}
	}
}

static void add_events(void *context, const struct event_batch *batch)
{
	struct input *input = context;
	for (size_t row = 0; row < batch->count; row++) {
		uint64_t values[CHUNK_MAX_COLUMNS];
		for (size_t i = 0; i < input->column_count; i++)
			values[i] = translate(input, input->columns[i].refers_to,
					      batch->columns[i][row]);
		writer_add_event(input->merger->writer, input->stream, values);
	}
}

// The facts that define the columns of the streams (`essential`) are copied before any event, and
// the rest after the last input.
static void copy_facts(struct merger *merger, bool essential)
{
	for (size_t i = 1; i < merger->facts->facts.count; i++) {
		const struct fact *fact = &merger->facts->facts.items[i];
		enum fact_key key = fact_key_of(recording_text(merger->facts, fact->key));
		if ((key == FACT_KIND || key == FACT_METRIC) == essential)
			recording_copy_fact(merger->rec, merger->facts, fact);
	}
}

struct error *merger_add(struct merger *merger, const struct recording_file *file)
{
	bool is_first = !merger->facts;
	if (file->damage)
		recording_set_number(file->rec, FACT_INCOMPLETE, true);
	struct error *err = merge_facts(&merger->facts, file->rec);
	if (err)
		return error_wrap(err, "cannot merge %s", file->path);
	if (is_first)
		copy_facts(merger, true);
	if (file->rec->origins.count == 1)
		array_push(&file->rec->origins, recording_origin(file->rec, 0));

	struct input input = { merger, file->rec };
	add_tables(&input);
	err = limits_check_rows(merger->rec);
	if (err)
		err = error_wrap(err, "cannot add %s to the sum", file->path);
	for (input.stream = 0; !err && input.stream < STREAM_COUNT; input.stream++) {
		input.column_count = stream_columns(file->rec, input.stream, input.columns);
		err = recording_file_scan(file, input.stream, add_events, &input);
	}
	for (size_t i = 0; i < COUNT_OF(input.new_id); i++)
		free(input.new_id[i]);
	return err ? err : writer_flush(merger->writer);
}

struct error *merger_finish(struct merger *merger)
{
	copy_facts(merger, false);
	return writer_finish(merger->writer);
}

void merger_free(struct merger *merger)
{
	if (!merger)
		return;
	writer_free(merger->writer);
	recording_free(merger->rec);
	recording_free(merger->facts);
	for (size_t i = 0; i < TABLE_COUNT; i++)
		intern_release(&merger->distinct[i]);
	map_release(&merger->stack_children);
	free(merger);
}
