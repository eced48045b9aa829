#include "cli/shared/reading.h"

#include <sys/stat.h>

#include "analysis/profile/summary.h"
#include "workflow/input.h"

const struct flag filter_flags[] = {
	{ "thread", 0, "LIST", "keep these threads: names or ids, with commas between" },
	{ "process", 0, "LIST", "keep these processes: names, ids, or files that they were given" },
	{ "from", 0, "TIME", "keep what came after this time from the start, such as 1.5s" },
	{ "to", 0, "TIME", "keep what came before this time" },
	{ "metric", 0, "NAME", "weigh a count by this column, such as D1mr or estimated_cycles" },
	{ "focus", 0, "REGEX", "keep the stacks that hold a matching function" },
	{ "ignore", 0, "REGEX", "drop the stacks that hold a matching function" },
	{ "hide", 0, "REGEX",
	  "drop matching frames, and give their own cost to the caller; may be repeated" },
	{ "no-inline", 0, NULL, "count inlined code in the function that holds it" },
	{ "show-wrappers", 0, NULL,
	  "keep Lean's <apply/N> and [boxed] in flame graphs and trees, and the library layers of allocations" },
	{ "fold", 0, NULL,
	  "merge the specializations, lambdas and template instances of each source function" },
	RAW_FLAG,
	{ 0 },
};

void read_filter_flags(const struct arguments *arguments, struct filter *out, struct error **err)
{
	*out = (struct filter){
		.threads = flag_text(arguments, "thread"),
		.processes = flag_text(arguments, "process"),
		.metric = flag_text(arguments, "metric"),
		.focus = flag_text(arguments, "focus"),
		.ignore = flag_text(arguments, "ignore"),
		.hide = flag_joined(arguments, "hide", "|"),
		.hides_inlined = flag_text(arguments, "no-inline"),
		.shows_wrappers = flag_text(arguments, "show-wrappers"),
	};
	flag_duration(arguments, "from", &out->from_ns, err);
	flag_duration(arguments, "to", &out->to_ns, err);
	if (!*err && flag_text(arguments, "to") && out->to_ns <= out->from_ns)
		*err = error_advise(error_new("the time range is empty"),
				    "--to must be later than --from");
}

enum name_style read_name_style(const struct arguments *arguments)
{
	if (flag_text(arguments, "raw"))
		return NAMES_RAW;
	return flag_text(arguments, "fold") ? NAMES_FOLDED : NAMES_READABLE;
}

struct error *open_recording(const char *path, struct recording_file **out)
{
	struct error *err = input_open(path, out);
	if (!err && (*out)->damage)
		print_message("warning: %s: %s; using what came before", path, (*out)->damage);
	return err;
}

struct error *open_operand(const struct arguments *arguments, struct recording_file **out)
{
	AUTO_FREE char *newest = NULL;
	struct error *err = arguments->operand_count ? NULL : input_find_newest(&newest);
	if (newest)
		print_message("reading %s", newest);
	return err ? err : open_recording(newest ? newest : arguments->operands[0], out);
}

struct error *refuse_flags_for_stacks(const struct arguments *arguments, const char *path)
{
	static const char *const names[] = { "by",    "tree",	"callers", "callees",
					     "sort",  "match",	"top",	   "min-share",
					     "focus", "ignore", "hide" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (flag_is_given(arguments, names[i]))
			return error_advise(
				error_new(
					"--%s does not apply to %s, which has only the totals of a whole run",
					names[i], path),
				"leave it out; for counters by function, use: sear record -s snapshot -- COMMAND");
	return NULL;
}

void warn_of_estimates(const struct profile *profile, bool uses_tree)
{
	AUTO_FREE char *estimate = summary_estimate_note(profile, uses_tree);
	if (estimate)
		print_message("warning: %s", estimate);
	if (summary_estimates_callers(profile, uses_tree))
		print_message("warning: %s", summary_callers_caveat(profile));
	if (profile->unseen_note)
		print_message("warning: %s", profile->unseen_note);
}

struct error *refuse_to_overwrite(const char *input, const char *role, const char *output)
{
	struct stat source;
	struct stat target;
	if (stat(input, &source) == 0 && stat(output, &target) == 0 &&
	    source.st_dev == target.st_dev && source.st_ino == target.st_ino)
		return error_advise(error_new("%s is %s itself", output, role),
				    "give another name to -o");
	return NULL;
}

struct error *refuse_terminal(const struct exporter *exporter, const struct output *out)
{
	if ((exporter && !exporter->is_binary) || !isatty(out->fd))
		return NULL;
	return error_advise(
		error_new("%s is not for a terminal", exporter ? exporter->name : "a recording"),
		"name a file with -o");
}

struct error *open_output_flag(const struct arguments *arguments,
			       const struct recording_file *input, struct output **out)
{
	const char *path = flag_text(arguments, "output") ?: "-";
	struct error *err = refuse_to_overwrite(input->path, "the recording", path);
	return err ? err : output_open(path, out);
}
