// The buffer that the kernel writes an event's records to.
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "base/cursor.h"

struct ring {
	int fd; // the event
	struct perf_event_mmap_page *control;
	const char *data;
	size_t size;
	uint64_t head, tail;
	struct buffer unwrapped;
};

// `size` is a power of two. The ring gets a page if that is more. Returns 0 or an errno.
int ring_map(struct ring *ring, size_t size);
// Unmaps, and closes the event.
void ring_close(struct ring *ring);

// Reading goes in rounds: begin, next until it fails, end. The body of a record lasts until the
// next call.
void ring_begin(struct ring *ring);
bool ring_next(struct ring *ring, struct perf_event_header *header, struct cursor *body);
void ring_end(struct ring *ring);
