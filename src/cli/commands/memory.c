#include "analysis/kinds/heap_layers.h"
#include "cli/shared/reading.h"
#include "export/export.h"
#include "view/report/heap_columns.h"
#include "view/report/heap_report.h"

enum { DEFAULT_STACKS = 8, DEFAULT_ROWS = 30, DEFAULT_DEPTH = 6, BY_STACK = GROUPING_COUNT };
#define DEFAULT_TREE_PERCENT 1.0

static const char *further_grouping(size_t index)
{
	return index ? NULL : "stack";
}

static const struct flag flags[] = {
	{ "show", 0, "WHAT",
	  "the blocks in use at the peak (default), or those allocated, temporary, leaked, lost or retained",
	  .choices = { NAMES_IN(heap_measure_names) } },
	{ "sort", 0, "UNIT", "bytes or blocks (default bytes, and blocks for --show temporary)",
	  .choices = { NAMES_IN(heap_unit_names) } },
	{ "by", 0, "WHAT", "stack (default), function, line, module or thread",
	  .choices = { NAMES_IN(grouping_names), .more = further_grouping } },
	{ "tree", 0, NULL, "show the call tree, from the roots down" },
	{ "milestone", 0, "FUNCTION",
	  "start a stage at each call of this traced function, and show what each retains" },
	{ "select", 0, "STAGE", "keep the blocks that this stage allocated" },
	{ "top", 'n', "N", "list at most N rows; 0 lists all" },
	{ "depth", 0, "N", "show N frames of each stack (default 6); 0 shows all" },
	{ "format", 'f', "FORMAT", "text (default), json, csv, or an export format such as svg",
	  .choices = { NAMES_IN(report_format_names), .more = exporter_name_at } },
	{ "output", 'o', "FILE",
	  "where to write (default standard output); an ending such as .svg chooses that export format" },
	{ "flamegraph", 0, "FILE",
	  "the same as -o, but folded stacks unless the ending names a format" },
	{ 0 },
};

struct request {
	struct heap_query heap;
	struct report_query report;
	unsigned measure, unit, format;
	bool by_stack;
	uint64_t depth;
	const char *path;
	const struct exporter *exporter;
};

static void read_format(const struct arguments *arguments, struct request *request,
			struct error **err)
{
	const char *name = flag_text(arguments, "format");
	const char *flame_path = flag_text(arguments, "flamegraph");
	request->path = flame_path ?: flag_text(arguments, "output") ?: "-";
	request->exporter = name ? exporter_named(name) : exporter_for_path(request->path);
	if (flame_path && !request->exporter)
		request->exporter = exporter_named("folded");
	if (!request->exporter)
		request->format = read_table_format(arguments, err);
}

static struct error *read_request(const struct arguments *arguments, struct request *request)
{
	*request = (struct request){
		.heap = { .milestone = flag_text(arguments, "milestone"),
			  .has_stage = flag_text(arguments, "select") },
		.report = { .names = read_name_style(arguments),
			    .as_tree = flag_text(arguments, "tree") },
		.depth = DEFAULT_DEPTH,
	};
	request->measure = request->heap.milestone ? MEASURE_RETAINED : MEASURE_PEAK;
	struct error *err = NULL;
	unsigned grouping = request->report.as_tree ? BY_FUNCTION : BY_STACK;
	read_format(arguments, request, &err);
	read_filter_flags(arguments, &request->heap.filter, &err);
	flag_choice(arguments, "show", &request->measure, &err);
	request->unit = request->measure == MEASURE_TEMPORARY ? HEAP_BLOCKS : HEAP_BYTES;
	flag_choice(arguments, "sort", &request->unit, &err);
	request->heap.wants_typical = !request->exporter && !request->report.as_tree;
	request->heap.typical_of = request->measure;
	flag_choice(arguments, "by", &grouping, &err);
	flag_count(arguments, "select", &request->heap.stage, &err);
	flag_count(arguments, "depth", &request->depth, &err);
	request->by_stack = grouping == BY_STACK;
	request->report.grouping = request->by_stack ? BY_LINE : grouping;
	uint64_t top = 0;
	if (request->format == FORMAT_TEXT && request->report.as_tree)
		request->report.min_percent = DEFAULT_TREE_PERCENT;
	else if (request->format == FORMAT_TEXT)
		top = request->by_stack ? DEFAULT_STACKS : DEFAULT_ROWS;
	flag_count(arguments, "top", &top, &err);
	request->report.top = top;
	request->report.is_for_reading = request->format == FORMAT_TEXT;
	if (err)
		return err;
	if (!request->heap.milestone &&
	    (request->heap.has_stage || request->measure == MEASURE_RETAINED))
		return error_advise(error_new("there are no stages without a milestone"),
				    "add --milestone FUNCTION");
	if (request->report.as_tree && (request->by_stack || grouping >= BY_THREAD))
		return error_advise(
			error_new("--tree cannot go with --by %s", flag_text(arguments, "by")),
			"use --by function, line or module");
	return NULL;
}

