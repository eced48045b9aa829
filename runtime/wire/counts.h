// What a thread counts, in its slot of the shared memory. At any moment sear can work out the
// thread's results from this alone, so a crash or SIGKILL loses nothing.
//
// Time is the thread's instruction counter. It starts at WIRE_START_TIME.
#pragma once

#include <stddef.h>

#include "wire/translator.h"

enum {
	WIRE_START_TIME = 1,
	WIRE_MAX_FUNCTIONS = 1 << 19,
	// Only a recursive call checks the depth, so each function may add one frame beyond this.
	WIRE_MAX_DEPTH = 1 << 20,
	WIRE_MAX_FRAMES = WIRE_MAX_DEPTH + WIRE_MAX_FUNCTIONS + 1,
	WIRE_MAX_CONTEXTS = 1 << 21,
	// The size of a flame graph or of folded stacks grows with the square of this.
	WIRE_MAX_CONTEXT_DEPTH = 2048,
	WIRE_MAX_REGIONS = 1024,
	WIRE_ARGUMENTS_SIZE = 1 << 20,
	// Once contexts are sampled, the time between two samples is the thread's age over this.
	WIRE_SAMPLES_PER_LIFE = 68000,
};

// How a call stands to those that are open.
enum wire_nesting {
	WIRE_OUTERMOST,	 // its function is not open
	WIRE_RECURSIVE,	 // its function is open, but not along this edge
	WIRE_ALONG_EDGE, // its cost is already that of an open call along this edge
	WIRE_NESTINGS
};

// The bits of a frame's `call`.
enum {
	WIRE_CALL_EDGE = WIRE_MAX_EDGES - 1,
	WIRE_NESTING_SHIFT = 22,
	WIRE_IS_CALL = 1 << 24, // it counts as one, and its context has yet to count it
	WIRE_IS_TAIL = 1 << 25, // it returns along with the frame below
	WIRE_CAME_BY_STUB = 1 << 26,
	WIRE_STARTS_STACK = 1 << 27, // a coroutine's
	WIRE_PASSED_STUB = 1 << 28,  // the code of its edge has run a copy of the stub
	WIRE_SCHEDULES = 1 << 29,    // it is Go's scheduler, and has parked its caller
};

// An open call, on the shadow stack. The first frame stands for the system.
struct wire_frame {
	uint64_t pad; // the code that its return goes to
	// When. A frame that is WIRE_ALONG_EDGE has no cost that would tell sear of its return, so
	// this is 0 once it is popped.
	uint64_t entered;
	uint32_t stack;	  // the low half of where its return address is
	uint32_t context; // valid up to wire_tree.depth
	uint32_t call;
	uint32_t chain; // of a tail call: a Bloom filter of the functions that return along with it
};

static inline uint32_t wire_call_edge(uint32_t call)
{
	return call & WIRE_CALL_EDGE;
}

static inline enum wire_nesting wire_call_nesting(uint32_t call)
{
	return call >> WIRE_NESTING_SHIFT & 3;
}

struct wire_edge_counts {
	uint64_t passes; // through its code in the cache; each also counts the site and the stub
	uint64_t calls;	 // that the dispatcher made
	// By nesting. A call subtracts the time, and its return adds the time. So it is negative
	// exactly while a call is open.
	int64_t costs[WIRE_ALONG_EDGE];
};

// A node of the tree of calling contexts. The root is 0, and a parent comes before its children.
struct wire_context {
	uint32_t parent;
	uint32_t key; // what tells it from its siblings
	uint32_t edge;
	uint32_t next; // in the translator's hash table
	uint64_t calls, self;
	union {
		uint64_t sampled; // more of its own cost
		uint64_t iterations;
	};
};

// Keys of leaves. One has the cost of contexts that were dropped. The other, with a block's id,
// has that block's runs as its `calls`.
enum { WIRE_OTHER_CALLS = 1 << 29, WIRE_BLOCK_LEAF = 1 << 30 };

struct wire_tree {
	uint32_t count;
	uint32_t depth; // frames up to here have their context, unless entered after `resolved`
	uint64_t resolved;
	uint64_t accounted;  // the contexts hold all cost up to this time
	uint64_t exact_cost; // what they held when sampling began, or 0 if it has not
	// A thread's age is its own cost, and the age that its maker had then. That is never more
	// than the total of the run.
	uint64_t age_at_start;
	// Each time that sampled costs were rounded to so many periods, the square of that.
	uint64_t roundings;
	bool is_being_thinned; // nothing else here can be trusted
};

// One that is marked with sear.h.
struct wire_region {
	uint32_t depth;
	bool is_inherited;	      // it began before a fork, and is the parent's to end
	uint64_t began, instructions; // in time that was counted
	char name[WIRE_TEXT_SIZE];
};

// Of all runs of a masked instruction.
struct wire_lanes {
	uint64_t idle;
	uint64_t all; // only of SVE and RVV, with the marks of LANE_WIDTHS_SHIFT in loop_counts.h
};

// The gaps give the busy start of each array an odd address: see WIRE_THREAD_SKEW.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
struct wire_slot {
	union {
		struct wire_thread thread;
		char translator_state[4 * WIRE_MEGABYTE - WIRE_THREAD_SKEW];
	};
	union {
		uint64_t block_counts[WIRE_MAX_BLOCKS];
		// A run that traces counts nothing.
		struct wire_call_trace trace;
	};
	char first_gap[0x27000];
	struct wire_edge_counts edge_counts[WIRE_MAX_EDGES];
	char second_gap[0x4b000];
	// The time outside of --region, up to `paused_since` if that is not 0.
	uint64_t paused_time, paused_since;
	bool entered_region;
	bool has_cut_repeat; // so a block that never ran to its end may have iterations
	uint32_t region_count;
	uint32_t simulated_slot; // plus one: see simulation.h
	struct wire_tree tree;
	_Alignas(64) struct wire_frame frames[WIRE_MAX_FRAMES];
	struct wire_region regions[WIRE_MAX_REGIONS];
	struct wire_lanes lanes[WIRE_MAX_MASKED];
	struct wire_context contexts[WIRE_MAX_CONTEXTS];
	// After an exec: the current folder, and as much of argv as fits. Each ends in a NUL.
	uint32_t arguments_size;
	char arguments[WIRE_ARGUMENTS_SIZE];
	// The rest is for what the translator keeps to itself.
};

_Static_assert(sizeof(struct wire_slot) < WIRE_THREAD_SIZE, "the counts must fit");

_Static_assert(offsetof(struct wire_slot, edge_counts) % sizeof(struct wire_edge_counts) == 0,
	       "no edge's counts lie across two pages");

_Static_assert(offsetof(struct wire_slot, lanes) % sizeof(struct wire_lanes) == 0,
	       "nor do an instruction's lanes");

static inline struct wire_slot *wire_slot_of(struct wire_thread *thread)
{
	return (struct wire_slot *)thread;
}
