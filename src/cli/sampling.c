#include "cli/sampling.h"

enum { DEFAULT_RATE = 1000 };

const struct flag sampling_flags[] = {
	{ "rate", 'r', "HZ", "samples for each second of CPU time (default $SAMPLY_RATE or 1000)",
	  "SAMPLY_RATE" },
	{ "duration", 'd', "TIME", "stop recording after this long; the program runs on" },
	{ "stacks", 0, "MODE",
	  "auto (default) briefly stops only threads with very deep stacks; window never stops one; exact always does" },
	{ 0 },
};

static struct error *sample(const void *options, struct collector_run *run)
{
	struct error *err = child_prepare(run->launch, &run->child);
	return err ? err
		   : sample_program(options, run->child, run->rec, run->out, run->may_publish);
}

struct error *use_sampler(const struct arguments *arguments, struct sampler_options *options,
			  struct collection *collection)
{
	struct error *err = NULL;
	unsigned stacks = STACKS_AUTO;
	*options = (struct sampler_options){ .rate = DEFAULT_RATE };
	flag_rate(arguments, "rate", &options->rate, &err);
	flag_duration(arguments, "duration", &options->duration_ns, &err);
	flag_choice(arguments, "stacks", stack_mode_names, STACK_MODE_COUNT, &stacks, &err);
	options->stacks = stacks;
	collection->job.collector = sample;
	collection->job.options = options;
	if (!err && flag_text(arguments, "duration") && !options->duration_ns)
		return error_advise(error_new("--duration cannot be 0"),
				    "leave it out to record the whole run");
	return err;
}
