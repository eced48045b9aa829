#include "analysis/kinds/heap.h"

#include <inttypes.h>

#include "analysis/kinds/trace_kind.h"
#include "analysis/profile/calls.h"
#include "analysis/profile/find_function.h"
#include "analysis/profile/selection.h"

const char *const heap_measure_names[MEASURE_COUNT] = { "peak",	    "allocated", "leaked",
							"retained", "temporary", "lost" };
const char *const heap_unit_names[HEAP_UNITS] = { "bytes", "blocks" };

enum { MAX_STAGES = 1000000 };

// The first pass finds the peak, and the second adds up.
struct heap_pass {
	struct heap *heap;
	const struct heap_query *query;
	struct selection selection;
	struct map site_index; // from thread and stack to an index into `sites`, plus one
	uint64_t row, peak_row;
	uint64_t bytes, peak_bytes;
	size_t point, stage; // the timeline point and stage of the last row
};

static bool is_selected(const struct heap_pass *pass, const struct event_batch *batch, size_t i)
{
	const uint64_t *const *column = batch->columns;
	return selection_keeps(&pass->selection,
			       column[ALLOCATION_TIME][i] - column[ALLOCATION_AGE][i],
			       column[ALLOCATION_THREAD][i], column[ALLOCATION_STACK][i]);
}

static void find_peak(void *context, const struct event_batch *batch)
{
	struct heap_pass *pass = context;
	struct heap *heap = pass->heap;
	for (size_t i = 0; i < batch->count; i++, pass->row++) {
		if (!is_selected(pass, batch, i))
			continue;
		uint64_t time_ns = batch->columns[ALLOCATION_TIME][i];
		uint64_t size = batch->columns[ALLOCATION_SIZE][i];
		while (pass->point < MIN(time_ns / heap->point_ns, HEAP_TIMELINE_POINTS - 1))
			heap->timeline[++pass->point] = pass->bytes;
		pass->bytes += batch->columns[ALLOCATION_EVENT][i] == HEAP_ALLOCATED ? size : -size;
		heap->timeline[pass->point] = MAX(heap->timeline[pass->point], pass->bytes);
		if (pass->bytes > pass->peak_bytes) {
			pass->peak_bytes = pass->bytes;
			pass->peak_row = pass->row;
			heap->peak_ns = time_ns;
		}
	}
}

static size_t stage_at(const struct heap *heap, uint64_t time_ns)
{
	size_t begun =
		count_while(i, heap->stages.count, heap->stages.items[i].start_ns <= time_ns);
	return begun ? begun - 1 : 0;
}

static void reach_stage(struct heap_pass *pass, size_t stage)
{
	for (; pass->stage < stage; pass->stage++)
		pass->heap->stages.items[pass->stage].end_bytes = pass->bytes;
}

static struct heap_site *site_of(struct heap_pass *pass, uint32_t thread, uint32_t stack)
{
	uint32_t *index = map_slot(&pass->site_index, map_pair(thread, stack));
	if (!*index)
		*index = array_push(&pass->heap->sites, (struct heap_site){ thread, stack }) + 1;
	return &pass->heap->sites.items[*index - 1];
}

static void change_amounts(struct heap_amount *amounts, const bool *affects, bool adds,
			   uint64_t size)
{
	for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
		// A block is known to be leaked, lost or temporary only at its end, so that event
		// adds to those measures while it subtracts from the others.
		bool grows = adds || measure == MEASURE_LEAKED || measure > MEASURE_RETAINED;
		amounts[measure].bytes += !affects[measure] ? 0 : grows ? size : -size;
		amounts[measure].blocks += !affects[measure] ? 0 : grows ? 1 : -1;
	}
}

static void add_typical(struct heap_pass *pass, uint32_t site, const bool *affects, uint64_t size,
			uint64_t age_ns)
{
	enum heap_measure measure = pass->query->typical_of;
	if (!heap_typical_is_of_shown(measure))
		measure = MEASURE_ALLOCATED;
	if (affects[measure])
		site_histogram_add(&pass->heap->sizes, site, size, SIZE_BITS);
	// Only the event that ends a block has its age.
	if (measure == MEASURE_ALLOCATED ? !affects[measure] : affects[measure])
		site_histogram_add(&pass->heap->lifetimes, site, age_ns, LIFETIME_BITS);
}

