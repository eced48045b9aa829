// Patches the program's machine code. Each architecture has its own implementation.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct patcher {
	uint8_t *near_page;
};

// Prepares for the sleds between these addresses.
bool patcher_start(struct patcher *patcher, uintptr_t start, uintptr_t end);
// Patches a sled, which must be writable, to write an event with this code. Returns false if the
// bytes there are no sled.
bool patch_sled(const struct patcher *patcher, uint8_t *sled, uint32_t code);
// Makes the CPU see the changes between these addresses.
void patcher_finish(char *start, char *end);
// Patches an empty function to jump to `target`. Returns false if its code has an unknown form.
bool patch_empty_function(uint8_t *function, void (*target)(void));

// An empty function with patched sleds, for measuring what they cost.
void patched_example(void *unused);
