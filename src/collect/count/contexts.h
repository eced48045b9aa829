// The calling contexts of one thread.
//
// A context is known by a hash of its whole path, so a call needs no lookup, and a return needs one
// that nothing waits for. The hash can be undone, which gives the parent. When the table is full,
// the cheapest contexts go; what they cost remains in their callers' totals.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t context_hash;

#define ROOT_CONTEXT ((context_hash)1)
enum { CONTEXT_KEY_BITS = 24 };

struct context {
	context_hash hash; // 0 if the place is free
	uint64_t self, total;
	uint64_t calls_and_key; // the key is what tells it from its siblings
};

struct context_table {
	struct context *entries;
	size_t capacity, count;
	unsigned shift;
};

#define CONTEXT_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)
#define CONTEXT_INVERSE UINT64_C(0xf1de83e19937733d)
_Static_assert(CONTEXT_MULTIPLIER *CONTEXT_INVERSE == 1, "modulo 2^64");

static inline context_hash context_child(context_hash parent, uint32_t key)
{
	uint64_t product = (parent + ((uint64_t)key << 8)) * CONTEXT_MULTIPLIER;
	return product ^ product >> 32;
}

static inline uint32_t context_key(const struct context *context)
{
	return context->calls_and_key % (1U << CONTEXT_KEY_BITS);
}

static inline uint64_t context_calls(const struct context *context)
{
	return context->calls_and_key >> CONTEXT_KEY_BITS;
}

static inline context_hash context_parent(const struct context *context)
{
	return (context->hash ^ context->hash >> 32) * CONTEXT_INVERSE -
	       ((uint64_t)context_key(context) << 8);
}

static inline void context_add(struct context *context, uint64_t calls, uint64_t self,
			       uint64_t total)
{
	context->self += self;
	context->total += total;
	context->calls_and_key += calls << CONTEXT_KEY_BITS;
}

void contexts_init(struct context_table *table);
void contexts_release(struct context_table *table);

// Its place, or the free one where it belongs.
static inline struct context *contexts_probe(const struct context_table *table, context_hash hash)
{
	size_t at = hash >> table->shift;
	while (__builtin_expect(table->entries[at].hash != hash, false) && table->entries[at].hash)
		at = (at + 1) & (table->capacity - 1);
	return &table->entries[at];
}

// Adds it if it is new, for which there must be room.
static inline struct context *contexts_find(struct context_table *table, context_hash hash,
					    uint32_t key)
{
	struct context *context = contexts_probe(table, hash);
	if (__builtin_expect(context->hash != hash, false)) {
		context->hash = hash;
		context->calls_and_key = key;
		table->count++;
	}
	return context;
}

// How many more it should take.
static inline size_t contexts_room(const struct context_table *table)
{
	return table->count < table->capacity / 2 ? table->capacity / 2 - table->count : 0;
}

void contexts_grow(struct context_table *table);
// Spares a context that is open in the next contexts_thin().
void contexts_pin(struct context_table *table, context_hash hash);
// Drops most. No context outlasts its parent, whose total is never smaller.
void contexts_thin(struct context_table *table);
