// How sear and the translator map one slot of their shared memory.
//
// Together the slots take terabytes of address space, which `ulimit -v` and ThreadSanitizer do not
// leave. So they lie in System V segments, called banks, of which a process keeps only the first
// page mapped: the anchor. mremap() makes another mapping of the same memory from that, with no
// descriptor and no check of rights, so it works whatever the program has closed or given up.
//
// A bank must fit in the address space for the moment in which it is attached, at the start of each
// process. Without a limit there is one bank. Under one, there are many small ones.
#pragma once

#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "wire/translator.h"

// A bank is a row of groups, each with an image and some threads.
enum {
	WIRE_GROUP_THREADS = WIRE_MAX_THREADS / WIRE_MAX_IMAGES,
	WIRE_PAGE_SIZE = 64 << 10, // the largest that a kernel has
};
#define WIRE_GROUP_SIZE (WIRE_IMAGE_SIZE + WIRE_GROUP_THREADS * WIRE_THREAD_SIZE)

// One process's hold on the banks. It is private, as the program can scribble on the header.
struct wire_anchors {
	// Makes a system call. Returns the result, or a negative number.
	long (*call)(long number, long a, long b, long c, long d, long e);
	uint32_t bank_count, groups_per_bank;
	long at[WIRE_MAX_BANKS];
};

static inline uint32_t wire_image_slots(const struct wire_anchors *anchors)
{
	return anchors->bank_count * anchors->groups_per_bank;
}

static inline uint32_t wire_thread_slots(const struct wire_anchors *anchors)
{
	return wire_image_slots(anchors) * WIRE_GROUP_THREADS;
}

// Attaches a bank, and returns its anchor, or a negative number.
static inline long wire_anchor(const struct wire_anchors *anchors, int segment)
{
	long start = anchors->call(SYS_shmat, segment, 0, 0, 0, 0);
	if (start < 0)
		return start;
	anchors->call(SYS_munmap, start + WIRE_PAGE_SIZE,
		      (long)(anchors->groups_per_bank * WIRE_GROUP_SIZE - WIRE_PAGE_SIZE), 0, 0, 0);
	anchors->call(SYS_madvise, start, WIRE_PAGE_SIZE, MADV_DONTDUMP, 0, 0);
	return start;
}

// mremap() takes no offset, so a copy of the anchor moves along the bank: it grows at its end, and
// loses its start. With a `place`, the result replaces what lies there. NULL if there is no room.
static inline void *wire_map(const struct wire_anchors *anchors, uint32_t group, uint64_t offset,
			     uint64_t size, void *place)
{
	long (*call)(long, long, long, long, long, long) = anchors->call;
	long left = (long)(group % anchors->groups_per_bank * WIRE_GROUP_SIZE + offset);
	// Under a limit, long steps would take the room that other threads need meanwhile.
	long step = anchors->bank_count > 1 ? (long)size : left;
	long page = call(SYS_mremap,
			 anchors->at[group / anchors->groups_per_bank % anchors->bank_count], 0,
			 WIRE_PAGE_SIZE, MREMAP_MAYMOVE, 0);
	if (page < 0)
		return NULL;
	while (left && step) {
		step = step < left ? step : left;
		long grown = call(SYS_mremap, page, WIRE_PAGE_SIZE, step + WIRE_PAGE_SIZE,
				  MREMAP_MAYMOVE, 0);
		if (grown < 0) {
			step = step / 2 / WIRE_PAGE_SIZE * WIRE_PAGE_SIZE;
			continue;
		}
		call(SYS_munmap, grown, step, 0, 0, 0);
		page = grown + step;
		left -= step;
	}
	long start = left ? -1
			  : call(SYS_mremap, page, WIRE_PAGE_SIZE, (long)size,
				 MREMAP_MAYMOVE | (place ? MREMAP_FIXED : 0), (long)place);
	if (start < 0)
		call(SYS_munmap, page, WIRE_PAGE_SIZE, 0, 0, 0);
	return start < 0 ? NULL : (void *)start;
}

static inline struct wire_thread *wire_map_thread(const struct wire_anchors *anchors, uint32_t slot,
						  void *place)
{
	return wire_map(anchors, slot / WIRE_GROUP_THREADS,
			WIRE_IMAGE_SIZE + slot % WIRE_GROUP_THREADS * WIRE_THREAD_SIZE,
			WIRE_THREAD_SIZE, place);
}

static inline struct wire_image *wire_map_image(const struct wire_anchors *anchors, uint32_t slot,
						void *place)
{
	return wire_map(anchors, slot, 0, WIRE_IMAGE_SIZE, place);
}
