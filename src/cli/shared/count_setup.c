#include "cli/shared/count_setup.h"

#include <inttypes.h>

#include "base/text.h"
#include "collect/count/cache_geometry.h"
#include "workflow/self_test.h"
#include "workflow/tags.h"

#define DEFAULT_THRESHOLD 99.5

const struct flag counting_flags[] = {
	{ "tag", 't', "TAG", "keep the run in .sear/ under this name (default head)" },
	{ "threshold", 0, "PERCENT",
	  "how much of the total the functions in cg.TAG.annot.txt make up (default 99.5)" },
	{ "region", 0, "NAME", "count only inside this function, or this region of sear.h" },
	{ "cpu", 0, "NAME",
	  "the CPU that the program sees: native (default), or a level such as x86-64-v3, armv8.2-a or rva22u64",
	  .choices = { NAMES_IN(cpu_profile_names) } },
	{ "hermetic", 0, NULL,
	  "a minimal environment, one core, clocks and timers driven by the count, and seeded random numbers, which are not secret" },
	{ "contexts", 0, "MODE",
	  "the stacks to keep for trees and flame graphs: auto (default: by function, exact while that is cheap and then sampled), function, instruction or none",
	  .choices = { NAMES_IN(context_mode_names) } },
	{ "cache-sim", 0, NULL,
	  "model the caches as callgrind does, and count accesses and misses" },
	{ "branch-sim", 0, NULL,
	  "model a branch predictor as callgrind does, and count its misses" },
	{ "I1", 0, "SIZE,WAYS,LINE", "the modelled instruction cache (default 32K,8,64)" },
	{ "D1", 0, "SIZE,WAYS,LINE", "the modelled data cache (default 32K,8,64)" },
	{ "LL", 0, "SIZE,WAYS,LINE", "the modelled last-level cache (default 8M,16,64)" },
	{ "engine", 0, "NAME",
	  "translator (default); callgrind, which runs valgrind; or pmu, the CPU's inexact counter",
	  .choices = { NAMES_IN(engine_names) } },
	{ 0 },
};

// As in callgrind, the size of a cache turns their simulation on.
static struct error *read_simulation(const struct arguments *arguments, struct simulation *out)
{
	out->of_caches = flag_text(arguments, "cache-sim");
	out->of_branches = flag_text(arguments, "branch-sim");
	for (enum cache_name name = 0; name < CACHE_NAMES; name++) {
		out->caches[name] = default_caches[name];
		const char *text =
			out->caches[name].sets ? flag_text(arguments, cache_names[name]) : NULL;
		struct error *err =
			text ? cache_geometry_parse(name, text, &out->caches[name]) : NULL;
		if (err)
			return err;
		out->of_caches |= text != NULL;
	}
	return NULL;
}

static enum engine choose_engine(void)
{
	enum engine engine = default_engine();
	if (engine != ENGINE_TRANSLATOR)
		print_message(
			"warning: %s, so the %s engine counts instead; sear doctor tests it again",
			translator_obstacle(), engine_names[engine]);
	return engine;
}

static struct error *read_settings(const struct arguments *arguments, struct count_settings *out)
{
	struct error *err = NULL;
	unsigned engine = ENGINE_TRANSLATOR;
	unsigned cpu = CPU_NATIVE;
	unsigned contexts = CONTEXTS_AUTO;
	flag_choice(arguments, "engine", &engine, &err);
	flag_choice(arguments, "cpu", &cpu, &err);
	flag_choice(arguments, "contexts", &contexts, &err);
	if (!err && !flag_text(arguments, "engine"))
		engine = choose_engine();
	out->engine = engine;
	out->counter = (struct counter_options){ .region = flag_text(arguments, "region"),
						 .cpu = cpu,
						 .contexts = contexts,
						 .hermetic = flag_text(arguments, "hermetic") };
	err = err ?: read_simulation(arguments, &out->counter.simulation);
	const char *refused = cpu != CPU_NATIVE			    ? "cpu"
			      : contexts != CONTEXTS_AUTO	    ? "contexts"
			      : out->counter.hermetic		    ? "hermetic"
			      : out->counter.simulation.of_caches   ? "cache-sim"
			      : out->counter.simulation.of_branches ? "branch-sim"
								    : NULL;
	if (engine == ENGINE_PMU && out->counter.region)
		refused = "region";
	if (!err && engine != ENGINE_TRANSLATOR && refused)
		return error_advise(
			error_new("the %s engine has no --%s", engine_names[engine], refused),
			"leave it out, or use --engine translator");
	return err;
}

