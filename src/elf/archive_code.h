// Reads the code of the x86-64 object files in a static library, one section at a time.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

// What a relocation can refer to: a global symbol, or the start of one section of one object file.
// Never 0.
typedef uint64_t link_key;

link_key link_key_of_symbol(const char *name);

// Bytes that the linker fills in.
struct link_field {
	uint32_t offset, type; // as in the relocation
	// Once linked, a relative field holds the address of `target`, plus this, less its own.
	int64_t addend;
	link_key target; // 0 if it is known not to be code
};

struct object_function {
	const char *name;
	link_key key; // 0 for a local symbol
	uint64_t offset, size;
};

struct code_section {
	link_key key;
	const uint8_t *bytes;
	size_t size;
	ARRAY(struct link_field) fields;
	ARRAY(struct object_function) functions;
};

// The section and all that it points to last only for the call.
typedef void code_section_visitor(void *context, const struct code_section *section);

// Visits the sections that hold functions. Whatever cannot be read is skipped. The ELF library must
// have been set up, as opening any binary does. Returns false if the file cannot be mapped.
bool archive_visit_code(const char *path, code_section_visitor *visit, void *context);

// Whether `linked`, of the section's size, is what a linker could have made of the section.
bool code_section_matches(const struct code_section *section, const uint8_t *linked);
bool code_section_uses_thread_locals(const struct code_section *section);
// How many of its bytes the linker leaves as they are.
size_t code_section_fixed_size(const struct code_section *section);
// The address that a field refers to in a matching copy of its section, which lies at `address`.
// False if the field does not say.
bool link_field_target(const struct link_field *field, const uint8_t *linked, uint64_t address,
		       uint64_t *out);
