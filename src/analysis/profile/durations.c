#include "analysis/profile/durations.h"

#include "analysis/profile/call_walk.h"
#include "analysis/profile/selection.h"

const char *const duration_names[DURATION_MEASURES] = { "mean", "median", "p99", "max" };
const struct duration_column duration_columns[DURATION_MEASURES] = {
	{ "Mean", DURATION_MEAN },
	{ "Max", DURATION_MAX },
	{ "Median", DURATION_MEDIAN },
	{ "p99", DURATION_P99 },
};

// Each doubling of the duration has this many buckets, made when they are first needed.
enum { BUCKET_BITS = 5, BUCKETS = 1 << BUCKET_BITS, OCTAVES = 64 - BUCKET_BITS + 1 };

struct histogram {
	uint64_t count, sum_ns, min_ns, max_ns;
	bool was_suspended;
	uint64_t *octaves[OCTAVES];
};

struct tally {
	struct call_walk walk;
	struct selection selection;
	struct histogram **of_stack;	// NULL if the filter drops the stack
	bool is_filtered;		// by thread or time
	const struct recording *flight; // NULL unless a flight recorder made it
};

// The slow path, for calls that set a new minimum or maximum, need new buckets or were suspended.
static void note_unusual(struct histogram *histogram, uint64_t ns, unsigned octave,
			 bool is_suspended)
{
	histogram->was_suspended |= is_suspended;
	histogram->min_ns = MIN(histogram->min_ns, ns);
	histogram->max_ns = MAX(histogram->max_ns, ns);
	if (!histogram->octaves[octave])
		histogram->octaves[octave] = must_zalloc(BUCKETS, sizeof(uint64_t));
}

CALL_WALK_INLINE void add_call(void *context, const struct walked_thread *thread,
			       const struct call_event *event)
{
	(void)thread;
	const struct tally *tally = context;
	if (event->is_entry)
		return;
	struct histogram *histogram = tally->of_stack[event->stack];
	if (!histogram || event->is_resumed ||
	    (tally->is_filtered &&
	     !selection_keeps(&tally->selection, event->start_ns, event->thread, event->stack)))
		return;
	// The trigger has cut this call off, which says nothing of the function's other calls.
	if (event->end == STEP_SUSPEND && tally->flight &&
	    event->time_ns >= tally->flight->threads.items[event->thread].end_ns)
		return;
	uint64_t ns = event->time_ns - event->start_ns;
	unsigned octave = 64 - BUCKET_BITS - __builtin_clzll(ns | (BUCKETS - 1));
	if (__builtin_expect(ns < histogram->min_ns || ns > histogram->max_ns ||
				     !histogram->octaves[octave] || event->end == STEP_SUSPEND,
			     false))
		note_unusual(histogram, ns, octave, event->end == STEP_SUSPEND);
	histogram->count++;
	histogram->sum_ns += ns;
	histogram->octaves[octave][(ns >> (octave - (octave > 0))) % BUCKETS]++;
}

static void take_batch(void *context, const struct event_batch *batch)
{
	call_walk_batch(&((struct tally *)context)->walk, batch, add_call, context);
}

// The shortest duration that this share of the calls does not exceed.
static uint64_t quantile(const struct histogram *histogram, unsigned percent)
{
	uint64_t wanted = ((unsigned __int128)histogram->count * percent + 99) / 100;
	uint64_t seen = 0;
	for (unsigned octave = 0; octave < OCTAVES; octave++)
		for (uint64_t bucket = 0; histogram->octaves[octave] && bucket < BUCKETS;
		     bucket++) {
			seen += histogram->octaves[octave][bucket];
			if (seen < wanted)
				continue;
			uint64_t width = octave ? UINT64_C(1) << (octave - 1) : 1;
			uint64_t middle = (bucket + (octave ? BUCKETS : 0)) * width + width / 2;
			return MIN(MAX(middle, histogram->min_ns), histogram->max_ns);
		}
	return histogram->max_ns;
}

static struct durations summarize(const struct histogram *histogram)
{
	if (!histogram || !histogram->count || histogram->was_suspended)
		return (struct durations){ false };
	return (struct durations){ true,
				   { histogram->sum_ns / histogram->count, quantile(histogram, 50),
				     quantile(histogram, 99), histogram->max_ns } };
}

struct error *durations_load(const struct profile *profile, const struct labels *labels,
			     struct durations **out)
{
	const struct recording *rec = profile->rec;
	size_t label_count = labels->list.count;
	AUTO_FREE struct histogram **of_label = must_zalloc(label_count, sizeof(void *));
	AUTO_FREE struct histogram **of_stack = must_zalloc(rec->stacks.count, sizeof(void *));
	for (uint32_t stack = STACK_END_COUNT; stack < rec->stacks.count; stack++) {
		if (!profile->stack_calls[stack])
			continue;
		struct histogram **histogram = &of_label[labels->of_frame[call_frame(rec, stack)]];
		if (!*histogram) {
			*histogram = NEW(struct histogram);
			(*histogram)->min_ns = UINT64_MAX;
		}
		of_stack[stack] = *histogram;
	}
	struct tally tally = { .walk.is_parallel = true, .of_stack = of_stack };
	tally.flight = recording_number(rec, FACT_TRIGGER_CALL_NS) ? rec : NULL;
	struct error *err = selection_make(rec, &profile->filter, &tally.selection);
	tally.is_filtered =
		tally.selection.threads || profile->filter.from_ns || profile->filter.to_ns;
	if (!err)
		err = call_walk_run(profile->file, &tally.walk, take_batch, add_call, &tally);
	selection_release(&tally.selection);
	*out = must_zalloc(label_count, sizeof(**out));
	for (size_t label = 0; label < label_count; label++) {
		(*out)[label] = summarize(of_label[label]);
		for (size_t octave = 0; of_label[label] && octave < OCTAVES; octave++)
			free(of_label[label]->octaves[octave]);
		free(of_label[label]);
	}
	return err;
}
