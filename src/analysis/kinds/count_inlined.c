#include "analysis/kinds/count_inlined.h"

#include "analysis/profile/summary.h"
#include "base/text.h"

enum { MAX_NAMES = 3, MAX_NAME_WIDTH = 80 };
// Nearly every pattern matches some small inlined function, as the loader has one called malloc.
// So only a miss of more than this part of the result is refused.
enum { TOLERATED_DIVISION = 10 };

struct function_state {
	bool matches;
	bool has_context, has_unmatched_context;
	uint64_t missed; // in its inlined copies, with what they call
};

// The search for one pattern. Stacks and frames are as they were before any were hidden.
struct search {
	const struct recording *rec;
	const struct stack_node *stacks;
	const uint32_t *location_frames;
	const struct selection *of_pattern, *of_filter;
	struct function_state *functions;
	uint64_t whole, selected; // instructions
};

static struct function_state *holder_of(const struct search *search, uint32_t location)
{
	const struct frame *frames = search->rec->frames.items;
	uint32_t frame = search->location_frames[location];
	while (frames[frame].inlined_into)
		frame = frames[frame].inlined_into;
	return &search->functions[frames[frame].function];
}

// The cost goes to the outermost inlined function that matches, unless the pattern selects the
// function that holds it wherever that is called.
static void add_missed(const struct search *search, uint32_t location, uint64_t cost)
{
	const struct function_state *holder = holder_of(search, location);
	if (holder->matches || (holder->has_context && !holder->has_unmatched_context))
		return;
	const struct frame *frames = search->rec->frames.items;
	struct function_state *outermost = NULL;
	for (uint32_t id = search->location_frames[location]; id; id = frames[id].inlined_into)
		if (search->functions[frames[id].function].matches)
			outermost = &search->functions[frames[id].function];
	if (outermost)
		outermost->missed += cost;
}

static void visit_contexts(void *context, const struct event_batch *batch)
{
	struct search *search = context;
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t stack = batch->columns[CONTEXT_STACK][i];
		struct function_state *function = holder_of(search, search->stacks[stack].location);
		function->has_context = true;
		function->has_unmatched_context |= !search->of_pattern->stacks[stack];
		search->whole += batch->columns[CONTEXT_SELF][i];
		if (search->of_filter->stacks[stack])
			search->selected += batch->columns[CONTEXT_SELF][i];
	}
}

static void visit_instructions(void *context, const struct event_batch *batch)
{
	const struct search *search = context;
	for (size_t i = 0; i < batch->count; i++)
		add_missed(search, search->stacks[batch->columns[INSN_STACK][i]].location,
			   batch->columns[INSN_FIRST_METRIC][i]);
}

static void visit_edges(void *context, const struct event_batch *batch)
{
	const struct search *search = context;
	for (size_t i = 0; i < batch->count; i++)
		if (!holder_of(search, batch->columns[EDGE_CALLEE][i])->matches)
			add_missed(search, batch->columns[EDGE_SITE][i],
				   batch->columns[EDGE_INCLUSIVE][i]);
}

static struct error *run_search(const struct recording_file *file, const char *pattern,
				struct search *search)
{
	const struct recording *rec = file->rec;
	regex_t compiled;
	struct error *err = pattern_compile(pattern, &compiled);
	if (err)
		return err;
	for (size_t id = 1; id < rec->functions.count; id++)
		search->functions[id].matches = pattern_matches(
			&compiled, recording_text(rec, rec->functions.items[id].name));
	regfree(&compiled);
	return recording_file_scan(file, STREAM_CONTEXTS, visit_contexts, search)
		       ?: recording_file_scan(file, STREAM_INSTRUCTIONS, visit_instructions, search)
		       ?: recording_file_scan(file, STREAM_EDGES, visit_edges, search);
}

// Names the costliest, and returns the cost of all.
static uint64_t list_missed(const struct search *search, struct buffer *out)
{
	const struct recording *rec = search->rec;
	struct function_state *functions = search->functions;
	uint64_t sum = 0;
	size_t count = 0;
	for (size_t id = 1; id < rec->functions.count; id++) {
		sum += MIN(functions[id].missed, search->whole - sum);
		count += functions[id].missed > 0;
	}
	for (size_t i = 0; i < MIN(count, (size_t)MAX_NAMES); i++) {
		size_t costliest = 0;
		for (size_t id = 1; id < rec->functions.count; id++)
			costliest =
				functions[id].missed > functions[costliest].missed ? id : costliest;
		buffer_add_text(out, i ? ", " : "");
		text_add_fitted(out, recording_text(rec, rec->functions.items[costliest].name),
				MAX_NAME_WIDTH);
		functions[costliest].missed = 0;
	}
	if (count > MAX_NAMES)
		buffer_format(out, " and %zu more", count - MAX_NAMES);
	return sum;
}

static struct error *check_pattern(struct profile *profile, const struct selection *selection,
				   const char *flag, const char *pattern)
{
	if (!pattern)
		return NULL;
	const struct recording *rec = profile->rec;
	AUTO(selection_release) struct selection of_pattern = { 0 };
	AUTO_FREE struct function_state *functions =
		must_zalloc(rec->functions.count, sizeof(*functions));
	struct search search = { rec,
				 rec->hiding.stacks ?: rec->stacks.items,
				 rec->hiding.location_frames ?: rec->location_frames.items,
				 &of_pattern,
				 selection,
				 functions };
	struct error *err = selection_make(rec, &(struct filter){ .focus = pattern }, &of_pattern)
				    ?: run_search(profile->file, pattern, &search);
	AUTO_BUFFER struct buffer names = { 0 };
	uint64_t missed = err ? 0 : list_missed(&search, &names);
	if (!missed)
		return err;
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_format(&text, "%s cannot see where these are inlined in %s: %s. It misses up to ",
		      flag, profile->file->path, buffer_text(&names));
	summary_add_counted(&text, missed, "instruction", "instructions");
	buffer_format(&text, " (%s of the run)", percent_of(missed, search.whole).text);
	if (missed > search.selected / TOLERATED_DIVISION)
		return error_advise(
			error_new("%s", buffer_text(&text)),
			"count again with --contexts instruction, or name only functions that are called");
	AUTO_FREE char *earlier = profile->unseen_note;
	profile->unseen_note =
		string_format("%s%s%s. To see them, count with --contexts instruction.",
			      earlier ?: "", earlier ? " " : "", buffer_text(&text));
	profile->unseen_cost += missed;
	return NULL;
}

struct error *count_check_inlined(struct profile *profile, const struct selection *selection)
{
	return check_pattern(profile, selection, "--focus", profile->filter.focus)
		       ?: check_pattern(profile, selection, "--ignore", profile->filter.ignore);
}
