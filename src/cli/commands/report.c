#include "cli/shared/reading.h"
#include "view/report/call_list.h"

enum { DEFAULT_TEXT_ROWS = 30, DEFAULT_TEXT_CALLS = 200 };
#define DEFAULT_TREE_PERCENT 1.0

static const struct flag flags[] = {
	{ "by", 0, "WHAT",
	  "function (default), line, instruction, module, category, declaration, thread or process",
	  .choices = { NAMES_IN(grouping_names) } },
	{ "tree", 0, NULL, "show the call tree, from the roots down" },
	{ "callers", 0, "FUNCTION", "show who calls this function; with --tree, up to the roots" },
	{ "callees", 0, "FUNCTION", "show what this function calls" },
	{ "calls", 0, NULL, "list a trace's single calls, nested (default the first 200 in text)" },
	{ "sort", 0, "COST", "order a table by self (default) or total cost",
	  .choices = { NAMES_IN(cost_names) } },
	{ "match", 0, "REGEX", "list only the rows of a table whose names match" },
	{ "top", 'n', "N", "list at most N rows; 0 lists all (default 30 for a text table)" },
	{ "min-share", 0, "PERCENT",
	  "leave out smaller rows (default in text: 1% for a tree, 0.5% for loops)" },
	{ "format", 'f', "FORMAT", "text (default), json or csv",
	  .choices = { NAMES_IN(report_format_names) } },
	OUTPUT_FLAG,
	{ 0 },
};

static struct error *read_query(const struct arguments *arguments, unsigned format,
				struct report_query *query)
{
	*query = (struct report_query){
		.names = read_name_style(arguments),
		.as_tree = flag_text(arguments, "tree"),
		.callers = flag_text(arguments, "callers"),
		.callees = flag_text(arguments, "callees"),
		.match = flag_text(arguments, "match"),
		.with_durations = true,
		.is_for_reading = format == FORMAT_TEXT,
	};
	struct error *err = NULL;
	unsigned grouping = BY_FUNCTION;
	unsigned by_total = false;
	uint64_t top = format == FORMAT_TEXT && !query->as_tree ? DEFAULT_TEXT_ROWS : 0;
	query->min_percent = format == FORMAT_TEXT && query->as_tree ? DEFAULT_TREE_PERCENT : 0;
	if (top && flag_text(arguments, "calls"))
		top = DEFAULT_TEXT_CALLS;
	flag_choice(arguments, "by", &grouping, &err);
	flag_choice(arguments, "sort", &by_total, &err);
	flag_count(arguments, "top", &top, &err);
	flag_share(arguments, "min-share", &query->min_percent, &err);
	query->grouping = grouping;
	query->by_total = by_total;
	query->top = top;
	if (err)
		return err;
	if (flag_text(arguments, "calls") && (grouping != BY_FUNCTION || query->as_tree ||
					      query->callers || query->callees || query->match))
		return error_advise(
			error_new("--calls cannot go with the flags for tables and trees"),
			"narrow it with --thread, --from, --to, --focus or --ignore");
	if (grouping >= BY_THREAD && (query->as_tree || query->callers))
		return error_advise(
			error_new("rows by %s have no callers and form no tree",
				  grouping_names[grouping]),
			grouping == BY_INSTRUCTION ? "use --by line"
			: grouping == BY_DECLARATION
				? "for the tree of one, use --tree --focus NAME"
			: grouping == BY_CATEGORY
				? "use --by module"
				: "for the tree of one, use --thread or --process NAME");
	if (query->callees && (grouping != BY_FUNCTION || query->as_tree || query->callers))
		return error_advise(error_new("--callees cannot go with --by, --tree or --callers"),
				    "for a tree of what a function calls, use --tree --focus NAME");
	if (grouping == BY_MODULE && query->callers)
		return error_advise(error_new("--callers cannot go with --by module"),
				    "use --by function or --by line");
	if (query->as_tree && query->match)
		return error_advise(error_new("--match cannot go with --tree"),
				    "narrow a tree with --focus");
	return NULL;
}

// A report is plain text whatever the ending of -o, because scripts rely on that. So only warn if
// the ending suggests another format.
static void warn_of_ending(const struct arguments *arguments)
{
	const char *path = flag_text(arguments, "output") ?: "";
	const struct exporter *exporter = exporter_for_path(path);
	unsigned format = FORMAT_TEXT;
	if (flag_is_given(arguments, "format"))
		return;
	if (table_format_of_path(path, FORMAT_COUNT, &format) && format != FORMAT_TEXT)
		print_message("warning: %s gets plain text; add --format %s", path,
			      report_format_names[format]);
	else if (exporter)
		print_message("warning: %s gets plain text; for %s, use `sear export`", path,
			      exporter->name);
}

// Most loops of a run are the loader's and the C library's, and have no time to show.
static void leave_out_tiny_loops(const struct arguments *arguments, struct report_query *query)
{
	if (!report_wants_stacks(query) && !query->match && !flag_is_given(arguments, "top") &&
	    !flag_is_given(arguments, "min-share"))
		query->min_percent = 0.5;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	struct error *err = NULL;
	unsigned format = FORMAT_TEXT;
	flag_choice(arguments, "format", &format, &err);
	bool lists_calls = flag_text(arguments, "calls");
	struct filter filter;
	struct report_query query;
	read_filter_flags(arguments, &filter, &err);

	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(report_drop) struct report *report = NULL;
	AUTO(output_drop) struct output *out = NULL;
	if (!err)
		err = read_query(arguments, format, &query);
	if (!err)
		err = open_operand(arguments, &file);
	if (!err)
		err = profile_load(file, &filter, &profile);
	if (!err && !profile->kind->has_stacks)
		err = refuse_flags_for_stacks(arguments, file->path);
	if (!err && format == FORMAT_TEXT && profile->kind->detail == DETAIL_LOOPS)
		leave_out_tiny_loops(arguments, &query);
	if (!err && !lists_calls)
		err = report_make(profile, &query, &report);
	if (!err)
		err = open_output_flag(arguments, file, &out);
	if (err)
		return err;
	warn_of_ending(arguments);
	if (report && format == FORMAT_CSV)
		warn_of_estimates(profile, report_uses_tree(report));
	err = lists_calls ? call_list_write(profile, query.names, query.top, format, out)
			  : report_write(report, format, out);
	return err ? err : output_finish(out);
}

const struct command report_command = {
	.name = "report",
	.usage = "[FILE] [FLAGS]",
	.summary = "print the hottest functions, lines, modules or threads",
	.details =
		"Without FILE, it reads the newest recording in this folder. Self is the cost of\n"
		"a function's own code; Total includes what it calls.\n"
		"\n"
		"Examples:\n"
		"  sear report --by line --top 10\n"
		"  sear report --callers malloc --tree\n",
	.flag_groups = { flags, filter_flags },
	.reads_recordings = true,
	.max_operands = 1,
	.run = run,
};
