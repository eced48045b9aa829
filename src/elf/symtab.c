#include "elf/symtab.h"

bool symbol_walk_next(struct symbol_walk *walk)
{
	while (!walk->data || !gelf_getsym(walk->data, walk->next++, &walk->symbol)) {
		if (!binary_next_section(walk->binary, &walk->table))
			return false;
		GElf_Word type = walk->table.header.sh_type;
		bool is_table = type == SHT_SYMTAB || type == SHT_DYNSYM;
		walk->data = is_table ? elf_getdata(walk->table.handle, NULL) : NULL;
		walk->next = 1;
	}
	return true;
}

const char *symbol_walk_name(const struct symbol_walk *walk)
{
	const char *name =
		elf_strptr(walk->binary->elf, walk->table.header.sh_link, walk->symbol.st_name);
	return name ? name : "";
}
