#include "elf/function_starts.h"

#include "elf/symtab.h"

// Scanning takes about 3 ms for each MB, and samples wait meanwhile.
enum { MAX_SCANNED_SEGMENT = 8 << 20 };

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void add_referenced(const struct binary *binary, uint64_t address,
			   struct function_starts *out)
{
	struct cursor code = binary_code_at(binary, address);
	size_t size = cursor_left(&code);
	for (size_t at = 0; size <= MAX_SCANNED_SEGMENT && at < size; at++) {
		uint64_t target =
			binary->arch->code_reference(code.at + at, size - at, address + at);
		if (target - address < size)
			array_push(&out->sorted, target);
	}
}

void function_starts_find(const struct binary *binary, struct function_starts *out)
{
	for (struct symbol_walk walk = symbol_walk_init(binary); symbol_walk_next(&walk);) {
		out->are_symbols |= walk.table.header.sh_type == SHT_SYMTAB;
		// The cold part of a function has a symbol, but is entered with a frame in place.
		if (GELF_ST_TYPE(walk.symbol.st_info) == STT_FUNC && walk.symbol.st_value &&
		    !strstr(symbol_walk_name(&walk), ".cold"))
			array_push(&out->sorted, walk.symbol.st_value);
	}
	array_for_each (segment, &binary->segments)
		if (!out->are_symbols && segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			add_referenced(binary, segment->p_vaddr, out);
	array_sort(&out->sorted, by_value);
}

uint64_t function_start_below(const struct function_starts *starts, uint64_t address)
{
	size_t below = count_while(i, starts->sorted.count, starts->sorted.items[i] < address);
	return below ? starts->sorted.items[below - 1] : 0;
}
