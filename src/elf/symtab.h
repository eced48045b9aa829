#pragma once

#include "elf/binary.h"

// Walks .symtab and .dynsym. Start with all zero but `binary`.
struct symbol_walk {
	const struct binary *binary;
	GElf_Sym symbol;
	struct section table;
	Elf_Data *data;
	int next;
};

bool symbol_walk_next(struct symbol_walk *walk);
// Apart from the symbol, because reading every name of a big library is slow. Never NULL.
const char *symbol_walk_name(const struct symbol_walk *walk);
