// sear's side of the memory that it shares with the translators: see wire/translator.h.
#pragma once

#include "base/error.h"
#include "wire/translator.h"

// What to advise where the translator cannot run. Debian has no valgrind for RISC-V.
#if defined(__riscv)
#define OTHER_ENGINE "--engine pmu"
#else
#define OTHER_ENGINE "--engine callgrind"
#endif

// It goes away with the last process that has it attached. One thread makes both calls, and sear
// has one such memory at a time.
struct error *segment_create(int *id, struct wire_header **header);
void segment_detach(struct wire_header *header);

// Each call maps the slot anew, in a few microseconds. NULL if `ulimit -v` leaves no room, so hold
// few at a time. Any thread may make these calls.
struct wire_thread *segment_map_thread(uint32_t slot);
struct wire_image *segment_map_image(uint32_t slot);
// If it is to be reused, its memory is freed, and another thread or process may take it.
void segment_unmap_thread(struct wire_header *header, uint32_t slot, struct wire_thread *thread,
			  bool is_reused);
void segment_unmap_image(struct wire_header *header, uint32_t slot, struct wire_image *image,
			 bool is_reused);

// Which pages of an array in a slot may hold more than zeros. Reading any other would make the
// kernel allocate it, and most threads touch few.
struct touched_pages {
	uintptr_t first, page_size;
	uint8_t *is_touched;
};

void touched_pages_find(struct touched_pages *pages, const void *start, size_t size);
void touched_pages_release(struct touched_pages *pages);

static inline bool touched_pages_have(const struct touched_pages *pages, const void *address)
{
	return pages->is_touched[((uintptr_t)address - pages->first) >>
				 __builtin_ctzl(pages->page_size)] &
	       1;
}
