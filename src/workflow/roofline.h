// A roofline: one pass for time, one for counts, and the roofs of this machine.
#pragma once

#include "collect/sample/sampler.h"
#include "workflow/record.h"

enum loop_engine { LOOPS_BY_PLUGIN, LOOPS_BY_TRANSLATOR, LOOPS_BY_EITHER };

extern const char *const loop_engine_names[LOOPS_BY_EITHER];

struct roofline_options {
	struct sampler_options sampler;
	enum loop_engine engine;
	void (*announce)(const char *step);
	bool models_caches;
};

collector_function collect_roofline;
