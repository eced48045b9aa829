#include "collect/loops/joining.h"

#include <math.h>

#include "collect/loops/places.h"
#include "recording/loop_values.h"
#include "recording/writer.h"

// Threads count as running side by side within a slice of this many sampling periods.
enum { SLICE_PERIODS = 50 };

struct loop_sample {
	uint64_t slice;
	uint32_t loop, thread;
	uint64_t weight;
	bool is_copy; // for a loop around the one that it fell into
};

struct joining {
	struct writer *writer;
	const struct counted_loops *counted;
	const uint32_t *loops_of_stacks;
	uint64_t period_ns;
	size_t column_count;
	uint64_t *metrics; // `column_count` for each loop
	double *elapsed;   // by loop, in periods
	uint64_t uncounted;
	ARRAY(struct loop_sample) samples;
};

static void add_sample(struct joining *joining, const uint64_t *values, uint32_t loop, bool is_copy)
{
	for (size_t column = SAMPLE_FIRST_METRIC; column < joining->column_count; column++)
		joining->metrics[loop * joining->column_count + column] += values[column];
	array_push(&joining->samples,
		   (struct loop_sample){ values[SAMPLE_TIME] / joining->period_ns / SLICE_PERIODS,
					 loop, values[SAMPLE_THREAD], values[SAMPLE_FIRST_METRIC],
					 is_copy });
}

static void add_samples(void *context, const struct event_batch *batch)
{
	struct joining *joining = context;
	uint64_t values[CHUNK_MAX_COLUMNS] = { 0 };
	for (size_t row = 0; row < batch->count; row++) {
		for (size_t column = 0; column < joining->column_count; column++)
			values[column] = batch->columns[column][row];
		writer_add_event(joining->writer, STREAM_SAMPLES, values);
		uint32_t loop = joining->loops_of_stacks[values[SAMPLE_STACK]];
		if (loop == UNCOUNTED_LOOP) {
			joining->uncounted += values[SAMPLE_FIRST_METRIC];
			loop = 0;
		}
		add_sample(joining, values, loop, false);
		while (loop && (loop = joining->counted->loops.items[loop - 1].parent))
			add_sample(joining, values, loop, true);
	}
}

static int by_slice_loop_and_thread(const void *left, const void *right)
{
	const struct loop_sample *a = left;
	const struct loop_sample *b = right;
	return COMPARE(a->slice, b->slice) ?: COMPARE(a->loop, b->loop) ?: COMPARE(a->thread, b->thread);
}

// Adds the elapsed time of one loop in one slice: its samples divided among the threads that ran
// side by side, or those of its busiest thread if these stand out from the noise. Returns the first
// sample of the next loop.
static const struct loop_sample *add_elapsed(double *elapsed, const struct loop_sample *first,
					     const struct loop_sample *end, double busy_cpus)
{
	double total = 0;
	double longest = 0;
	double own = 0;
	double threads = 0;
	const struct loop_sample *at = first;
	for (; at < end && at->loop == first->loop; at++) {
		bool is_new = at == first || at[-1].thread != at->thread;
		threads += is_new;
		own = (is_new ? 0 : own) + (double)at->weight;
		longest = MAX(longest, own);
		total += (double)at->weight;
	}
	double noise = sqrt(longest * MAX(0, 1 - longest / SLICE_PERIODS));
	elapsed[first->loop] += MAX(total / MIN(threads, busy_cpus), longest - 2 * noise);
	return at;
}

static void find_elapsed(struct joining *joining)
{
	array_sort(&joining->samples, by_slice_loop_and_thread);
	for (size_t first = 0, end = 0; first < joining->samples.count; first = end) {
		const struct loop_sample *samples = joining->samples.items;
		uint64_t total = 0;
		for (; end < joining->samples.count && samples[end].slice == samples[first].slice;
		     end++)
			total += samples[end].is_copy ? 0 : samples[end].weight;
		// A slice may hold a few samples more than its length.
		double busy_cpus = MAX(1, ceil((double)total / SLICE_PERIODS - 0.1));
		for (const struct loop_sample *at = samples + first; at < samples + end;)
			at = add_elapsed(joining->elapsed, at, samples + end, busy_cpus);
	}
}

static void write_loop(const struct joining *joining, struct recording *rec,
		       const struct counted_loop *loop, uint32_t id, uint32_t location)
{
	const uint64_t *metrics = &joining->metrics[id * joining->column_count];
	uint64_t row[CHUNK_MAX_COLUMNS + 1] = { 0, location, loop->counts[LOOP_ENTRIES],
						loop->counts[LOOP_TRIPS] };
	for (size_t column = SAMPLE_FIRST_METRIC; column < joining->column_count; column++)
		row[LOOP_FIRST_METRIC + column - SAMPLE_FIRST_METRIC] = metrics[column];
	writer_add_event(joining->writer, STREAM_LOOPS, row);

	uint64_t values[LOOP_VALUE_KINDS] = {
		[LOOP_CPU_NS] = metrics[SAMPLE_FIRST_METRIC] * joining->period_ns,
		[LOOP_ELAPSED_NS] = (uint64_t)(joining->elapsed[id] * (double)joining->period_ns),
		[LOOP_STRIDE] = loop->stride,
		[LOOP_IS_MODELLED] = loop->is_modelled,
	};
	memcpy(values, loop->counts, sizeof(loop->counts));
	for (size_t kind = LOOP_BYTES_LOADED; kind < LOOP_VALUE_KINDS; kind++)
		if (values[kind])
			writer_add_event(
				joining->writer, STREAM_WORK,
				(uint64_t[]){ location,
					      recording_intern(rec, loop_value_names[kind]),
					      values[kind] });
}

struct error *write_roofline(const struct recording_file *timed,
			     const struct counted_loops *counted, struct output *out)
{
	struct recording *rec = timed->rec;
	AUTO_FREE uint32_t *loops_of_stacks = find_loops_of_stacks(rec, counted);
	AUTO_FREE uint32_t *locations = add_loop_locations(rec, counted);
	array_for_each (note, &counted->notes)
		recording_add_note(rec, "%s", *note);

	struct stream_column columns[CHUNK_MAX_COLUMNS];
	size_t column_count = stream_columns(rec, STREAM_SAMPLES, columns);
	size_t rows = counted->loops.count + 1;
	AUTO(writer_drop) struct writer *writer = writer_new(rec, out);
	AUTO_FREE uint64_t *metrics = must_zalloc(rows * column_count, sizeof(uint64_t));
	AUTO_FREE double *elapsed = must_zalloc(rows, sizeof(double));
	struct joining joining = { writer,	    counted,
				   loops_of_stacks, recording_number(rec, FACT_PERIOD_NS) ?: 1,
				   column_count,    metrics,
				   elapsed };
	struct error *err = recording_file_scan(timed, STREAM_SAMPLES, add_samples, &joining);
	find_elapsed(&joining);
	free(joining.samples.items);
	if (err)
		return err;
	for (uint32_t i = 0; i < counted->loops.count; i++) {
		const struct counted_loop *loop = &counted->loops.items[i];
		write_loop(&joining, rec, loop, i + 1, locations[i]);
		if (loop->parent)
			writer_add_event(writer, STREAM_NESTING,
					 (uint64_t[]){ locations[i], locations[loop->parent - 1] });
	}
	// A stray sample may fall just before a loop that is never entered.
	if (joining.uncounted > 2)
		recording_add_note(rec, "The two passes did different work: some loops ran only "
					"in the first, and have no row.");
	return writer_finish(writer);
}
