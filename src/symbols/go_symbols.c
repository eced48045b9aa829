#include "symbols/go_symbols.h"

#include "elf/go_table.h"

// A damaged table could lead in a circle.
enum { MAX_INLINE_DEPTH = 256 };

// Returns the innermost of the scopes, which it adds outermost first.
static uint32_t add_scopes(const struct go_table *table, const struct go_function *function,
			   struct go_position position, size_t depth, struct lookups *lookups)
{
	struct scope scope = { .start = function->start, .size = function->size };
	if (position.inlined_name && depth < MAX_INLINE_DEPTH) {
		struct go_position call = go_position_at(table, function, position.call);
		scope.parent = add_scopes(table, function, call, depth + 1, lookups);
		scope.symbol = position.inlined_name;
		scope.file = position.file;
		scope.line = position.inlined_line;
		scope.call_file = call.file;
		scope.call_line = call.line;
	} else {
		scope.symbol = function->name;
		scope.file = position.file;
		scope.line = function->line;
	}
	return array_push(&lookups->scopes, scope);
}

void find_go_symbols(const struct binary *binary, struct lookups *lookups)
{
	struct go_table table;
	if (!go_table_open(binary, &table))
		return;
	array_extend(&lookups->scopes, 1);
	array_for_each (lookup, lookups) {
		struct go_function function;
		// Go's DWARF does not say in which file an inlined function is defined. So the
		// table replaces it, if it is new enough to have the lines where functions begin.
		if ((lookup->line && !table.has_start_lines) ||
		    !go_function_at(&table, lookup->address, &function))
			continue;
		if (!lookup->symbol) {
			lookup->symbol = function.name;
			lookup->start = function.start;
			lookup->size = function.size;
		}
		struct go_position position = go_position_at(&table, &function, lookup->address);
		lookup->file = position.file;
		lookup->line = position.line;
		lookup->scope = add_scopes(&table, &function, position, 0, lookups);
	}
}
