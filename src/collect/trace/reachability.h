// Marks the blocks of another process that can be reached from given words and ranges.
#pragma once

#include <sys/types.h>

#include "base/sort.h"
#include "collect/trace/heap_log.h"

struct searched_block {
	uint64_t start;
	uint64_t size : 63, is_reached : 1;
};

struct reachability {
	pid_t tid;
	struct heap_blocks *heap;
	int pagemap_fd;		       // or -1
	struct keyed_list order;       // the indices of the heap's live blocks, by their start
	struct searched_block *blocks; // in that order
	struct map
		first_in_page; // for each page where a block starts: that block's index, plus one
	ARRAY(uint32_t) crossing; // the blocks that reach into a later page, in the same order
	uint64_t lowest, highest;
	struct settled_page *settled; // a cache, by the low bits of the page's number
	size_t settled_count;	      // a power of two
	// The starts of the ranges that have yet to be read, with their sizes.
	struct keyed_list unread;
	bool is_refused; // the process does not let sear read its memory
};

// The blocks that the program has reported itself are left out.
void reachability_init(struct reachability *search, pid_t tid, struct heap_blocks *blocks);
void reachability_add_word(struct reachability *search, uint64_t word);
void reachability_add_range(struct reachability *search, uint64_t start, uint64_t size);
// The same for the globals of the C library. Its allocator points at the headers of free chunks,
// which overlap the last word of the block before them.
void reachability_add_libc_data(struct reachability *search, uint64_t start, uint64_t size);
// Follows all that has been added. Unless it is refused, it sets `left_as` in the blocks.
void reachability_spread(struct reachability *search);
void reachability_release(struct reachability *search);
