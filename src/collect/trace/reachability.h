// Marks the blocks of another process that can be reached from given words and ranges.
#pragma once

#include <sys/types.h>

#include "base/sort.h"
#include "collect/trace/heap_log.h"

struct memory_range {
	uint64_t start, end;
};

struct reachability {
	pid_t tid;
	struct heap_block *blocks;
	struct keyed_list small, large; // the indices of blocks, by their start
	struct map first_in_page;	// an index into `small`, plus one
	uint64_t lowest, highest;
	ARRAY(struct memory_range) unread;
	bool is_refused; // the process does not let sear read its memory
};

// Sets `left_as` to HEAP_LOST in every live block, but those that the program has reported itself.
// The functions below change that to HEAP_REACHABLE.
void reachability_init(struct reachability *search, pid_t tid, struct heap_blocks *blocks);
void reachability_add_word(struct reachability *search, uint64_t word);
void reachability_add_range(struct reachability *search, uint64_t start, uint64_t size);
// The same for the globals of the C library. Its allocator points at the headers of free chunks,
// which overlap the last word of the block before them.
void reachability_add_libc_data(struct reachability *search, uint64_t start, uint64_t size);
// Follows all that has been added.
void reachability_spread(struct reachability *search);
void reachability_release(struct reachability *search);
