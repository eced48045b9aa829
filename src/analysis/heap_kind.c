// One measure of a trace's heap, seen as a recording of its own. No file is of this kind.
#include "analysis/heap.h"
#include "analysis/summary.h"
#include "analysis/trace_kind.h"
#include "base/text.h"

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
		buffer_add_text(text, recording_number(file->rec, "homeless_events")
					      ? " were never released, or their release was lost"
					      : " were never released");
	}
	if (!heap->undecided.blocks)
		return;
	buffer_add_text(text, text->count ? "; not known for " : "not known for ");
	add_amount(text, heap->undecided);
	buffer_add_text(text, file->damage ? ", in use where the recording breaks off"
					   : ", in use in processes that ran on untraced");
}

static void add_amount_fact(struct recording_file *file, const struct heap *heap,
			    enum heap_measure measure)
{
	AUTO_BUFFER struct buffer text = { 0 };
	if (measure == MEASURE_LEAKED)
		describe_leaks(&text, file, heap);
	else
		add_amount(&text, heap->totals[measure]);
	if (measure == MEASURE_PEAK) {
		buffer_add_text(&text, ", in use after ");
		text_add_duration(&text, heap->peak_ns);
	}
	if (measure == MEASURE_ALLOCATED)
		buffer_add_text(&text, " were allocated");
	recording_add_fact(file->rec, heap_measure_names[measure], buffer_text(&text));
}

// The costs travel in the table of strings, as the vdso's image does.
void heap_become_recording(const struct heap *heap, enum heap_measure measure,
			   struct recording_file *file)
{
	struct recording *rec = file->rec;
	AUTO_ARRAY ARRAY(struct cost_event) costs = { 0 };
	array_for_each (site, &heap->sites)
		if (site->amounts[measure].bytes)
			array_push(&costs, (struct cost_event){ 0, site->thread, site->stack,
								site->amounts[measure].bytes });
	recording_set_number(
		rec, "heap_costs",
		intern_bytes(&rec->strings, costs.items, costs.count * sizeof(*costs.items)));
	recording_add_fact(rec, "kind", "heap");
	recording_add_fact(rec, "metric", "bytes");
	recording_add_fact(rec, "heap_measure", heap_measure_names[measure]);
	for (enum heap_measure each = 0; each < MEASURE_RETAINED; each++)
		add_amount_fact(file, heap, each);
}

static struct error *scan(const struct recording_file *file, cost_sink *sink, void *context)
{
	const struct recording *rec = file->rec;
	uint64_t id = recording_number(rec, "heap_costs");
	struct interned costs =
		intern_get(&rec->strings, id < intern_count(&rec->strings) ? id : 0);
	struct cost_event event;
	for (size_t at = 0; at + sizeof(event) <= costs.size; at += sizeof(event)) {
		memcpy(&event, costs.bytes + at, sizeof(event));
		if (event.thread < rec->threads.count && event.stack < rec->stacks.count)
			sink(context, &event);
	}
	return NULL;
}

static void describe(const struct profile *profile, struct summary *out)
{
	static const char *const labels[] = { "Peak", "In all", "Leaked" };
	for (size_t i = 0; i < COUNT_OF(labels); i++)
		summary_add(out, labels[i],
			    string_copy(recording_fact(profile->rec, heap_measure_names[i]) ?: ""));
	const char *stage = recording_fact(profile->rec, "heap_stage");
	summary_add(out, "Shown",
		    string_format(
			    "%s bytes%s%s", recording_fact(profile->rec, "heap_measure") ?: "",
			    stage ? "; all figures are of the blocks of stage " : "", stage ?: ""));
}

static void add_notes(const struct profile *profile, struct string_list *out)
{
	static const char *const reasons[STACK_END_COUNT] = {
		[STACK_CUT_NO_UNWIND_DATA] = "at code without unwind data",
		[STACK_CUT_TOO_DEEP] = "at the limit of 256 frames",
	};
	trace_note_loss(profile->rec, out);
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		if (reasons[end] && profile->end_costs[end] > profile->total / 100)
			array_push(out,
				   string_format(
					   "%s of the bytes have stacks that are cut %s.",
					   percent_of(profile->end_costs[end], profile->total).text,
					   reasons[end]));
}

const struct kind heap_kind = {
	.name = "heap",
	.title = "Bytes",
	.unit = "byte",
	.units = "bytes",
	.scan = scan,
	.describe = describe,
	.add_notes = add_notes,
};
