// The bytes of a stack: copies of its pieces, or the stopped thread itself.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

enum { MAX_STACK_PIECES = 3 };

struct stack_piece {
	uint64_t address;
	const char *bytes;
	size_t size;
};

struct stack_memory {
	// The piece that is being read.
	uint64_t address;
	const char *bytes;
	size_t size;
	// Where to look for an address that the current piece lacks. All may be empty.
	struct stack_piece pieces[MAX_STACK_PIECES];
	pid_t stopped_tid;   // or 0
	struct buffer *room; // for reading from that thread
	pid_t tid;	     // whose process holds the code that has no file, or 0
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
	if (!stack_memory_holds(memory, address) && !stack_memory_fetch(memory, address))
		return false;
	memcpy(word, memory->bytes + (address - memory->address), sizeof(*word));
	return true;
}
