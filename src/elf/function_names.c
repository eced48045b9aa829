#include "elf/function_names.h"

#include "elf/debug_file.h"
#include "elf/go_table.h"
#include "elf/symtab.h"

static void visit_symbols(const struct binary *holder, function_name_visitor *visit, void *context)
{
	for (struct symbol_walk walk = symbol_walk_init(holder);
	     holder && symbol_walk_next(&walk);) {
		int type = GELF_ST_TYPE(walk.symbol.st_info);
		if ((type == STT_FUNC || type == STT_GNU_IFUNC) &&
		    walk.symbol.st_shndx != SHN_UNDEF)
			visit(context,
			      (struct function_name){ walk.symbol.st_value, symbol_walk_name(&walk),
						      type == STT_GNU_IFUNC });
	}
}

void function_names_visit(struct binary *binary, function_name_visitor *visit, void *context)
{
	visit_symbols(binary, visit, context);
	visit_symbols(binary_debug_file(binary) ?: binary_mini_debug_info(binary), visit, context);
	struct go_table table;
	struct go_function function;
	if (!go_table_open(binary, &table))
		return;
	for (uint64_t index = 0; go_function_next(&table, &index, &function);)
		visit(context, (struct function_name){ function.start, function.name });
}
