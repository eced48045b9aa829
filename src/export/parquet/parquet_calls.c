// A trace as sftrace's Parquet: a row for each entry and exit, and the functions in NAME.symtab.
#include "analysis/profile/calls.h"
#include "base/text.h"
#include "export/calls.h"
#include "export/parquet/parquet_file.h"

enum { FRAME_ID, PARENT, TID, FUNC_ID, TIME, KIND };
enum { KIND_ENTRY = 1, KIND_EXIT, KIND_TAIL_CALL };
enum { MODULE_SHIFT = 48 };

static const struct parquet_column call_columns[] = {
	{ "frame_id", PARQUET_UINT64, .rises = true },
	{ "parent", PARQUET_UINT64, .rises = true },
	{ "tid", PARQUET_UINT32 },
	{ "func_id", PARQUET_UINT64 },
	{ "time", PARQUET_INT64, .rises = true },
	{ "kind", PARQUET_UINT32 },
};

// Parquet has no type for a duration. This is those columns as a serialized Arrow schema in base64,
// with `time` as duration[ns].
static const char arrow_schema[] =
	"/////2gBAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAYAAAAEAQAAxAAAAJgA"
	"AABoAAAANAAAAAQAAAAk////AAAAAhAAAAAYAAAABAAAAAAAAAAEAAAAa2luZAAAAAAS////IAAAAFD///8AAAAS"
	"EAAAABwAAAAEAAAAAAAAAAQAAAB0aW1lAAAGAAgABgAGAAAAAAADAID///8AAAACEAAAABgAAAAEAAAAAAAAAAcA"
	"AABmdW5jX2lkAG7///9AAAAArP///wAAAAIQAAAAFAAAAAQAAAAAAAAAAwAAAHRpZACW////IAAAANT///8AAAAC"
	"EAAAABgAAAAEAAAAAAAAAAYAAABwYXJlbnQAAML///9AAAAAEAAUAAgAAAAHAAwAAAAQABAAAAAAAAACEAAAACAA"
	"AAAEAAAAAAAAAAgAAABmcmFtZV9pZAAABgAIAAQABgAAAEAAAAA=";

static const struct parquet_column symbol_columns[] = {
	{ "func_id", PARQUET_UINT64 },
	{ "name", PARQUET_TEXT },
	{ "file", PARQUET_TEXT },
};

struct exported_thread {
	uint32_t number; // its `tid` in the export plus one, or 0 before its first event
	ARRAY(uint64_t) frame_ids;
};

struct call_export {
	struct export_job *job;
	struct parquet_file *calls, *symbols;
	struct intern_table texts;
	struct exported_thread *threads;
	uint64_t *func_ids; // by stack; 0 until it is used
	struct map module_numbers, known_ids;
	uint32_t thread_count;
	uint64_t frame_count;
};

static void add_printable(struct call_export *export, size_t column, const char *text)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	text_add_printable(&printable, text);
	uint32_t id = intern_text(&export->texts, buffer_text(&printable));
	parquet_add_texts(export->symbols, column, &id, 1);
}

// A function's id is its address, with the number of its module in the bits from MODULE_SHIFT up.
// Modules are numbered from 0, in the order of their first calls.
static uint64_t define_function(struct call_export *export, uint32_t stack)
{
	const struct recording *rec = export->job->rec;
	const struct labels *labels = &export->job->labels;
	const struct location *location = &rec->locations.items[rec->stacks.items[stack].location];
	uint32_t *module = map_slot(&export->module_numbers, location->module);
	*module = *module ?: export->module_numbers.count;
	uint64_t id = (uint64_t)(*module - 1) << MODULE_SHIFT | location->address;
	if (map_get(&export->known_ids, id))
		return id;
	*map_slot(&export->known_ids, id) = true;
	const struct label *label = &labels->list.items[labels->of_frame[call_frame(rec, stack)]];
	AUTO_FREE char *place = string_format("%s:%u", label->file, label->line);
	parquet_add_number(export->symbols, 0, (int64_t)id);
	add_printable(export, 1, label->name);
	add_printable(export, 2, place);
	parquet_end_row(export->symbols);
	return id;
}

static void add_row(void *context, const struct call_event *event)
{
	struct call_export *export = context;
	struct exported_thread *thread = &export->threads[event->thread];
	thread->number = thread->number ?: ++export->thread_count;
	if (!export->func_ids[event->stack])
		export->func_ids[event->stack] = define_function(export, event->stack);
	if (event->is_entry) {
		thread->frame_ids.count = event->depth;
		array_push(&thread->frame_ids, ++export->frame_count);
	}
	const uint64_t *frame_id = &thread->frame_ids.items[event->depth];
	const uint64_t row[] = {
		[FRAME_ID] = *frame_id,
		[PARENT] = event->depth ? frame_id[-1] : 0,
		[TID] = thread->number - 1,
		[FUNC_ID] = export->func_ids[event->stack],
		[TIME] = event->time_ns,
		[KIND] = event->is_entry		? KIND_ENTRY
			 : event->end == STEP_TAIL_CALL ? KIND_TAIL_CALL
							: KIND_EXIT,
	};
	for (size_t column = 0; column < COUNT_OF(row); column++)
		parquet_add_number(export->calls, column, (int64_t)row[column]);
	parquet_end_row(export->calls);
}

struct error *parquet_write_calls(struct export_job *job)
{
	if (!job->out->is_regular)
		return error_advise(
			error_new("a trace as Parquet is two files, OUT and OUT.symtab"),
			"give a file name to -o");
	AUTO_FREE char *symbols_path = string_format("%s.symtab", job->out->name);
	AUTO(output_drop) struct output *symbols_out = NULL;
	struct error *err = output_open_like(symbols_path, job->out->name, &symbols_out);
	if (err)
		return err;
	const struct recording *rec = job->rec;
	struct call_export export = {
		job,
		.threads = must_zalloc(rec->threads.count, sizeof(*export.threads)),
		.func_ids = must_zalloc(rec->stacks.count, sizeof(uint64_t)),
	};
	export.calls = parquet_begin(call_columns, COUNT_OF(call_columns), &export.texts, job->out);
	export.symbols =
		parquet_begin(symbol_columns, COUNT_OF(symbol_columns), &export.texts, symbols_out);
	parquet_set_arrow_schema(export.calls, arrow_schema);
	err = calls_scan(job->file, &job->options->filter, add_row, &export);
	parquet_end(export.calls);
	parquet_end(export.symbols);
	for (size_t row = 0; row < rec->threads.count; row++)
		free(export.threads[row].frame_ids.items);
	free(export.threads);
	free(export.func_ids);
	map_release(&export.module_numbers);
	map_release(&export.known_ids);
	intern_release(&export.texts);
	return err ?: output_flush(job->out) ?: output_finish(symbols_out);
}
