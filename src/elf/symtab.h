// Reads the symbol tables of an ELF file.
#pragma once

#include "elf/binary.h"

// Walks .symtab and .dynsym.
struct symbol_walk {
	const struct binary *binary;
	GElf_Sym symbol;
	struct section table;
	Elf_Data *data;
	int next;
};

static inline struct symbol_walk symbol_walk_init(const struct binary *binary)
{
	return (struct symbol_walk){ binary };
}

bool symbol_walk_next(struct symbol_walk *walk);
// The current symbol's name, never NULL. It is a separate call because reading every name of a big
// library is slow.
const char *symbol_walk_name(const struct symbol_walk *walk);

// Finds a symbol that the binary defines and exports, through its GNU hash table, and so at once.
bool binary_find_export(const struct binary *binary, const char *name, GElf_Sym *out);
