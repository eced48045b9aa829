// Simplified unwind rules, which are much faster to follow than GCC's unwinder. x86-64 only.
#pragma once

#include "objects.h"
#include "wire/tracer.h"

// The rules that were used last, each with the high bits of its address in its own high half. An
// object's table has all its rules, but spread over so many pages that most reads miss the cache.
enum { RECENT_RULE_BITS = 15, RECENT_RULES = 1 << RECENT_RULE_BITS };
extern uint64_t recent_rules[RECENT_RULES] __attribute__((visibility("hidden")));

union trace_rule caller_rule_find(uintptr_t address);
// Call it once code has been unloaded.
void caller_rules_forget(void);

static inline union trace_rule caller_rule(uintptr_t address)
{
	uint64_t recent = __atomic_load_n(&recent_rules[address % RECENT_RULES], __ATOMIC_RELAXED);
	if (recent >> 32 == address >> RECENT_RULE_BITS && (uint32_t)recent)
		return (union trace_rule){ .bits = recent };
	return caller_rule_find(address);
}

// GCC's unwinder uses vector registers. The caller of a patched allocator may keep values in them,
// if its compiler has seen that the allocator does not.
void call_keeping_vectors(void (*function)(void *), void *argument);
