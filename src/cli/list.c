#include "cli/list.h"

#include <strings.h>

#include "cli/arguments.h"

// The first is the default.
static const struct {
	const char *name;
	list_function *write;
} subjects[] = { { "events", list_events }, { "tags", list_tags } };

static const struct flag flags[] = {
	{ "format", 'f', "FORMAT", "text (default) or json" },
	{ 0 },
};

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	static const char *const formats[] = { "text", "json" };
	struct error *err = NULL;
	unsigned as_json = false;
	flag_choice(arguments, "format", formats, COUNT_OF(formats), &as_json, &err);
	if (err)
		return err;
	const char *name = arguments->operands[0] ?: subjects[0].name;
	for (size_t i = 0; i < COUNT_OF(subjects); i++) {
		if (strcasecmp(name, subjects[i].name) != 0)
			continue;
		AUTO(output_drop)
		struct output *out = output_to_fd(STDOUT_FILENO, "standard output");
		return subjects[i].write(as_json, out) ?: output_finish(out);
	}
	return error_advise(error_new("there is no list of '%s'", name), "usage: sear list %s",
			    list_command.usage);
}

const struct command list_command = {
	.name = "list",
	.usage = "[events|tags] [FLAGS]",
	.summary = "list the events that can be counted here, or this folder's tagged runs",
	.details = "`events`, the default, are the names for `stat -e` and `record -e`.\n"
		   "`tags` are the runs that `sear count` has kept in .sear/, oldest first.\n"
		   "\n"
		   "Examples:\n"
		   "  sear list | grep -i tlb\n"
		   "  sear list tags\n",
	.flag_groups = { flags },
	.max_operands = 1,
	.run = run,
};
