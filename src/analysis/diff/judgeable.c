#include "analysis/diff/judgeable.h"

#include "base/text.h"

// A total that is too low must not pass a limit.
static struct error *check_whole(const struct profile *profile)
{
	if (!recording_number(profile->rec, FACT_INCOMPLETE) && !profile->file->damage)
		return NULL;
	return error_advise(
		error_new("%s is incomplete, so --fail-above cannot judge it", profile->file->path),
		"see why with sear report, and make it again");
}

// Nor must the total of a program that has begun to crash or to give up early.
static struct error *check_ending(const struct profile *const profiles[SIDES])
{
	static const enum fact_key facts[] = { FACT_EXIT_SIGNAL, FACT_EXIT_STATUS };
	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		uint64_t ending = recording_number(profiles[NEW]->rec, facts[i]);
		if (ending && ending != recording_number(profiles[OLD]->rec, facts[i]))
			return error_advise(
				error_new(
					"the run in %s failed as the old one did not, so --fail-above cannot judge it",
					profiles[NEW]->file->path),
				"mend the program, or leave out --fail-above");
	}
	return NULL;
}

// Nor must a total of nothing, as when a function that --focus names was renamed.
static struct error *check_not_empty(const struct profile *profile)
{
	if (profile->total || (profile->metric && !profile->unfiltered_total))
		return NULL;
	if (!profile->unfiltered_total)
		return error_new("%s is empty, so --fail-above cannot judge it",
				 profile->file->path);
	return error_advise(
		error_new("nothing in %s passes the filters, so --fail-above cannot judge it",
			  profile->file->path),
		"see its names with sear report");
}

static struct error *check_models(const struct profile *const profiles[SIDES])
{
	if (!diff_models_differ(profiles))
		return NULL;
	return error_advise(
		error_new(
			"%s and %s were simulated with different models, so --fail-above cannot judge them",
			profiles[OLD]->file->path, profiles[NEW]->file->path),
		"count both with the same --cache-sim, --branch-sim, --I1, --D1 and --LL");
}

static struct error *check_architectures(const struct profile *const profiles[SIDES])
{
	const char *old = recording_fact(profiles[OLD]->rec, FACT_ARCHITECTURE) ?: "";
	const char *new = recording_fact(profiles[NEW]->rec, FACT_ARCHITECTURE) ?: "";
	if (!*old || !*new || text_equal(old, new))
		return NULL;
	return error_advise(
		error_new("%s ran on %s and %s on %s, so --fail-above cannot judge them",
			  profiles[OLD]->file->path, old, profiles[NEW]->file->path, new),
		"keep a baseline for each architecture, or leave out --fail-above");
}

struct error *check_judgeable(const struct profile *const profiles[SIDES], double limit_percent)
{
	struct error *err = check_whole(profiles[OLD]) ?: check_whole(profiles[NEW]);
	err = err ?: check_ending(profiles) ?: check_architectures(profiles);
	err = err ?: check_models(profiles);
	if (err || !profiles[NEW]->kind->has_stacks)
		return err;
	return check_not_empty(profiles[NEW]) ?: diff_check_decidable(profiles, limit_percent);
}
