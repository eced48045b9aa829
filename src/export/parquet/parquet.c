// One Parquet row for each sample, complete in itself, so that a folder of files is one dataset.
#include "base/clock.h"
#include "export/parquet/parquet_file.h"
#include "export/paths.h"
#include "export/pool.h"
#include "export/waiting.h"

enum {
	HOST,
	LABEL_KEYS,
	LABEL_VALUES,
	TIME,
	PID,
	TID,
	PROCESS,
	THREAD,
	FUNCTION,
	MODULE,
	SOURCE,
	LINE,
	STACK,
	STACK_END,
	SAMPLES,
	CPU_NS,
	COLUMN_COUNT
};

static const struct parquet_column columns[COLUMN_COUNT] = {
	[HOST] = { "host", PARQUET_TEXT },
	[LABEL_KEYS] = { "labels", PARQUET_MAP_KEYS },
	[LABEL_VALUES] = { "labels", PARQUET_MAP_VALUES },
	[TIME] = { "time", PARQUET_TIMESTAMP },
	[PID] = { "pid", PARQUET_INT64 },
	[TID] = { "tid", PARQUET_INT64 },
	[PROCESS] = { "process", PARQUET_TEXT },
	[THREAD] = { "thread", PARQUET_TEXT },
	[FUNCTION] = { "function", PARQUET_TEXT },
	[MODULE] = { "module", PARQUET_TEXT },
	[SOURCE] = { "file", PARQUET_TEXT },
	[LINE] = { "line", PARQUET_INT64 },
	[STACK] = { "stack", PARQUET_TEXT_LIST },
	[STACK_END] = { "stack_end", PARQUET_TEXT },
	[SAMPLES] = { "samples", PARQUET_INT64 },
	[CPU_NS] = { "cpu_ns", PARQUET_INT64 },
};

// Texts are ids in the pool.
struct thread_columns {
	bool is_filled;
	uint32_t host, process, name;
	uint64_t start_unix_ns;
	ARRAY(uint32_t) keys, values;
};

struct frame_columns {
	uint32_t module, file;
	bool is_wait;
};

// Samples are looked up in batches, so that their cache misses overlap.
enum { BATCH_SIZE = 512 };

struct batch {
	size_t count;
	struct timeline_sample samples[BATCH_SIZE];
	uint32_t threads[BATCH_SIZE], frames[BATCH_SIZE];
	uint8_t ends[BATCH_SIZE];
};

struct rows {
	struct export_job *job;
	struct batch batch;
	struct parquet_file *file;
	struct intern_table pool;
	struct paths paths;
	struct thread_columns *threads;
	struct frame_columns *frames;
	uint32_t *name_of_label;
	uint32_t stack_ends[STACK_END_COUNT];
	uint64_t period_ns;
};

static const struct thread_columns *columns_of_thread(struct rows *rows, uint32_t id)
{
	struct recording *rec = rows->job->rec;
	struct thread_columns *out = &rows->threads[id];
	if (out->is_filled)
		return out;
	const struct thread *thread = &rec->threads.items[id];
	struct origin origin = recording_origin(rec, thread->process);
	out->is_filled = true;
	out->host = pool_add(&rows->pool, recording_text(rec, origin.host));
	out->process = pool_add(&rows->pool,
				recording_text(rec, rec->processes.items[thread->process].name));
	out->name = pool_add(&rows->pool, recording_text(rec, thread->name));
	out->start_unix_ns = origin.start_unix_ns;
	AUTO_FREE char *pairs = string_copy(recording_text(rec, origin.labels));
	for (char *rest = pairs, *key, *value; origin_next_label(&rest, &key, &value);) {
		array_push(&out->keys, pool_add(&rows->pool, key));
		array_push(&out->values, pool_add(&rows->pool, value));
	}
	return out;
}

static void add_text(struct rows *rows, size_t column, uint32_t id)
{
	parquet_add_texts(rows->file, column, &id, 1);
}

