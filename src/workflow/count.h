// Exact counts by either engine, and the files that a tag keeps.
#pragma once

#include "collect/count/counter.h"
#include "workflow/record.h"

enum engine { ENGINE_TRANSLATOR, ENGINE_CALLGRIND, ENGINE_COUNT };

extern const char *const engine_names[ENGINE_COUNT];

struct count_settings {
	enum engine engine;
	struct counter_options counter;
};

// The translator where there is one.
enum engine default_engine(void);

// Its options are a struct count_settings.
collector_function count_collector;

// Counts into a tag. A run that ended worse than the one which holds the tag goes to TAG.failed
// instead. *used is the tag that was written, owned by the caller.
struct error *count_to_tag(const struct record_job *job, const char *tag, struct collector_run *run,
			   struct recording_file **out, char **used);

// Where a tag keeps its callgrind file and its table of functions, owned by the caller.
char *tag_callgrind_path(const char *tag);
char *tag_table_path(const char *tag);
