#include "cli/sampling.h"

static const struct flag flags[] = {
	{ "output", 'o', "FILE",
	  "where to write (default profile.sear, also inside a folder); an ending such as .svg chooses that export format" },
	{ "open", 0, NULL, "then show the profile in the Firefox Profiler" },
	{ 0 },
};

static struct error *run(const struct arguments *arguments, int *status)
{
	if (!arguments->operand_count)
		return error_advise(error_new("there is no command to record"),
				    "write: sear record -- COMMAND [ARGUMENT...]");
	AUTO(collection_release) struct collection collection = { 0 };
	struct sampler_options sampler;
	struct error *err = read_collection(arguments, &collection);
	if (!err)
		err = use_sampler(arguments, &sampler, &collection);
	return err ? err : collect(&collection, &(struct launch){ arguments->operands }, status);
}

const struct command record_command = {
	.name = "record",
	.usage = "[FLAGS] [--] COMMAND [ARGUMENT...]",
	.summary = "run a program and sample where its CPU time goes",
	.details = "All threads and child processes are sampled, with whole stacks. It needs no\n"
		   "root, frame pointers or rebuild. sear exits with the program's status, and\n"
		   "keeps an earlier recording as FILE.old.\n"
		   "\n"
		   "Examples:\n"
		   "  sear record -r 4k -- ./server --port 8080\n"
		   "  sear record -s snapshot -- ./solver       # IPC and miss rates by function\n",
	.flag_groups = { flags, sampling_flags, collecting_flags, serving_flags },
	.runs_program = true,
	.operands_are_a_command = true,
	.max_operands = SIZE_MAX,
	.run = run,
};
