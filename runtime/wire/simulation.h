// What sear asks of the model of caches and branches, and what each thread's model has counted.
//
// A simulated thread takes a second slot of the shared memory for that. A segment is the
// instructions that one record of its log stands for, which are mostly a whole block. A site is a
// fetch, an operand or a branch in a segment.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	WIRE_MAX_SITES = 3 << 20,
	WIRE_MAX_SEGMENTS = 5 << 18,
	WIRE_MAX_SIMULATED_CALLS = 1 << 18,
	WIRE_MAX_FIRST_LEVEL_LINES = 1 << 14,
	WIRE_MAX_CACHE_LINES = 7 << 20, // of the lower levels together
	WIRE_MIN_LINE_SIZE = 16,
	WIRE_MAX_LINE_SIZE = 256,
};

// The sets and the line's size are powers of two. A cache without sets is absent.
struct cache_geometry {
	uint32_t sets, ways, line_size;
};

enum cache_name { CACHE_I1, CACHE_D1, CACHE_MIDDLE, CACHE_LAST, CACHE_NAMES };

struct simulation {
	bool of_caches, of_branches; // as callgrind has them: no middle level, and no write-backs
	bool of_traffic;	     // data alone, with write-backs; all lines have one size
	struct cache_geometry caches[CACHE_NAMES];
};

static inline bool simulation_is_on(const struct simulation *simulation)
{
	return simulation->of_caches || simulation->of_branches || simulation->of_traffic;
}

// A screen shows only the first few, so misses come before accesses.
enum wire_event {
	WIRE_D1MR,
	WIRE_D1MW,
	WIRE_DLMR,
	WIRE_DLMW,
	WIRE_I1MR,
	WIRE_ILMR,
	WIRE_BCM,
	WIRE_BIM,
	WIRE_DR,
	WIRE_DW,
	WIRE_BC,
	WIRE_BI,
	WIRE_EVENT_COUNT
};

enum wire_site_kind { WIRE_FETCH, WIRE_READ, WIRE_WRITE, WIRE_CONDITIONAL, WIRE_INDIRECT };

// One that has never run is all zero.
struct wire_site {
	uint64_t place;	  // a code_place
	uint32_t segment; // each whole run of it is one access, unless the site is irregular
	uint8_t kind;
	bool is_irregular;
	uint8_t rounds; // it sees one in so many trips of a loop that the translator has unrolled
	// In the first level and the last. For traffic: the bytes to and from each lower level.
	uint64_t misses[3];
	union {
		struct {
			uint64_t accesses; // beyond its segment's runs
			uint32_t stub_of;  // the edge whose code has this copy of a stub, or 0
		};
		// For traffic: the address of the latest miss, and the most common step between two
		// misses. `votes` is how much more often that step came than all others together.
		struct {
			uint64_t missed_at;
			int32_t stride;
			uint32_t votes;
		};
	};
};

struct wire_segment {
	uint64_t runs;		 // for traffic: those that the simulated ones stand for
	uint64_t mispredictions; // of the branch at its end
};

// Of the calls along one edge with one nesting.
struct wire_call_events {
	uint32_t call; // as in struct wire_frame, without the flags; or 0 if it has not been made
	// An entry subtracts the thread's events so far, and an exit adds them. Those start at 1,
	// so these are negative exactly while a call is open.
	int64_t events[WIRE_EVENT_COUNT];
};

struct wire_simulated {
	uint32_t site_count, call_count;
	uint64_t own_ns; // for traffic: the CPU time that the simulation took, from samples
	uint64_t events[WIRE_EVENT_COUNT]; // so far, whether counted or not
	// All three from 1.
	_Alignas(64) struct wire_segment segments[WIRE_MAX_SEGMENTS];
	struct wire_call_events calls[WIRE_MAX_SIMULATED_CALLS];
	struct wire_site sites[WIRE_MAX_SITES];
	// The rest is for what the translator keeps to itself.
};