static void add_up(void *context, const struct event_batch *batch)
{
	struct heap_pass *pass = context;
	struct heap *heap = pass->heap;
	const uint64_t *const *column = batch->columns;
	for (size_t i = 0; i < batch->count; i++, pass->row++) {
		if (!is_selected(pass, batch, i))
			continue;
		size_t now = stage_at(heap, column[ALLOCATION_TIME][i]);
		size_t born =
			stage_at(heap, column[ALLOCATION_TIME][i] - column[ALLOCATION_AGE][i]);
		uint64_t event = column[ALLOCATION_EVENT][i];
		bool adds = event == HEAP_ALLOCATED;
		bool is_left = heap_event_is_left(event);
		uint64_t size = column[ALLOCATION_SIZE][i];
		const bool affects[MEASURE_COUNT] = {
			[MEASURE_PEAK] = pass->row <= pass->peak_row,
			[MEASURE_ALLOCATED] = adds,
			[MEASURE_LEAKED] = is_left,
			[MEASURE_RETAINED] = !is_left && born == now,
			[MEASURE_TEMPORARY] = event == HEAP_TEMPORARY,
			[MEASURE_LOST] = event == HEAP_LOST,
		};
		reach_stage(pass, now);
		// Blocks that are left at exit still count in the size of the heap at the end of
		// the last stage.
		if (!is_left || now + 1 < heap->stages.count)
			pass->bytes += adds ? size : -size;
		change_amounts(heap->stages.items[born].amounts, affects, adds, size);
		if (pass->query->has_stage && born != pass->query->stage)
			continue;
		heap->undecided.bytes += adds ? size : -size;
		heap->undecided.blocks += adds ? 1 : -1;
		change_amounts(heap->totals, affects, adds, size);
		heap->unchecked.bytes += event == HEAP_LEFT ? size : 0;
		heap->unchecked.blocks += event == HEAP_LEFT;
		struct heap_site *site =
			site_of(pass, column[ALLOCATION_THREAD][i], column[ALLOCATION_STACK][i]);
		change_amounts(site->amounts, affects, adds, size);
		if (pass->query->wants_typical)
			add_typical(pass, site - heap->sites.items, affects, size,
				    column[ALLOCATION_AGE][i]);
	}
}

struct milestone_search {
	struct heap *heap;
	const struct recording *rec;
	const struct labels *labels;
	const bool *wanted;
};

static void add_stage(void *context, const struct call_event *event)
{
	const struct milestone_search *search = context;
	if (!event->is_entry || event->is_resumed || search->heap->stages.count > MAX_STAGES)
		return;
	const struct frame *frames = search->rec->frames.items;
	uint32_t frame = call_frame(search->rec, event->stack);
	while (frames[frame].inlined_into)
		frame = frames[frame].inlined_into;
	if (search->wanted[search->labels->of_frame[frame]])
		array_push(&search->heap->stages, (struct heap_stage){ event->time_ns });
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct heap_stage *)left)->start_ns,
		       ((const struct heap_stage *)right)->start_ns);
}

static struct error *find_stages(const struct recording_file *file, const struct heap_query *query,
				 struct heap *heap)
{
	AUTO(labels_release) struct labels labels = { 0 };
	labels_make(file->rec, BY_FUNCTION, NAMES_READABLE, &labels);
	AUTO_FREE bool *wanted = must_zalloc(labels.list.count, sizeof(bool));
	const char *name;
	struct error *err = find_function(file->rec, &labels, query->milestone, wanted, &name);
	if (!err)
		err = calls_scan(file, &(struct filter){ .processes = query->filter.processes },
				 add_stage,
				 &(struct milestone_search){ heap, file->rec, &labels, wanted });
	if (err)
		return err;
	if (heap->stages.count == 1)
		return error_advise(
			error_new("no call of %s was traced, so it cannot be a milestone", name),
			"compile it for tracing or use --engine translator, and keep it from being inlined or filtered out");
	if (heap->stages.count > MAX_STAGES)
		return error_advise(error_new("%s was called over a million times", name),
				    "choose a milestone that is called less often");
	heap->milestone = string_copy(name);
	array_sort(&heap->stages, by_start);
	return NULL;
}

