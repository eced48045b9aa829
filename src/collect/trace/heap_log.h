// Puts the allocations of all threads in the order of time, and pairs each release with its block.
#pragma once

#include "collect/trace/block_table.h"
#include "process/child.h"
#include "recording/calls.h"
#include "recording/stack_builder.h"
#include "recording/writer.h"

struct heap_change {
	uint64_t time_ns, address, size; // the address has the flags of wire/tracer.h
	uint32_t thread, stack;
	uint32_t order;	       // of arrival, which decides between equal times
	enum heap_event event; // HEAP_LEFT ends the thread's process, after all its other changes
	uint64_t
		lag_ns; // by which its row is earlier, since the thread's calls have a slower clock
};

struct heap_block {
	uint64_t stamped_ns; // the time that the runtime gave it, which its row may not have
	union {
		uint64_t slot;	  // in the packer's list of live blocks, if it is listed
		uint64_t born_ns; // otherwise, the time of its first row
	};
	uint64_t address, size;
	uint32_t thread, stack;
	bool is_live; // if not, the entry waits for another block
	bool is_listed;
	enum heap_event left_as; // the event of its last row, if it is never released
};

struct heap_blocks {
	struct heap_block *items;
	size_t count, capacity;
};

struct process_heap {
	struct heap_blocks blocks;
	struct block_table block_at; // the index of a live block, plus one
	ARRAY(uint32_t) unused;	     // the indices of the others
	struct heap_blocks mappings; // by address
};

struct heap_thread {
	uint32_t newest;     // if its last change was an allocation, that block's index plus one
	bool unmapped_known; // whether its last unmapping has met a mapping
};

struct heap_log {
	struct writer *writer;
	struct heap_packer *packer; // the writer's
	struct stack_builder stacks;
	ARRAY(struct heap_change) waiting;
	ARRAY(struct process_heap) heaps; // by process
	ARRAY(struct heap_thread) threads;
	size_t entry_count; // in the `blocks` of all heaps
	bool keeps_exact_times;
	uint64_t time_ns;	 // of the last row
	uint64_t coarse_from_ns; // when times began to be rounded, or 0
	uint64_t allocations, bytes, peak_bytes, peak_resident_bytes;
};

// Times that are exact take most of a file's room, so later ones are rounded down to this step.
enum { HEAP_EXACT_ALLOCATIONS = 10000, HEAP_TIME_STEP_NS = 100000 };

static inline struct heap_log heap_log_init(struct recording *rec, struct writer *writer)
{
	return (struct heap_log){ writer, writer_heap_packer(writer), stack_builder_init(rec) };
}

static inline void heap_log_add(struct heap_log *log, struct heap_change change)
{
	change.order = log->waiting.count;
	array_push(&log->waiting, change);
}

// Writes the changes before this time. Every ring must have been read since then, so that no
// allocation can still arrive after its release.
void heap_log_write_until(struct heap_log *log, uint64_t time_ns);
// Call it while a process exits.
void heap_log_note_resident_size(struct heap_log *log, pid_t pid);
// Writes all the rest, once the command has ended.
void heap_log_finish(struct heap_log *log, const struct child *child);
// Sets the recording's facts about the heap.
void heap_log_describe(const struct heap_log *log);
void heap_log_release(struct heap_log *log);
