// Changing code. Each architecture has its own file.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct patcher {
	uint8_t *near_page;
};

// Prepares for the sleds between these addresses.
bool patcher_start(struct patcher *patcher, uintptr_t start, uintptr_t end);
// Has the sled, which must be writable, write an event with this code. False if it is no sled.
bool patch_sled(const struct patcher *patcher, uint8_t *sled, uint32_t code);
// Makes the CPU see the changes between these addresses.
void patcher_finish(char *start, char *end);
// Has a function that does nothing jump to another. False if it has an unknown shape.
bool patch_empty_function(uint8_t *function, void (*target)(void));

// An empty function with patched sleds.
void patched_example(void *unused);