static void add_row(struct rows *rows, size_t index)
{
	const struct timeline_sample *sample = &rows->batch.samples[index];
	uint32_t thread_id = rows->batch.threads[index];
	const struct recording *rec = rows->job->rec;
	const struct thread *thread = &rec->threads.items[thread_id];
	const struct thread_columns *task = columns_of_thread(rows, thread_id);
	add_text(rows, HOST, task->host);
	parquet_add_texts(rows->file, LABEL_KEYS, task->keys.items, task->keys.count);
	parquet_add_texts(rows->file, LABEL_VALUES, task->values.items, task->values.count);
	parquet_add_number(rows->file, TIME,
			   (int64_t)((task->start_unix_ns + sample->time_ns) / NS_PER_US));
	parquet_add_number(rows->file, PID, rec->processes.items[thread->process].pid);
	parquet_add_number(rows->file, TID, thread->tid);
	add_text(rows, PROCESS, task->process);
	add_text(rows, THREAD, task->name);

	uint32_t frame = rows->batch.frames[index];
	add_text(rows, FUNCTION, rows->name_of_label[rows->job->labels.of_frame[frame]]);
	add_text(rows, MODULE, rows->frames[frame].module);
	add_text(rows, SOURCE, rows->frames[frame].file);
	parquet_add_number(rows->file, LINE, rec->frames.items[frame].line);
	paths_find_and_keep(&rows->paths, sample->stack);
	array_for_each (label, &rows->paths.labels)
		*label = rows->name_of_label[*label];
	parquet_add_texts(rows->file, STACK, rows->paths.labels.items, rows->paths.labels.count);
	add_text(rows, STACK_END, rows->stack_ends[rows->batch.ends[index]]);
	parquet_add_number(rows->file, SAMPLES, (int64_t)sample->weight);
	uint64_t cpu_ns = rows->frames[frame].is_wait ? 0 : sample->weight * rows->period_ns;
	parquet_add_number(rows->file, CPU_NS, (int64_t)cpu_ns);
	parquet_end_row(rows->file);
}

static void add_batch(struct rows *rows)
{
	const struct recording *rec = rows->job->rec;
	struct batch *batch = &rows->batch;
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t stack = batch->samples[i].stack;
		batch->frames[i] = rec->location_frames.items[rec->stacks.items[stack].location];
		batch->ends[i] = rows->job->profile->stack_ends[stack];
		batch->samples[i].stack = rows->paths.node_of_stack[stack];
	}
	for (size_t i = 0; i < batch->count; i++) {
		paths_prefetch(&rows->paths, &batch->samples[i], batch->count - i);
		add_row(rows, i);
	}
	batch->count = 0;
}

static void add_sample(void *context, uint64_t time_ns, uint32_t thread, uint32_t stack,
		       uint64_t cost)
{
	struct batch *batch = &((struct rows *)context)->batch;
	batch->samples[batch->count] = (struct timeline_sample){ time_ns, stack, cost };
	batch->threads[batch->count] = thread;
	if (++batch->count == BATCH_SIZE)
		add_batch(context);
}

static void pool_names(struct rows *rows)
{
	const struct recording *rec = rows->job->rec;
	const struct labels *labels = &rows->job->labels;
	rows->name_of_label = must_zalloc(labels->list.count, sizeof(uint32_t));
	for (size_t id = 0; id < labels->list.count; id++)
		rows->name_of_label[id] = pool_add(&rows->pool, labels->list.items[id].name);
	rows->frames = must_zalloc(rec->frames.count, sizeof(*rows->frames));
	for (size_t id = 0; id < rec->frames.count; id++) {
		rows->frames[id].module =
			pool_add(&rows->pool, labels->list.items[labels->of_frame[id]].module);
		rows->frames[id].file =
			pool_add(&rows->pool, recording_text(rec, rec->frames.items[id].file));
		rows->frames[id].is_wait = frame_is_wait(rec, id);
	}
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		rows->stack_ends[end] = pool_add(&rows->pool, end == STACK_COMPLETE   ? "complete"
							      : end == STACK_INFERRED ? "inferred"
										      : "cut");
}

struct error *parquet_write(struct export_job *job)
{
	struct rows rows = { job, .period_ns = recording_number(job->rec, FACT_PERIOD_NS) };
	rows.threads = must_zalloc(job->rec->threads.count, sizeof(*rows.threads));
	pool_names(&rows);
	paths_make(job, &rows.paths);
	struct parquet_column named[COLUMN_COUNT];
	memcpy(named, columns, sizeof(named));
	named[SAMPLES].name = job->profile->kind->units;
	rows.file = parquet_begin(named, COLUMN_COUNT, &rows.pool, job->out);
	struct error *err = profile_scan(job->file, &job->options->filter, add_sample, &rows);
	add_batch(&rows);
	parquet_end(rows.file);
	for (size_t id = 0; id < job->rec->threads.count; id++) {
		free(rows.threads[id].keys.items);
		free(rows.threads[id].values.items);
	}
	paths_release(&rows.paths);
	intern_release(&rows.pool);
	free(rows.threads);
	free(rows.frames);
	free(rows.name_of_label);
	return err;
}