static struct error *run_passes(const struct recording_file *file, struct heap_pass *pass)
{
	struct heap *heap = pass->heap;
	struct error *err = recording_file_scan(file, STREAM_ALLOCATIONS, find_peak, pass);
	while (pass->point < HEAP_TIMELINE_POINTS - 1)
		heap->timeline[++pass->point] = pass->bytes;
	pass->row = pass->bytes = 0;
	if (!err)
		err = recording_file_scan(file, STREAM_ALLOCATIONS, add_up, pass);
	reach_stage(pass, heap->stages.count);
	return err;
}

// When the last process ended. This leaves out the time that sear spent afterwards.
static uint64_t run_length_ns(const struct recording *rec)
{
	uint64_t end_ns = 0;
	for (size_t row = 1; row < rec->processes.count; row++)
		end_ns = MAX(end_ns, rec->processes.items[row].end_ns
					     ?: recording_number(rec, FACT_WALL_NS));
	return end_ns;
}

struct error *heap_load(const struct recording_file *file, const struct heap_query *query,
			struct heap *out)
{
	*out = (struct heap){ .point_ns = run_length_ns(file->rec) / HEAP_TIMELINE_POINTS + 1 };
	out->filter = query->filter;
	if (!recording_number(file->rec, FACT_HEAP_TRACED))
		return error_advise(error_new("%s holds no allocations", file->path),
				    "record them with: sear trace --allocs -- COMMAND");
	if (trace_unseen_heap(file->rec))
		return error_new("%s has no heap to show: %s", file->path,
				 trace_unseen_heap(file->rec));
	if (file->rec->origins.count > 2)
		return error_advise(
			error_new("%s is a sum of runs, which has no one heap", file->path),
			"open one of the recordings that were merged");
	out->knows_temporaries = recording_number(file->rec, FACT_HEAP_CLASSIFIED);
	out->time_step_ns = recording_number(file->rec, FACT_HEAP_TIME_STEP_NS);
	array_extend(&out->stages, 1);
	struct error *err = query->milestone ? find_stages(file, query, out) : NULL;
	if (err)
		return err;
	if (query->has_stage && query->stage >= out->stages.count)
		return error_advise(error_new("there is no stage %" PRIu64, query->stage),
				    "choose one from 0 to %zu", out->stages.count - 1);
	if (query->has_stage)
		out->only_stage = &out->stages.items[query->stage];
	struct heap_pass pass = { out, query };
	err = selection_make(file->rec, &query->filter, &pass.selection);
	if (!err)
		err = run_passes(file, &pass);
	selection_release(&pass.selection);
	map_release(&pass.site_index);
	return err;
}

struct heap_typical *heap_typical_of(const struct heap *heap, const uint32_t *group_of,
				     size_t groups)
{
	AUTO_FREE struct median *sizes = site_histogram_medians(&heap->sizes, group_of, groups);
	AUTO_FREE struct median *ages = site_histogram_medians(&heap->lifetimes, group_of, groups);
	struct heap_typical *typical = must_zalloc(groups, sizeof(*typical));
	for (size_t i = 0; i < groups; i++) {
		bool is_bound = ages[i].has_zeros && ages[i].value < heap->time_step_ns;
		typical[i] = (struct heap_typical){ sizes[i].value,
						    is_bound ? heap->time_step_ns : ages[i].value,
						    sizes[i].is_known, ages[i].is_known, is_bound };
	}
	return typical;
}

void heap_release(struct heap *heap)
{
	site_histogram_release(&heap->sizes);
	site_histogram_release(&heap->lifetimes);
	free(heap->sites.items);
	free(heap->stages.items);
	free(heap->milestone);
}
