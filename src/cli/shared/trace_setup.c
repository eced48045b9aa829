#include "cli/shared/trace_setup.h"

#include <ctype.h>

#include "analysis/kinds/trace_kind.h"
#include "analysis/profile/calls.h"
#include "analysis/profile/summary.h"
#include "base/environment.h"
#include "base/text.h"
#include "collect/trace/preflight.h"
#include "wire/flight.h"
#include "workflow/self_test.h"

enum { MAX_SUGGESTIONS = 3, MANY_CALLS = 100000, TINY_IN_COSTS = 3 };

const struct flag tracing_flags[] = {
	{ "only", 0, "REGEX",
	  "trace only the functions whose raw or readable name matches; may be repeated" },
	SKIP_FLAG,
	{ "filter", 'f', "FILE", "trace only the functions in this list (default $SFTRACE_FILTER)",
	  "SFTRACE_FILTER" },
	{ "main-thread-only", 0, NULL, "trace only the calls of each process's first thread" },
	{ "min-duration", 0, "TIME", "leave out shorter calls, such as 10us" },
	{ "allocs", 0, NULL, "also trace allocations, each with its stack" },
	MMAP_FLAG,
	ADDRESSES_FLAG,
	{ "drop", 0, NULL,
	  "if sear falls behind, drop and count events; otherwise the program waits" },
	{ "last", 0, "CALLS", "keep only each thread's last calls, up to 1000000" },
	{ "trigger", 0, "FUNCTION", "with --last, keep those before this function first returns" },
	{ "slower-than", 0, "TIME", "with --trigger, wait for a call of it that takes this long" },
	{ 0 },
};

static struct error *trace(const void *given, struct collector_run *run)
{
	struct tracer_options options = *(const struct tracer_options *)given;
	if (options.chooses_engine && options.traces_heap &&
	    heap_needs_translator(run->launch->command[0])) {
		if (translator_obstacle())
			return error_advise(error_new("%s is linked statically, and %s",
						      run->launch->command[0],
						      translator_obstacle()),
					    "link it dynamically");
		options.engine = ENGINE_TRANSLATED;
		options.skips_calls = !function_filter_is_set(&options.filter);
	}
	run->rec_is_as_written = true;
	AUTO_FREE char *warning = NULL;
	struct error *err = trace_preflight(run->launch->command[0], &options, &warning);
	if (warning)
		print_message("warning: %s", warning);
	return err ? err
		   : (options.engine == ENGINE_TRANSLATED
			      ? trace_translated_program
			      : trace_program)(&options, run->launch, run->rec, run->out,
					       run->may_publish, &run->child);
}

static void announce_trigger(const struct recording *rec)
{
	AUTO_BUFFER struct buffer duration = { 0 };
	text_add_duration(&duration, recording_number(rec, FACT_TRIGGER_CALL_NS));
	print_message("%s returned after %s, and the last calls are saved; the program runs on",
		      recording_fact(rec, FACT_TRIGGER), buffer_text(&duration));
}

struct function_cost {
	uint32_t function;
	uint64_t calls, self_ns;
};

static int by_calls(const void *left, const void *right)
{
	return COMPARE(((const struct function_cost *)right)->calls,
		       ((const struct function_cost *)left)->calls);
}

// The start of a long name is enough, and the filter does not know a name's remark on shared code.
static void add_as_pattern(struct buffer *out, const char *text)
{
	enum { LONGEST = 120 };
	const char *end = strstr(text, " [shares code") ?: text + strlen(text);
	for (const char *start = text; text < end; text++) {
		if (text - start >= LONGEST && isascii(*text)) {
			buffer_add_text(out, ".*");
			return;
		}
		if (strchr(".[()*+?{|^$\\", *text))
			buffer_add_char(out, '\\');
		buffer_add_char(out, *text);
	}
}

// Suggests --skip for the functions that are called often and take little more time than the tracer
// adds to them.
static void suggest_skips(const struct profile *profile)
{
	const struct recording *rec = profile->rec;
	AUTO_ARRAY ARRAY(struct function_cost) costs = { 0 };
	array_extend(&costs, rec->functions.count);
	for (uint32_t stack = STACK_END_COUNT; stack < rec->stacks.count; stack++) {
		uint32_t function = rec->frames.items[call_frame(rec, stack)].function;
		struct function_cost *cost = &costs.items[function];
		*cost = (struct function_cost){ function, cost->calls + profile->stack_calls[stack],
						cost->self_ns + profile->stack_costs[stack] };
	}
	array_sort(&costs, by_calls);
	uint64_t all_calls = trace_call_count(profile);
	uint64_t tiny_ns = TINY_IN_COSTS * recording_number(rec, FACT_CALL_COST_NS);
	// Time spent waiting for sear lengthens each frequent call by about the same amount, so
	// allow for it. That does not hold with --allocs, where it is the allocating calls that
	// wait.
	if (!recording_number(rec, FACT_HEAP_TRACED))
		tiny_ns += recording_number(rec, FACT_WAITED_NS) / MAX(all_calls, 1);
	AUTO_BUFFER struct buffer names = { 0 };
	AUTO_BUFFER struct buffer pattern = { 0 };
	uint64_t calls = 0;
	size_t found = 0;
	array_for_each (cost, &costs) {
		if (found == MAX_SUGGESTIONS || cost->calls < MAX(MANY_CALLS, all_calls / 50))
			break;
		if (cost->self_ns / cost->calls > tiny_ns)
			continue;
		const struct function *function = &rec->functions.items[cost->function];
		buffer_add_text(&names, found ? ", " : "");
		text_add_fitted(&names, recording_text(rec, function->name), 60);
		buffer_add_text(&pattern, found++ ? "|" : "^(");
		add_as_pattern(&pattern, recording_text(rec, function->name));
		calls += cost->calls;
	}
	if (!found)
		return;
	buffer_add_text(&pattern, ")$");
	AUTO_FREE char *word = shell_word(buffer_text(&pattern));
	print_message(
		"%s of the calls went to tiny functions, whose time is largely the tracer's: %s",
		percent_of(calls, all_calls).text, buffer_text(&names));
	print_message("leave them out with: --skip %s", word);
}

