#include "analysis/kinds/heap_profile.h"
#include "analysis/profile/find_function.h"
#include "cli/shared/reading.h"
#include "cli/shared/source_flags.h"
#include "view/report/listing_formats.h"
#include "workflow/input.h"

static const char *const orders[] = { "line", "address" };

static const struct flag flags[] = {
	{ "sort", 0, "ORDER", "order the rows by source line (default) or by address",
	  .choices = { NAMES_IN(orders) } },
	TEXT_OR_JSON_FLAG,
	OUTPUT_FLAG,
	{ 0 },
};

// With two operands, the recording may come first or last.
static struct error *open_beside_function(const struct arguments *arguments, const char **function,
					  struct recording_file **out)
{
	if (!arguments->operand_count)
		return error_advise(error_new("no function is given"),
				    "write: sear annotate FUNCTION [FILE]");
	bool file_is_first = arguments->operand_count == 2 &&
			     !input_exists(arguments->operands[1]) &&
			     input_exists(arguments->operands[0]);
	struct arguments rest = *arguments;
	rest.operands += !file_is_first;
	rest.operand_count--;
	*function = arguments->operands[file_is_first];
	return open_operand(&rest, out);
}

// Functions that share a name are shown together.
static struct label_cost cost_of_wanted(const struct profile *profile, struct labels *labels,
					const bool *wanted)
{
	uint32_t first = 0;
	for (size_t frame = 1; frame < profile->rec->frames.count; frame++)
		if (wanted[labels->of_frame[frame]])
			labels->of_frame[frame] = first = first ?: labels->of_frame[frame];
	AUTO_FREE struct label_cost *costs = label_costs_make(profile, labels);
	return costs[first];
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	struct error *err = NULL;
	unsigned by_address = false;
	bool as_json = read_table_format(arguments, &err) == FORMAT_JSON;
	struct filter filter;
	AUTO(source_search_release) struct source_search search = { 0 };
	flag_choice(arguments, "sort", &by_address, &err);
	read_filter_flags(arguments, &filter, &err);
	read_source_flags(arguments, &search, &err);

	const char *name = NULL;
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO(profile_drop) struct profile *profile = NULL;
	if (!err)
		err = open_beside_function(arguments, &name, &file)
			      ?: profile_load(file, &filter, &profile);
	if (err || !file)
		return err;
	if (heap_is_all_of(profile))
		return error_advise(
			error_new("%s is a trace of allocations, and has no calls", file->path),
			"see their lines with: sear memory --by line");
	AUTO(labels_release) struct labels labels = { 0 };
	labels_make(file->rec, BY_FUNCTION, read_name_style(arguments), &labels);
	AUTO_FREE bool *wanted = must_zalloc(labels.list.count, sizeof(bool));
	AUTO(output_drop) struct output *out = NULL;
	err = find_function(file->rec, &labels, name, wanted, &name)
		      ?: open_output_flag(arguments, file, &out);
	if (err)
		return err;
	struct label_cost cost = cost_of_wanted(profile, &labels, wanted);
	AUTO(listing_release) struct listing listing = { 0 };
	listing_make(profile, &labels, wanted, &search, by_address, &listing);
	(as_json ? listing_write_json : listing_write_text)(&listing, name, cost, out);
	return output_finish(out);
}

const struct command annotate_command = {
	.name = "annotate",
	.usage = "FUNCTION [FILE] [FLAGS]",
	.summary = "print a function's source and assembly with their costs",
	.details =
		"FUNCTION is a name, a symbol, or a part of a name that fits only one. A line's\n"
		"Total includes what is inlined or called there.\n"
		"\n"
		"Example:\n"
		"  sear annotate parse --source-dir ~/src/app\n",
	.flag_groups = { flags, source_flags, filter_flags },
	.reads_recordings = true,
	.max_operands = 2,
	.run = run,
};
