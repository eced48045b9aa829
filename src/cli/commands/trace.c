#include "cli/shared/trace_setup.h"

static const struct flag flags[] = {
	{ "output", 'o', "FILE",
	  "where to write (default $SFTRACE_OUTPUT_FILE or profile.sear); an ending such as .pftrace chooses that export format, and the recording goes beside it",
	  "SFTRACE_OUTPUT_FILE" },
	{ "engine", 0, "NAME",
	  "sleds (default), for code that was compiled for tracing; or translator, for any program",
	  .choices = { NAMES_IN(trace_engine_names) } },
	OPEN_FLAG,
	{ 0 },
};

static struct error *run(const struct arguments *arguments, int *status)
{
	if (!arguments->operand_count)
		return no_command_to_run(arguments);
	AUTO(collection_release) struct collection collection = { 0 };
	AUTO(tracer_options_release) struct tracer_options tracer = { 0 };
	struct error *err = read_collection(arguments, &collection);
	unsigned engine = ENGINE_SLEDS;
	flag_choice(arguments, "engine", &engine, &err);
	if (!err)
		err = use_tracer(arguments, engine, &tracer, &collection);
	return err ? err : collect(&collection, &(struct launch){ arguments->operands }, status);
}

const struct command trace_command = {
	.name = "trace",
	.usage = "[FLAGS] [--] COMMAND [ARGUMENT...]",
	.summary = "run a program and record every call, and its allocations",
	.details =
		"It traces all threads, libraries and child processes. With --engine translator,\n"
		"that is every function of any program. Otherwise it is those compiled with:\n"
		"  clang  -fxray-instrument -fxray-instruction-threshold=1\n"
		"  gcc    -finstrument-functions\n"
		"  rustc  -Zinstrument-xray=always, as `sear cargo --trace` does\n"
		"--allocs also works on programs that were not. sear exits with the program's\n"
		"status.\n"
		"\n"
		"Examples:\n"
		"  sear trace --engine translator -- python3 -c 'import json'\n"
		"  sear trace --last 10000 --trigger handle_request --slower-than 5ms -- ./app\n"
		"  sear trace --skip '^std::' -- ./server\n"
		"  sear trace --allocs -- npm test\n",
	.flag_groups = { flags, tracing_flags, collecting_flags, serving_flags },
	.runs_program = true,
	.operands_are_a_command = true,
	.max_operands = SIZE_MAX,
	.run = run,
};
