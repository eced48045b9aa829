// sear's side of the memory that wire/tracer.h lays out. The program can write to all of it, so
// nothing read from it is trusted.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "wire/tracer.h"

#define SHARED_LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define SHARED_STORE(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)

struct shared_memory {
	int fd;
	struct trace_control *control;
	char *rings[TRACE_MAX_THREADS]; // by slot, once it was used
	struct trace_geometry geometry;
	uint64_t end;
};

// `flight_ring_size` is 0 without a flight recorder.
struct error *shared_memory_new(uint64_t flight_ring_size, struct shared_memory **out);
// Also lets every thread that waits for sear run on.
void shared_memory_close(struct shared_memory *memory);
void shared_memory_free(struct shared_memory *memory);
DEFINE_DROP(shared_memory)

// An empty ring, or NULL if there is no room for it.
char *shared_memory_open_ring(struct shared_memory *memory, uint32_t slot);
// Gives the memory of a part of a ring back to the system. It then reads as zero.
void shared_memory_clear(struct shared_memory *memory, uint32_t slot, uint64_t start,
			 uint64_t size);
// Appends a plan to the shared file. Returns its offset, or 0 on failure.
uint64_t shared_memory_add_plan(struct shared_memory *memory, const void *plan, size_t size);

// Waits until a runtime rings the doorbell, or for this time. Returns the bits of enum trace_work
// that were asked for.
uint32_t shared_memory_wait(struct shared_memory *memory, uint64_t timeout_ns);
// Wakes the threads that wait for a mailbox.
void shared_memory_wake_queue(struct shared_memory *memory);
