#include "symbols/unsized_symbols.h"

#include "base/text.h"
#include "elf/unwind_entries.h"

static uint64_t start_of(const struct unsized_symbol *symbol)
{
	return symbol->walk.symbol.st_value;
}

static bool is_typed(const struct unsized_symbol *symbol)
{
	return GELF_ST_TYPE(symbol->walk.symbol.st_info) != STT_NOTYPE;
}

static bool is_local(const struct unsized_symbol *symbol)
{
	return GELF_ST_BIND(symbol->walk.symbol.st_info) == STB_LOCAL;
}

// AArch64 and RISC-V have mapping symbols ($x, $d) where code and data begin, and RISC-V keeps the
// assembler's local labels. The linker marks the start of a section for programs that ask.
static bool is_marker(const char *name)
{
	return !*name || *name == '$' || text_starts_with(name, ".L") ||
	       text_starts_with(name, "__start_");
}

void unsized_symbols_add(struct unsized_symbols *symbols, const struct symbol_walk *walk,
			 uint32_t object)
{
	GElf_Shdr section;
	if (gelf_getshdr(elf_getscn(walk->binary->elf, walk->symbol.st_shndx), &section) &&
	    (section.sh_flags & SHF_EXECINSTR) &&
	    walk->symbol.st_value - section.sh_addr < section.sh_size &&
	    !is_marker(symbol_walk_name(walk)))
		array_push(symbols, (struct unsized_symbol){ *walk, object,
							     section.sh_addr + section.sh_size });
}

// At one address, the symbol that is most surely a function comes first.
static int by_start(const void *left, const void *right)
{
	const struct unsized_symbol *a = left, *b = right;
	return COMPARE(start_of(a), start_of(b)) ?: COMPARE(is_typed(b), is_typed(a)) ?:
						    COMPARE(is_local(a), is_local(b));
}

// How many symbols start before the address.
static size_t count_before(const struct unsized_symbols *symbols, uint64_t address)
{
	size_t count = 0;
	for (size_t left = symbols->count; left > 1; left -= left / 2)
		count += start_of(&symbols->items[count + left / 2 - 1]) < address ? left / 2 : 0;
	return count + (start_of(&symbols->items[count]) < address);
}

// Where a lookup has a start already, that is the start of its unwind entry.
static bool is_any_needed(const struct unsized_symbols *symbols, const struct lookups *lookups)
{
	array_for_each (lookup, lookups) {
		size_t count = lookup->symbol ? 0 : count_before(symbols, lookup->address + 1);
		if (count && lookup->address < symbols->items[count - 1].end &&
		    start_of(&symbols->items[count - 1]) >= lookup->start)
			return true;
	}
	return false;
}

// Returns the first symbol at or after the address.
static size_t end_previous_symbol(struct unsized_symbols *symbols, uint64_t address)
{
	size_t count = count_before(symbols, address);
	if (count)
		symbols->items[count - 1].end = MIN(symbols->items[count - 1].end, address);
	return count;
}

static void note_unwind_entry(void *context, uint64_t start, uint64_t size)
{
	struct unsized_symbols *symbols = context;
	size_t next = end_previous_symbol(symbols, start);
	if (next < symbols->count && start_of(&symbols->items[next]) == start)
		symbols->items[next].has_unwind_entry = true;
	end_previous_symbol(symbols, start + size);
}

static void note_sized_symbols(struct unsized_symbols *symbols, const struct binary *holder)
{
	for (struct symbol_walk walk = symbol_walk_init(holder); symbol_walk_next(&walk);) {
		if (!walk.symbol.st_size || GELF_ST_TYPE(walk.symbol.st_info) == STT_TLS)
			continue;
		end_previous_symbol(symbols, walk.symbol.st_value);
		end_previous_symbol(symbols, walk.symbol.st_value + walk.symbol.st_size);
	}
}

// A local label without a type may start a function or a loop. It is a loop if its author marks
// functions in some other way. NASM calls the label .loop of `function` function.loop.
static bool is_jump_target(const struct unsized_symbol *label,
			   const struct unsized_symbol *function)
{
	if (is_typed(label) || !is_local(label) || start_of(label) >= function->end)
		return false;
	return function->has_unwind_entry || strchr(symbol_walk_name(&label->walk), '.') ||
	       (is_typed(function) && (!is_local(function) || function->object == label->object));
}

void unsized_symbols_measure(struct unsized_symbols *symbols, struct binary *binary,
			     struct binary *const *holders, size_t holder_count,
			     const struct lookups *lookups)
{
	array_sort(symbols, by_start);
	if (!symbols->count || !is_any_needed(symbols, lookups)) {
		symbols->count = 0;
		return;
	}
	unwind_entries_visit(binary, note_unwind_entry, symbols);
	for (size_t i = 0; i < holder_count; i++)
		if (holders[i])
			note_sized_symbols(symbols, holders[i]);
	struct unsized_symbol *items = symbols->items;
	for (size_t i = symbols->count - 1; i > 0; i--)
		items[i - 1].end = MIN(items[i - 1].end, items[i].end);

	// Symbols from `function` up to `kept` are the names of the current function.
	size_t function = 0;
	size_t kept = 1;
	for (size_t i = 1; i < symbols->count; i++) {
		if (is_jump_target(&items[i], &items[function]))
			continue;
		if (start_of(&items[i]) > start_of(&items[function]))
			for (; function < kept; function++)
				items[function].end = MIN(items[function].end, start_of(&items[i]));
		items[kept++] = items[i];
	}
	symbols->count = kept;
}
