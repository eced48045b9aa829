#include "cli/shared/building.h"

const struct flag building_flags[] = {
	{ "output", 'o', "FILE",
	  "the Firefox profile, unless its ending names another format (default profile-demangled.json.gz); the recording goes beside it" },
	{ "count", 0, NULL, "count instructions as `sear count` does, and serve nothing" },
	{ 0 },
};

const struct flag allocating_flags[] = {
	{ "allocs", 0, NULL,
	  "trace allocations for `sear memory` (default -o profile.sear), and serve nothing" },
	MMAP_FLAG,
	ADDRESSES_FLAG,
	{ 0 },
};

static struct error *read_built_run(const struct arguments *arguments, struct built_run *out)
{
	out->counts = flag_is_given(arguments, "count");
	if (out->counts)
		return refuse_flags(arguments, sampling_flags, "cannot go with --count")
			       ?: read_counting(arguments, &out->counting);
	struct error *err = refuse_flags(arguments, counting_flags, "needs --count");
	if (!err)
		err = read_built_collection(arguments, &out->collection);
	return err ? err : use_sampler(arguments, &out->sampler, &out->collection);
}

// `reason` names the flag that asks for the trace.
static struct error *read_traced_run(const struct arguments *arguments, const char *reason,
				     struct built_run *out)
{
	if (flag_is_given(arguments, "count"))
		return error_advise(error_new("--count %s", reason), "choose one");
	struct error *err = refuse_flags(arguments, sampling_flags, reason)
				    ?: refuse_flags(arguments, counting_flags, reason);
	if (!err)
		err = read_collection(arguments, &out->collection);
	return err ?: use_tracer(arguments, ENGINE_SLEDS, &out->tracer, &out->collection);
}

struct error *read_traceable_run(const struct arguments *arguments, struct built_run *out)
{
	if (flag_is_given(arguments, "trace"))
		return read_traced_run(arguments, "cannot go with --trace", out);
	return refuse_flags(arguments, tracing_flags, "needs --trace")
		       ?: read_built_run(arguments, out);
}

struct error *read_allocating_run(const struct arguments *arguments, struct built_run *out)
{
	if (flag_is_given(arguments, "allocs"))
		return read_traced_run(arguments, "cannot go with --allocs", out);
	return refuse_flags(arguments, allocating_flags, "needs --allocs")
		       ?: read_built_run(arguments, out);
}

void built_run_release(struct built_run *built)
{
	tracer_options_release(&built->tracer);
	counting_release(&built->counting);
	collection_release(&built->collection);
}

struct error *need_tool(const char *name, const char *advice, int *status)
{
	AUTO_FREE char *path = find_program(name);
	if (path)
		return NULL;
	*status = STATUS_NOT_FOUND;
	return error_advise(error_new("%s is not on the PATH", name), "%s", advice);
}

struct error *run_target(const struct built_run *built, struct target *target, char *const *more,
			 int *status)
{
	words_add(&target->command, (const char *const *)more);
	print_message("%s %s", built->counts ? "counting" : "recording", target->command.items[0]);
	struct launch launch = target_launch(target);
	return built->counts ? count_launch(&built->counting, &launch, status)
			     : collect(&built->collection, &launch, status);
}