struct error *read_counting(const struct arguments *arguments, struct counting *out)
{
	const char *path = flag_text(arguments, "output");
	out->tag = path ? NULL : flag_text(arguments, "tag") ?: DEFAULT_TAG;
	out->threshold = DEFAULT_THRESHOLD;
	struct error *err = read_collection(arguments, &out->collection);
	flag_percent(arguments, "threshold", &out->threshold, &err);
	if (!err)
		err = read_settings(arguments, &out->settings);
	if (err)
		return err;
	// Most export formats are made of stacks, and cannot say that those are estimates.
	if (out->collection.job.exporter && !flag_is_given(arguments, "contexts"))
		out->settings.counter.contexts = CONTEXTS_FUNCTION;
	out->collection.job.collector = count_collector;
	out->collection.job.options = &out->settings;
	if (out->threshold <= 0 || out->threshold > 100)
		return flag_refusal(arguments, "threshold", "a percentage above 0, up to 100");
	if (path && (flag_text(arguments, "tag") || flag_text(arguments, "threshold")))
		return error_advise(error_new("-o cannot go with --%s",
					      flag_text(arguments, "tag") ? "tag" : "threshold"),
				    "a run is kept either as one file or under a tag");
	AUTO(output_drop) struct output *trial = NULL;
	if (path)
		return output_open(path, &trial);
	return tag_check(out->tag) ?: tags_make_folder();
}

static struct error *summarize_file(const struct collection *collection,
				    const struct recording_file *file)
{
	AUTO(profile_drop) struct profile *profile = NULL;
	struct error *err = print_hottest(collection, file, &profile, NULL);
	if (err)
		return err;
	const struct record_job *job = &collection->job;
	AUTO_FREE char *old = string_format("%s.old", job->export_path);
	print_files(job, profile->total);
	if (!count_ended_well(file->rec) && access(old, F_OK) == 0)
		print_message("warning: this run failed; the file that it replaced is %s", old);
	print_plain("total Ir = %" PRIu64, profile->total);
	return NULL;
}

static struct error *finish_tag(const struct counting *counting, const struct recording_file *file,
				const char *used)
{
	const struct collection *collection = &counting->collection;
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(report_drop) struct report *functions = NULL;
	struct error *err = print_hottest(collection, file, &profile, &functions);
	if (!err)
		err = count_write_companions(functions, used, &collection->job.export,
					     counting->threshold);
	if (err)
		return err;
	if (!text_equal(used, counting->tag))
		print_message("warning: this run failed, so it does not take the tag %s",
			      counting->tag);
	AUTO_FREE char *word = shell_word(used);
	print_message("wrote " TAG_FOLDER "/cg.%s.{out,annot.txt}; see more with: sear report %s",
		      used, word);
	print_plain("TAG=%s total Ir = %" PRIu64, used, profile->total);
	return NULL;
}

static struct error *count_tagged(const struct counting *counting, const struct launch *launch,
				  int *status)
{
	struct collector_run run = { .launch = launch };
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO_FREE char *used = NULL;
	struct error *err =
		count_to_tag(&counting->collection.job, counting->tag, &run, &file, &used)
			?: finish_tag(counting, file, used);
	bool could_not_start = !file && is_failure_to_start(run.status);
	*status = !err || could_not_start ? run.status : STATUS_OWN_FAILURE;
	return err;
}

struct error *count_launch(const struct counting *counting, const struct launch *launch,
			   int *status)
{
	if (counting->tag)
		return count_tagged(counting, launch, status);
	struct collection collection = counting->collection;
	collection.summarize = summarize_file;
	return collect(&collection, launch, status);
}
