#include "collect/count/counter.h"

const char *const cpu_profile_names[CPU_PROFILE_COUNT] = { "native", "x86-64-v2", "x86-64-v3",
							   "x86-64-v4" };
const char *const context_mode_names[CONTEXT_MODE_COUNT] = { "auto", "function", "instruction" };

struct error *count_program(const struct counter_options *options, const struct launch *launch,
			    struct recording *rec, struct output *out, int *status)
{
	(void)options, (void)launch, (void)rec, (void)out;
	*status = STATUS_OWN_FAILURE;
	return error_new("this build has no translator");
}