// The heap has already chosen its blocks, so only the choice of frames is left to apply.
static struct filter frame_filter(const struct request *request)
{
	const struct filter *whole = &request->heap.filter;
	return (struct filter){ .hide = whole->hide,
				.hides_inlined = whole->hides_inlined,
				.shows_wrappers = whole->shows_wrappers };
}

static struct error *check_measure(const struct request *request, const struct heap *heap,
				   const char *path)
{
	if (heap_knows(heap, request->measure))
		return NULL;
	if (!heap->knows_temporaries)
		return error_advise(
			error_new("%s is from an older sear, which did not find %s blocks", path,
				  heap_measure_names[request->measure]),
			"record it again");
	return error_advise(
		error_new("%s does not say which blocks are lost: a process is searched only if it "
			  "calls exit(), is no forked child, and lets sear read it",
			  path),
		"use --show leaked");
}

static struct error *write_report(const struct request *request, struct heap *heap,
				  const struct recording_file *file, struct output *out)
{
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(report_drop) struct report *report = NULL;
	struct filter filter = frame_filter(request);
	struct error *err = profile_load(file, &filter, &profile);
	if (!err)
		err = report_make(profile, &request->report, &report);
	if (err)
		return err;
	if (!request->by_stack)
		return heap_add_columns(heap, report) ?: report_write(report, request->format, out);
	heap_write(&(struct heap_view){ heap, request->measure, report, request->report.top,
					request->depth },
		   request->format, out);
	return NULL;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	struct request request;
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO(heap_release) struct heap heap = { 0 };
	AUTO(output_drop) struct output *out = NULL;
	struct error *err = read_request(arguments, &request);
	if (!err)
		err = open_operand(arguments, &file);
	if (!err)
		err = heap_load(file, &request.heap, &heap)
			      ?: check_measure(&request, &heap, file->path);
	if (!err)
		err = refuse_to_overwrite(file->path, "the recording", request.path)
			      ?: output_open(request.path, &out);
	if (!err && request.exporter)
		err = refuse_terminal(request.exporter, out);
	if (err)
		return err;
	if (!request.heap.filter.shows_wrappers && request.depth)
		heap_skip_layers(&heap, file->rec);
	heap.unit = request.unit;
	heap_become_recording(&heap, request.measure, file);
	struct export_options options = { frame_filter(&request), request.report.names };
	err = request.exporter ? export_recording(request.exporter, file, &options, out)
			       : write_report(&request, &heap, file, out);
	return err ? err : output_finish(out);
}

const struct command memory_command = {
	.name = "memory",
	.usage = "[FILE] [FLAGS]",
	.summary = "show a trace's peak, temporary and leaked blocks by stack",
	.details =
		"It reads a recording of `sear trace --allocs`; without FILE, the newest in this\n"
		"folder. Filters choose blocks by the stack, thread and time of their allocation.\n"
		"A stack starts in the program's own code; --show-wrappers keeps the allocators,\n"
		"containers and standard library inside it.\n"
		"\n"
		"Examples:\n"
		"  sear memory --show temporary --by line\n"
		"  sear memory --show lost -o leaks.svg\n"
		"  sear memory --milestone handle_request --select 3\n",
	.flag_groups = { flags, filter_flags },
	.reads_recordings = true,
	.max_operands = 1,
	.run = run,
};
