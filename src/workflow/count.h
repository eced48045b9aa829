// Exact counts by any engine, and the files that a tag keeps.
#pragma once

#include "analysis/profile/report.h"
#include "collect/count/counter.h"
#include "workflow/record.h"

enum engine { ENGINE_TRANSLATOR, ENGINE_CALLGRIND, ENGINE_PMU, ENGINE_COUNT };

extern const char *const engine_names[ENGINE_COUNT];

struct count_settings {
	enum engine engine;
	struct counter_options counter;
};

// The translator if it passes its self-test, or else valgrind on the architectures that have that.
enum engine default_engine(void);

// Its options are a struct count_settings.
collector_function count_collector;

// Whether the program exited with status 0, and all of the run was counted.
bool count_ended_well(const struct recording *rec);

// Counts into a tag. A run that ended worse than the one which holds the tag goes to TAG.failed
// instead. *used is the tag that was written, owned by the caller.
struct error *count_to_tag(const struct record_job *job, const char *tag, struct collector_run *run,
			   struct recording_file **out, char **used);

// Writes cg.TAG.out, and cg.TAG.annot.txt with the functions that make up `threshold` percent.
// `functions` is as for annotation_write().
struct error *count_write_companions(struct report *functions, const char *tag,
				     const struct export_options *options, double threshold);
