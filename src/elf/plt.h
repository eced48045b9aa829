// The linker's stubs for calls between modules. They have no symbols, and often no unwind data.
#pragma once

#include "elf/binary.h"

struct plt_stub {
	uint64_t address;
	const uint8_t *code;
	size_t size;
};

struct plt_sections {
	struct section *items;
	size_t count, capacity;
};

void plt_find_sections(const struct binary *binary, struct plt_sections *out);
bool plt_stub_at(const struct binary *binary, const struct plt_sections *sections, uint64_t address,
		 struct plt_stub *out);

// What a stub calls: a symbol's name, or else the address of the function that picks the target.
struct plt_target {
	const char *symbol;
	uint64_t resolver;
};

struct plt_target plt_stub_target(const struct binary *binary, const struct plt_stub *stub);
