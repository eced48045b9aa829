#include "cli/shared/roofline_setup.h"
#include "cli/shared/sample_setup.h"

static const struct flag flags[] = {
	{ "output", 'o', "FILE",
	  "where to write (default profile.sear, also inside a folder); an ending such as .svg chooses that export format, and the recording goes beside it" },
	PID_FLAG,
	{ "all", 'a', NULL, "sample the whole machine, until Ctrl+C or --duration" },
	OPEN_FLAG,
	{ 0 },
};

static struct error *fit_to_machine(const struct arguments *arguments,
				    struct sampler_options *sampler)
{
	const char *refused = flag_is_given(arguments, "pid")	? "--pid"
			      : sampler->off_cpu		? "--off-cpu"
			      : sampler->stacks == STACKS_EXACT ? "--stacks exact"
								: NULL;
	// Use only the kernel's copy of each stack. The threads that read deeper stacks would
	// preempt every process, and sample each other.
	sampler->stacks = STACKS_WINDOW;
	return refused ? error_advise(error_new("--all cannot go with %s", refused),
				      "leave one out")
		       : NULL;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	bool is_machine = flag_is_given(arguments, "all");
	bool attaches = is_machine || flag_is_given(arguments, "pid");
	if (!arguments->operand_count && !attaches)
		return no_command_to_run(arguments);
	AUTO(collection_release) struct collection collection = { 0 };
	AUTO(attachment_release) struct attachment attachment = { 0 };
	struct sampler_options sampler;
	struct error *err = read_collection(arguments, &collection)
				    ?: use_sampler(arguments, &sampler, &collection);
	if (!err && wants_roofline(arguments))
		return record_roofline(arguments, &sampler, &collection, status);
	err = err ?: refuse_flags(arguments, roofline_flags, "goes with -s roofline");
	if (!err && is_machine)
		err = fit_to_machine(arguments, &sampler);
	if (!err && attaches)
		err = read_attachment(arguments, &attachment);
	if (err)
		return err;
	collection.attachment = attaches ? &attachment : NULL;
	return collect(
		&collection,
		&(struct launch){ attaches ? attachment.command.items : arguments->operands },
		status);
}

const struct command record_command = {
	.name = "record",
	.usage = "[FLAGS] (-p PID | -a | [--] COMMAND [ARGUMENT...])",
	.summary = "run a program and sample where its CPU time goes",
	.details = "All threads and child processes are sampled, with whole stacks. It needs no\n"
		   "root, frame pointers or rebuild. sear exits with the program's status, and\n"
		   "keeps an earlier recording as FILE.old.\n"
		   "\n"
		   "Examples:\n"
		   "  sear record -r 4k -- ./server --port 8080\n"
		   "  sear record -p 4321 -d 10 --off-cpu  # a running process, with waits\n"
		   "  sear record -s snapshot -- ./solver  # IPC and misses by function\n",
	.flag_groups = { flags, sampling_flags, roofline_flags, collecting_flags, serving_flags },
	.runs_program = true,
	.operands_are_a_command = true,
	.max_operands = SIZE_MAX,
	.run = run,
};
