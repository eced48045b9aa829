// The events that both tracing engines write to their rings, and the clock that they read.
#pragma once

#define TRACE_LAP_MASK 3
#define TRACE_SP_SHIFT 3 // events give stack pointers in words

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

enum {
	TRACE_KIND_SHIFT = 2,
	TRACE_NUMBER_SHIFT = 6,
	TRACE_COST_CALLS = 256, // the cost of a call is measured over so many
};

enum trace_kind {
	// In these events, the number is that of a function.
	TRACE_ENTRY,
	TRACE_EXIT,
	TRACE_TAIL_EXIT,
	TRACE_HOOK_ENTRY,
	TRACE_HOOK_EXIT,
	TRACE_HOOK_TAIL_EXIT, // the function has given up its frame already
	// In these events, the number counts the TRACE_DATA events that follow. Most comments say
	// what those hold.
	TRACE_GAP,     // events were dropped here
	TRACE_JUMP,    // the thread is about to go on at `sp`
	TRACE_FORK,    // a token
	TRACE_SUSPEND, // a token
	TRACE_RESUME,  // a token
	TRACE_STACK,   // its start and size; `sp` is an enum trace_stack_kind
	// Address, size, and the new return addresses from the innermost. `sp` is a union
	// trace_stack.
	TRACE_ALLOCATE,
	TRACE_RELEASE, // address, and for a mapping its size
	TRACE_DATA,
};

// A thread claims a position, a byte count that starts at the size of its ring and only grows, and
// then fills the event there, `code` last. The code holds the lap, the low bits of how often the
// ring has wrapped, which tells a new event from an old one.
struct trace_event {
	uint64_t ticks; // or the value of TRACE_DATA
	uint32_t sp;	// the low bits of the stack pointer, counted in words
	uint32_t code;	// number, kind, lap
};

static inline uint32_t trace_code(enum trace_kind kind, uint32_t number)
{
	return number << TRACE_NUMBER_SHIFT | kind << TRACE_KIND_SHIFT;
}

static inline enum trace_kind trace_kind_of(uint32_t code)
{
	return code % (1 << TRACE_NUMBER_SHIFT) >> TRACE_KIND_SHIFT;
}

static inline bool trace_is_entry(enum trace_kind kind)
{
	return kind == TRACE_ENTRY || kind == TRACE_HOOK_ENTRY;
}

// The size of a ring is a power of two.
static inline uint32_t trace_lap(uint64_t position, uint64_t ring_size)
{
	return position >> __builtin_ctzll(ring_size) & TRACE_LAP_MASK;
}

static inline bool trace_is_filled(uint32_t code, uint32_t lap)
{
	return (code & TRACE_LAP_MASK) == lap && code > TRACE_LAP_MASK;
}

static inline struct trace_event *trace_event_at(char *ring, uint64_t position, uint64_t ring_size)
{
	return (struct trace_event *)(ring + (position & (ring_size - 1)));
}

static inline uint64_t trace_ticks(void)
{
	uint64_t ticks;
#if defined(__x86_64__)
	ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#else
	__asm__ volatile("rdtime %0" : "=r"(ticks));
#endif
	return ticks;
}

// Like trace_ticks(), but waits for earlier instructions to finish, so that the times of different
// threads can be ordered.
static inline uint64_t trace_ordered_ticks(void)
{
#if defined(__x86_64__)
	__asm__ volatile("lfence" ::: "memory");
#elif defined(__aarch64__)
	__asm__ volatile("isb" ::: "memory");
#else
	__asm__ volatile("fence" ::: "memory");
#endif
	return trace_ticks();
}
#endif
