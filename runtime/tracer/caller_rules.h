// Simplified unwind rules, which are much faster to follow than GCC's unwinder. x86-64 only.
#pragma once

#include "objects.h"
#include "wire/tracer.h"

// Also sets *object to the one that holds the address, or NULL.
union trace_rule caller_rule_find(struct object **object, uintptr_t address);

// *object is a guess at the one that holds the address, or NULL.
static inline union trace_rule caller_rule(struct object **object, uintptr_t address)
{
	union trace_rule rule = { .bits = object_known_entry(*object, CALLER_RULES, address) };
	return rule.bits ? rule : caller_rule_find(object, address);
}

// GCC's unwinder uses vector registers. The caller of a patched allocator may keep values in them,
// if its compiler has seen that the allocator does not.
void call_keeping_vectors(void (*function)(void *), void *argument);
