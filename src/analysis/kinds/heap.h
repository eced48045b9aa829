// The blocks that a traced program allocated, by stack and over time.
#pragma once

#include "analysis/profile/profile.h"

enum heap_measure {
	MEASURE_PEAK,
	MEASURE_ALLOCATED,
	MEASURE_LEAKED,
	MEASURE_RETAINED,
	MEASURE_COUNT
};

// Retained blocks were still there when the stage that allocated them ended.
extern const char *const heap_measure_names[MEASURE_COUNT];

enum { HEAP_TIMELINE_POINTS = 600 };

struct heap_amount {
	uint64_t bytes, blocks;
};

struct heap_site {
	uint32_t thread, stack;
	struct heap_amount amounts[MEASURE_COUNT];
};

struct heap_stage {
	uint64_t start_ns;
	struct heap_amount amounts[MEASURE_COUNT]; // of the blocks that it allocated
	uint64_t end_bytes;			   // of the whole heap
};

struct heap_query {
	struct filter filter;  // chooses blocks by their allocation
	const char *milestone; // each call of this function starts a stage; or NULL
	bool has_stage;	       // then the sites hold only what this stage allocated
	uint64_t stage;
};

struct heap {
	struct filter filter; // that chose its blocks
	ARRAY(struct heap_site) sites;
	ARRAY(struct heap_stage) stages; // the first begins with the run
	char *milestone;		 // its full name, or NULL
	struct heap_amount totals[MEASURE_COUNT];
	// Blocks still in use when the trace ended, in processes that were still running.
	struct heap_amount undecided;
	uint64_t peak_ns;
	// The most bytes in use during each of these equal parts of the run.
	uint64_t timeline[HEAP_TIMELINE_POINTS];
	uint64_t point_ns;
	const struct heap_stage *only_stage; // the one that the query chose, or NULL
	enum heap_measure shown;	     // set by heap_become_recording()
};

// The recording must be symbolized. Release *out even if the call fails.
struct error *heap_load(const struct recording_file *file, const struct heap_query *query,
			struct heap *out);
void heap_release(struct heap *heap);

// Turns the opened recording, in memory, into one of bytes by stack, which all views can show.
// The heap must last as long as the recording is read.
void heap_become_recording(struct heap *heap, enum heap_measure measure,
			   struct recording_file *file);
