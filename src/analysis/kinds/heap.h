// The blocks that a traced program allocated, by stack and over time.
#pragma once

#include "analysis/kinds/heap_typical.h"
#include "analysis/profile/profile.h"

enum heap_measure {
	MEASURE_PEAK,
	MEASURE_ALLOCATED,
	MEASURE_LEAKED,
	MEASURE_RETAINED,
	MEASURE_TEMPORARY,
	MEASURE_LOST,
	MEASURE_COUNT
};

// Retained blocks were still there when the stage that allocated them ended.
extern const char *const heap_measure_names[MEASURE_COUNT];

enum heap_unit { HEAP_BYTES, HEAP_BLOCKS, HEAP_UNITS };

extern const char *const heap_unit_names[HEAP_UNITS];

enum { HEAP_TIMELINE_POINTS = 600 };

struct heap_amount {
	uint64_t bytes, blocks;
};

static inline uint64_t heap_amount_in(struct heap_amount amount, enum heap_unit unit)
{
	return unit == HEAP_BYTES ? amount.bytes : amount.blocks;
}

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
	bool wants_typical; // for heap_typical_of()
	enum heap_measure typical_of;
};

struct heap {
	struct filter filter; // that chose its blocks
	ARRAY(struct heap_site) sites;
	ARRAY(struct heap_stage) stages; // the first begins with the run
	char *milestone;		 // its full name, or NULL
	struct heap_amount totals[MEASURE_COUNT];
	// Blocks still in use when the trace ended, in processes that were still running.
	struct heap_amount undecided;
	// Leaked blocks of processes that were not searched for pointers, which may be lost or not.
	struct heap_amount unchecked;
	bool knows_temporaries; // older recordings do not
	struct site_histogram sizes, lifetimes;
	uint64_t time_step_ns; // to which later times are rounded, or 0
	uint64_t peak_ns;
	// The most bytes in use during each of these equal parts of the run.
	uint64_t timeline[HEAP_TIMELINE_POINTS];
	uint64_t point_ns;
	const struct heap_stage *only_stage; // the one that the query chose, or NULL
	enum heap_measure shown;	     // set by heap_become_recording()
	enum heap_unit unit;		     // of the costs that it gives; set it before that call
};

// Older recordings lack two measures, and a process that is not searched at its exit lacks one.
static inline bool heap_knows(const struct heap *heap, enum heap_measure measure)
{
	if (measure == MEASURE_LOST && heap->unchecked.blocks)
		return heap->unchecked.blocks < heap->totals[MEASURE_LEAKED].blocks;
	return measure != MEASURE_TEMPORARY || heap->knows_temporaries;
}

// The recording must be symbolized. Release *out even if the call fails.
struct error *heap_load(const struct recording_file *file, const struct heap_query *query,
			struct heap *out);
void heap_release(struct heap *heap);

// Whether the medians are of just the blocks of this measure. A block's last event has its size and
// its lifetime, but does not say if it was there at the peak or at the end of a stage. For those
// measures, the medians are of all blocks that the sites have allocated.
static inline bool heap_typical_is_of_shown(enum heap_measure measure)
{
	return measure != MEASURE_PEAK && measure != MEASURE_RETAINED;
}

// The medians of the blocks of a group of sites.
struct heap_typical {
	uint64_t size, lifetime_ns;
	bool has_size, has_lifetime;
	bool is_bound; // the lifetime is shorter than `lifetime_ns`, the step of the recording's
		       // clock
};

// Returns one for each group, owned by the caller. `group_of` is by site.
struct heap_typical *heap_typical_of(const struct heap *heap, const uint32_t *group_of,
				     size_t groups);

// Turns the opened recording, in memory, into one of costs by stack, which all views can show.
// The heap must last as long as the recording is read.
void heap_become_recording(struct heap *heap, enum heap_measure measure,
			   struct recording_file *file);
