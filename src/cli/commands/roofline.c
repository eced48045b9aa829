#include "cli/shared/roofline_setup.h"
#include "cli/shared/sample_setup.h"

static const struct flag flags[] = {
	{ "output", 'o', "FILE",
	  "where to write (default profile.sear, also inside a folder); the ending .svg gives the chart, and the recording goes beside it" },
	RATE_FLAG,
	{ 0 },
};

static struct error *run(const struct arguments *arguments, int *status)
{
	if (!arguments->operand_count)
		return no_command_to_run(arguments);
	AUTO(collection_release) struct collection collection = { 0 };
	struct sampler_options sampler;
	struct error *err = read_collection(arguments, &collection)
				    ?: use_sampler(arguments, &sampler, &collection);
	return err ?: record_roofline(arguments, &sampler, &collection, status);
}

const struct command roofline_command = {
	.name = "roofline",
	.usage = "[FLAGS] [--] COMMAND [ARGUMENT...]",
	.summary = "show how far each loop is from this machine's limits",
	.details = "The program runs twice with the same input: once for time, and once to count\n"
		   "each loop's flops and bytes. It needs no rebuild.\n"
		   "\n"
		   "Examples:\n"
		   "  sear roofline -- ./solver 1000\n"
		   "  sear roofline -o chart.svg -- ./solver 1000\n",
	.flag_groups = { flags, roofline_flags, collecting_flags },
	.runs_program = true,
	.operands_are_a_command = true,
	.max_operands = SIZE_MAX,
	.run = run,
};
