#include "unwind/stack_memory.h"

#include "process/proc.h"

enum { FETCH_ALIGNMENT = 4096, FETCH_SIZE = 32 * 1024 };

bool stack_memory_fetch(struct stack_memory *memory, uint64_t address)
{
	for (const struct stack_piece *piece = memory->pieces;
	     piece < memory->pieces + MAX_STACK_PIECES; piece++) {
		if (!piece->size)
			continue;
		memory->address = piece->address;
		memory->bytes = piece->bytes;
		memory->size = piece->size;
		if (stack_memory_holds(memory, address))
			return true;
	}
	if (memory->stopped_tid) {
		array_reserve(memory->room, FETCH_SIZE);
		memory->address = address - address % FETCH_ALIGNMENT;
		memory->bytes = memory->room->items;
		memory->size = process_read(memory->stopped_tid, memory->address,
					    memory->room->items, FETCH_SIZE);
		if (stack_memory_holds(memory, address))
			return true;
	}
	memory->missing = address;
	return false;
}