static struct error *summarize(const struct collection *collection,
			       const struct recording_file *file)
{
	AUTO(profile_drop) struct profile *profile = NULL;
	struct error *err = print_hottest(collection, file, &profile, NULL);
	if (err)
		return err;
	suggest_skips(profile);
	print_files(&collection->job, profile->total);
	if (collection->job.recording_path && recording_number(file->rec, FACT_ALLOCATIONS)) {
		AUTO_FREE char *word = shell_word(collection->job.recording_path);
		print_message("see the allocations with: sear memory %s", word);
	}
	return NULL;
}

struct error *read_function_filter(const struct arguments *arguments,
				   struct function_filter *filter)
{
	const char *default_list =
		flag_is_given(arguments, "filter") ? NULL : flag_text(arguments, "filter");
	struct error *err = default_list ? function_filter_add_list(filter, default_list) : NULL;
	for (size_t i = 0; !err && i < arguments->flag_count; i++) {
		const struct given_flag *given = &arguments->flags[i];
		bool skips = text_equal(given->flag->name, "skip");
		if (skips || text_equal(given->flag->name, "only"))
			err = function_filter_add_pattern(filter, given->value, skips);
		else if (text_equal(given->flag->name, "filter"))
			err = function_filter_add_list(filter, given->value);
	}
	return err;
}

static struct error *read_flight_recorder(const struct arguments *arguments,
					  struct tracer_options *options)
{
	struct error *err = NULL;
	flag_count(arguments, "last", &options->last_calls, &err);
	flag_duration(arguments, "slower-than", &options->slower_than_ns, &err);
	options->filter.trigger = flag_text(arguments, "trigger");
	options->announce_trigger = announce_trigger;
	if (err)
		return err;
	if (flag_text(arguments, "last") && options->last_calls - 1 >= FLIGHT_MAX_CALLS)
		return flag_refusal(arguments, "last", "a number from 1 to 1000000");
	if (options->filter.trigger && !*options->filter.trigger)
		return flag_refusal(arguments, "trigger", "the name of a function");
	if (options->filter.trigger && !options->last_calls)
		return error_advise(error_new("--trigger needs --last"),
				    "add --last 10000, for example");
	if (flag_text(arguments, "slower-than") && !options->filter.trigger)
		return error_advise(
			error_new("--slower-than needs --trigger"),
			"name the function to time; or leave out short calls with --min-duration");
	return NULL;
}

static struct error *refuse_mixtures(const struct tracer_options *options)
{
	const char *other = options->engine == ENGINE_TRANSLATED ? "--engine translator"
			    : options->last_calls		 ? "--last"
								 : NULL;
	if (options->traces_heap && options->drops_events)
		return error_advise(error_new("--drop cannot go with --allocs"),
				    "leave it out: a dropped release would show as a leak");
	if (options->last_calls && options->traces_heap)
		return error_advise(
			error_new("--allocs cannot go with --last"),
			"trace the allocations in a run of their own, which needs no rebuild");
	if (other && options->drops_events)
		return error_advise(
			error_new("--drop cannot go with %s", other), "leave it out: %s",
			options->last_calls ? "the program never waits for a flight recorder"
					    : "no time includes the waits for sear");
	return NULL;
}

struct error *use_tracer(const struct arguments *arguments, enum trace_engine engine,
			 struct tracer_options *options, struct collection *collection)
{
	*options = (struct tracer_options){
		.engine = engine,
		.chooses_engine = !flag_text(arguments, "engine"),
		.traces_heap = flag_text(arguments, "allocs"),
		.traces_mappings = flag_text(arguments, "mmap"),
		.keeps_addresses = flag_text(arguments, "addresses"),
		.drops_events = flag_text(arguments, "drop"),
		.main_thread_only = flag_text(arguments, "main-thread-only") ||
				    environment_value("SFTRACE_SETUP_THREAD_ONLY"),
	};
	collection->job.collector = trace;
	collection->job.options = options;
	collection->summarize = summarize;
	struct error *err = read_function_filter(arguments, &options->filter);
	flag_duration(arguments, "min-duration", &options->min_duration_ns, &err);
	if (!err && !options->traces_heap && (options->traces_mappings || options->keeps_addresses))
		return error_advise(error_new("--%s needs --allocs",
					      options->traces_mappings ? "mmap" : "addresses"),
				    "add --allocs");
	return err ?: read_flight_recorder(arguments, options) ?: refuse_mixtures(options);
}
