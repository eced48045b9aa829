// One measure of a trace's heap, seen as a recording of its own. No file is of this kind.
#include "analysis/kinds/heap.h"
#include "analysis/kinds/trace_kind.h"
#include "analysis/profile/summary.h"
#include "base/text.h"
#include "recording/calls.h"

static void add_amount(struct buffer *text, struct heap_amount amount)
{
	text_add_bytes(text, amount.bytes);
	buffer_add_text(text, " in ");
	summary_add_counted(text, amount.blocks, "block", "blocks");
}

static void describe_leaks(struct buffer *text, const struct recording_file *file,
			   const struct heap *heap)
{
	if (heap->totals[MEASURE_LEAKED].blocks || !heap->undecided.blocks) {
		add_amount(text, heap->totals[MEASURE_LEAKED]);
		buffer_add_text(text, recording_number(file->rec, FACT_EVENTS_WITHOUT_RING)
					      ? " never released, or whose release was lost"
					      : " never released");
	}
	if (!heap->undecided.blocks)
		return;
	buffer_add_text(text, text->count ? "; not known for " : "not known for ");
	add_amount(text, heap->undecided);
	buffer_add_text(text, file->damage ? ", in use where the recording breaks off"
					   : ", in use in processes that ran on untraced");
}

static void describe_lost(struct buffer *text, const struct heap *heap)
{
	if (heap->unchecked.blocks < heap->totals[MEASURE_LEAKED].blocks) {
		add_amount(text, heap->totals[MEASURE_LOST]);
		buffer_add_text(text, " leaked, with no pointer left at exit");
	}
	if (!heap->unchecked.blocks)
		return;
	buffer_add_text(text, text->count ? "; not known for " : "not known for ");
	add_amount(text, heap->unchecked);
	buffer_add_text(text, ", of processes that were not searched at exit()");
}

static char *describe_measure(const struct recording_file *file, enum heap_measure measure)
{
	const struct heap *heap = file->heap;
	struct buffer text = { 0 };
	if (measure == MEASURE_LEAKED)
		describe_leaks(&text, file, heap);
	else if (measure == MEASURE_LOST)
		describe_lost(&text, heap);
	else
		add_amount(&text, heap->totals[measure]);
	if (measure == MEASURE_PEAK) {
		buffer_add_text(&text, ", reached after ");
		text_add_duration(&text, heap->peak_ns);
		trace_add_resident_size(&text, file->rec);
	}
	if (measure == MEASURE_ALLOCATED)
		buffer_add_text(&text, " allocated");
	if (measure == MEASURE_ALLOCATED && heap->knows_temporaries) {
		buffer_add_text(&text, "; ");
		add_amount(&text, heap->totals[MEASURE_TEMPORARY]);
		buffer_add_text(&text, " temporary");
	}
	return buffer_take_text(&text);
}

void heap_become_recording(struct heap *heap, enum heap_measure measure,
			   struct recording_file *file)
{
	heap->shown = measure;
	enum heap_unit unit = heap->unit;
	file->heap = heap;
	recording_add_fact(file->rec, FACT_KIND, "heap");
	recording_add_fact(file->rec, FACT_METRIC, heap_unit_names[unit]);
	if (unit == HEAP_BLOCKS)
		recording_add_fact(file->rec, FACT_UNIT, heap_unit_names[unit]);
}

static struct error *scan(const struct recording_file *file, cost_sink *sink, void *context)
{
	const struct heap *heap = file->heap;
	if (!heap)
		return error_advise(
			error_new("%s is of the kind 'heap', which sear never writes", file->path),
			"copy it again, or make a new recording");
	array_for_each (site, &heap->sites) {
		uint64_t cost = heap_amount_in(site->amounts[heap->shown], heap->unit);
		if (cost)
			sink(context, &(struct cost_event){ 0, site->thread, site->stack, cost });
	}
	return NULL;
}

static void describe(const struct profile *profile, struct summary *out)
{
	static const char *const labels[] = { "Peak", "In all", "Leaked" };
	const struct heap *heap = profile->file->heap;
	for (enum heap_measure measure = 0; measure < COUNT_OF(labels); measure++)
		summary_add(out, labels[measure], describe_measure(profile->file, measure));
	if (heap->totals[MEASURE_LEAKED].blocks)
		summary_add(out, "Lost", describe_measure(profile->file, MEASURE_LOST));
	struct buffer shown = { 0 };
	if (heap->shown == MEASURE_PEAK)
		buffer_add_text(&shown, "the blocks in use at the peak");
	else
		buffer_format(&shown, "the %s blocks", heap_measure_names[heap->shown]);
	buffer_add_text(&shown,
			heap->unit == HEAP_BYTES ? ", by their bytes" : ", by their number");
	if (recording_number(profile->rec, FACT_MAPPINGS_TRACED))
		buffer_add_text(&shown, ", with anonymous mappings");
	if (heap->only_stage)
		buffer_format(&shown, "; all figures are of the blocks of stage %td",
			      heap->only_stage - heap->stages.items);
	if (heap->filter.from_ns || heap->filter.to_ns)
		buffer_add_text(&shown,
				"; only blocks that were allocated in the time range count");
	summary_add(out, "Shown", buffer_take_text(&shown));
}

static void add_notes(const struct profile *profile, struct string_list *out)
{
	static const char *const reasons[STACK_END_COUNT] = {
		[STACK_CUT_NO_UNWIND_DATA] = "at code without unwind data",
		[STACK_CUT_TOO_DEEP] = "at the limit of 256 frames",
		[STACK_CUT_BY_LOSS] = "where an event was lost",
	};
	trace_note_loss(profile->rec, out);
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		if (reasons[end] && profile->end_costs[end] > profile->total / 100)
			array_push(out,
				   string_format(
					   "%s of the %s have stacks that are cut %s.",
					   percent_of(profile->end_costs[end], profile->total).text,
					   profile->kind->units, reasons[end]));
}

const struct kind heap_kind = {
	.name = "heap",
	.title = "Bytes",
	.unit = "byte",
	.units = "bytes",
	.has_stacks = true,
	.scan = scan,
	.describe = describe,
	.add_notes = add_notes,
};
