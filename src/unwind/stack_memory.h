// The bytes of a stack: a copy, and the stopped thread behind it if there is one.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

struct stack_memory {
	uint64_t sp;
	uint64_t reach; // how far from `sp` any read went; below it counts as furthest
	uint64_t address;
	const char *bytes;
	size_t size;
	pid_t stopped_tid;   // or 0
	struct buffer *room; // for reading from that thread
	uint64_t missing;    // the address of the last read that failed, or 0
};

bool stack_memory_fetch(struct stack_memory *memory, uint64_t address);

static inline bool stack_memory_holds(const struct stack_memory *memory, uint64_t address)
{
	return memory->size >= sizeof(uint64_t) &&
	       address - memory->address <= memory->size - sizeof(uint64_t);
}

static inline bool stack_memory_read(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
	memory->reach = MAX(memory->reach, address - memory->sp);
	if (!stack_memory_holds(memory, address) && !stack_memory_fetch(memory, address))
		return false;
	memcpy(word, memory->bytes + (address - memory->address), sizeof(*word));
	return true;
}
