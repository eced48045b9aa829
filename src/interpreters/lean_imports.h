// The source of interpreted functions that were imported. Lean maps each module's file into its
// memory, so the address of a declaration tells its module, and thus its .ilean file.
#pragma once

#include "interpreters/interpreter.h"

struct mapped_module {
	uint64_t start, end;
	uint32_t path; // in `texts`, without the ending
};

struct imported_function {
	uint32_t address;
	uint32_t definition, module; // in `texts`
};

// A zeroed one is empty.
struct lean_imports {
	struct intern_table texts;
	// Of all processes, since a module asks for the same address in each.
	ARRAY(struct mapped_module) modules;
	struct map listed_processes, listed_starts, known_functions;
	ARRAY(struct imported_function) functions;
};

// Notes that the function with this symbol and stand-in address was declared at `declaration`.
void lean_imports_add(struct lean_imports *imports, const struct interpreted_process *process,
		      uint64_t declaration, const char *symbol, uint32_t address);
// Gives them their lines, once the run is over.
void lean_imports_find_lines(const struct lean_imports *imports,
			     struct interpreted_symbols *symbols);
void lean_imports_release(struct lean_imports *imports);
