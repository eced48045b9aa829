// Turns the program's code into blocks in the cache.
#pragma once

#include "translator/engine/blocks.h"

// Further blocks and edges go to this slot, as after a fork.
void translate_into_image(uint32_t slot);

// The block at this address. It is 0 if nothing there can run, or if the process is detaching. The
// translator's lock must be held.
uint32_t translate(uint64_t address);
// The same without the lock, which it takes unless the thread has met the block lately.
uint32_t find_block(struct thread *thread, uint64_t address);

// Writes code that ends in a link to the block, and returns that link, or 0. A new block has no
// body yet, and gets it right behind. So no thread may be let into that code before the end.
typedef uint32_t way_in(uint32_t block, void *context);
uint32_t translate_after(uint64_t address, way_in *emit_way_in, void *context);
