#include "cli/commands/list.h"

#include "cli/shared/flags.h"

// The first is the default.
static const char *const subjects[] = { "events", "tags" };
static list_function *const writers[COUNT_OF(subjects)] = { list_events, list_tags };

static const struct flag flags[] = {
	TEXT_OR_JSON_FLAG,
	{ 0 },
};

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	struct error *err = NULL;
	bool as_json = read_table_format(arguments, &err) == FORMAT_JSON;
	unsigned subject = 0;
	operand_choice(arguments, &subject, &err);
	if (err)
		return err;
	AUTO(output_drop) struct output *out = output_to_fd(STDOUT_FILENO, "standard output");
	return writers[subject](as_json, out) ?: output_finish(out);
}

const struct command list_command = {
	.name = "list",
	.usage = "[events|tags] [FLAGS]",
	.summary = "list the events that can be counted here, or this folder's tags",
	.details = "`events`, the default, are the names for `stat -e` and `record -e`.\n"
		   "`tags` are the runs that `sear count` has kept in .sear/, oldest first.\n"
		   "\n"
		   "Examples:\n"
		   "  sear list | grep -i tlb\n"
		   "  sear list tags\n",
	.flag_groups = { flags },
	.max_operands = 1,
	.operand_choices = { NAMES_IN(subjects) },
	.run = run,
};
