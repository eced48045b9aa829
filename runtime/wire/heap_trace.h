// What the translator writes when it traces allocations.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "wire/allocators.h"

enum { WIRE_MAX_HEAP_ENTRIES = 8192, WIRE_HEAP_RING_WORDS = 1 << 15, WIRE_MAX_HEAP_FRAMES = 256 };

// One for the whole run.
struct wire_heap_tracing {
	bool is_on, skips_calls;
	// The entry points of allocators. sear lists those of a module before it calls that open.
	_Atomic uint32_t entry_count;
	struct wire_heap_entry {
		uint64_t place;
		union allocator_signature signature;
	} entries[WIRE_MAX_HEAP_ENTRIES];
};

enum wire_heap_kind {
	// The words that follow are the blocks that made the stack's new calls, from the outermost.
	WIRE_HEAP_ALLOCATE,
	WIRE_HEAP_RELEASE,
	// The process has been through exit(). A struct exit_roots follows, with the thread pointer
	// as its `first_tls_start`, and then the place and the address of each mapping of code.
	// The thread waits until sear has read the event.
	WIRE_HEAP_EXIT,
};

struct wire_heap_event {
	uint16_t kind, word_count; // of the words that follow
	uint16_t kept;		   // outer frames that the stack shares with the thread's last one
	uint16_t is_too_deep;
	uint64_t ticks;		// of the CPU, so that they order the events of all threads
	uint64_t lag;		// of the thread's own clock
	uint64_t address, size; // the address has the flags of wire/tracer.h
};

// One for each thread. Positions count words.
struct wire_heap_ring {
	_Alignas(64) _Atomic uint64_t head;
	_Alignas(64) _Atomic uint64_t tail;
	_Atomic uint32_t waiting; // a futex: the thread waits for sear to read
	_Alignas(64) uint64_t words[WIRE_HEAP_RING_WORDS];
};
