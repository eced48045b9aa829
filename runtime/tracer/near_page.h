// Pages for trampolines. A branch in patched code has a limited reach, so it gets to the runtime
// through a page near that code.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Copies the code to a new executable page within `reach` of both addresses. NULL if none is free.
uint8_t *near_page_make(uintptr_t start, uintptr_t end, uintptr_t reach, const void *code,
			size_t size);
bool near_page_reaches(const uint8_t *page, uintptr_t start, uintptr_t end, uintptr_t reach);

// Writes over code that is not writable.
bool code_overwrite(uint8_t *place, const void *code, size_t size);
