#include "cli/shared/sample_setup.h"

#include "base/text.h"
#include "cli/shared/roofline_setup.h"
#include "pmu/event.h"

enum { DEFAULT_RATE = 1000 };

static const char *const scenarios[] = { "time", "snapshot", "roofline" };

const struct flag sampling_flags[] = {
	RATE_FLAG,
	{ "duration", 'd', "TIME", "stop recording after this long; the program runs on" },
	{ "stacks", 0, "MODE",
	  "auto (default) also reads what lies beyond the kernel's 64 KB of stack; window does not; exact stops threads, which can disturb their system calls",
	  .choices = { NAMES_IN(stack_mode_names) } },
	{ "off-cpu", 0, NULL,
	  "count time spent blocked or waiting for a CPU too, so that the total is wall time" },
	{ "scenario", 's', "NAME",
	  "time (default); snapshot: cycles, instructions, cache and branch misses with each sample; or roofline",
	  .choices = { NAMES_IN(scenarios) } },
	{ "events", 'e', "EVENTS",
	  "sample on this event, such as page_faults, and read any further ones with it; see `sear list`" },
	{ "period", 0, "N", "with -e, take a sample for each N events" },
	{ 0 },
};

static struct error *sample(const void *options, struct collector_run *run)
{
	if (run->attachment) {
		run->status = 0;
		attachment_catch_signals();
		struct error *err = sample_attached(options, run->attachment, run->rec, run->out,
						    run->may_publish);
		attachment_restore_signals();
		return err;
	}
	return sample_command(options, run->launch, &run->child, run->rec, run->out,
			      run->may_publish);
}

static struct error *read_events(const struct arguments *arguments, struct sampler_options *options)
{
	struct error *err = NULL;
	unsigned scenario = 0;
	flag_choice(arguments, "scenario", &scenario, &err);
	flag_count(arguments, "period", &options->period, &err);
	options->snapshot = scenario == 1;
	options->events = flag_list(arguments, "events");
	if (err || !flag_text(arguments, "period"))
		return err;
	if (!options->period || options->period > UINT32_MAX)
		return flag_refusal(arguments, "period",
				    "a number of events from 1 to four billion");
	if (!options->events || flag_is_given(arguments, "rate"))
		return error_advise(error_new("--period goes with -e, and in place of --rate"),
				    "write for example: -e page_faults --period 1");
	return NULL;
}

struct error *use_sampler(const struct arguments *arguments, struct sampler_options *options,
			  struct collection *collection)
{
	struct error *err = NULL;
	unsigned stacks = STACKS_AUTO;
	// The kernel lowers its limit by itself where samples take long, as in an emulator.
	long limit = perf_event_setting("max_sample_rate", DEFAULT_RATE);
	*options = (struct sampler_options){ .rate = MAX(MIN(limit, DEFAULT_RATE), 1) };
	flag_rate(arguments, "rate", &options->rate, &err);
	flag_duration(arguments, "duration", &options->duration_ns, &err);
	flag_choice(arguments, "stacks", &stacks, &err);
	options->stacks = stacks;
	if (!err)
		err = read_events(arguments, options);
	options->off_cpu = flag_is_given(arguments, "off-cpu");
	if (!err && options->off_cpu && (options->snapshot || options->events))
		err = error_advise(error_new("--off-cpu cannot go with other events than time"),
				   "leave out -e and -s");
	if (!err && wants_roofline(arguments) && !text_equal(arguments->command->name, "record"))
		err = error_advise(error_new("%s makes no rooflines", arguments->command->name),
				   "build the program, and then run: sear roofline -- PROGRAM");
	collection->job.collector = sample;
	collection->job.options = options;
	if (!err && flag_text(arguments, "duration") && !options->duration_ns)
		return error_advise(error_new("--duration cannot be 0"),
				    "leave it out to record the whole run");
	return err;
}
