#include "symbols/elf_symbols.h"

#include "base/text.h"
#include "demangle/demangle.h"
#include "elf/debug_file.h"
#include "elf/plt.h"
#include "elf/symtab.h"
#include "elf/unwind_entries.h"

enum { TABLE_HOLDERS = 3 };

struct search {
	struct binary *binary;
	struct binary *holders[TABLE_HOLDERS];
	struct lookups *lookups;
	ARRAY(struct symbol_walk) labels; // symbols with no size, as assembly has them
	struct map label_at;		  // an index into `labels`, plus one
};

static void find_holders(struct binary *binary, struct binary *out[TABLE_HOLDERS])
{
	out[0] = binary;
	out[1] = binary_debug_file(binary);
	out[2] = out[1] ? NULL : binary_mini_debug_info(binary);
}

// Among aliases, the name that a programmer would write: public, and with few leading underscores.
static int rank_of(const GElf_Sym *symbol, const char *name)
{
	bool is_mangled = text_starts_with(name, "_Z") || text_starts_with(name, "_R");
	int underscores = is_mangled ? 0 : (int)MIN(strspn(name, "_"), 3);
	bool is_old_version = strchr(name, '@') && !strstr(name, "@@");
	return (GELF_ST_BIND(symbol->st_info) != STB_LOCAL && !is_old_version ? 8 : 0) -
	       underscores * 2 - text_ends_with(name, ".localalias");
}

static bool is_better(const struct lookup *lookup, const char *name, int rank, uint64_t start,
		      uint64_t size)
{
	if (!lookup->symbol)
		return true;
	if (start != lookup->start || size != lookup->size)
		return size < lookup->size;
	if (rank != lookup->symbol_rank)
		return rank > lookup->symbol_rank;
	return strcspn(name, "@") < strlen(lookup->symbol);
}

static void offer(struct search *search, struct lookup_range range, const struct symbol_walk *walk,
		  uint64_t size)
{
	const char *name = range.count ? symbol_walk_name(walk) : "";
	if (!*name)
		return;
	int rank = rank_of(&walk->symbol, name);
	if (strchr(name, '@'))
		name = lookups_keep(search->lookups, string_copy_n(name, strcspn(name, "@")));
	array_for_each (lookup, &range) {
		if (is_better(lookup, name, rank, walk->symbol.st_value, size)) {
			lookup->symbol = name;
			lookup->symbol_rank = rank;
			lookup->start = walk->symbol.st_value;
			lookup->size = size;
		}
	}
}

static bool is_code(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

// Whether the symbol names no function: AArch64 and RISC-V have mapping symbols ($x, $d) where code
// and data begin, and RISC-V keeps the assembler's local labels.
static bool is_marker(const struct symbol_walk *walk)
{
	const char *name = symbol_walk_name(walk);
	return GELF_ST_TYPE(walk->symbol.st_info) == STT_NOTYPE &&
	       (name[0] == '$' || text_starts_with(name, ".L"));
}

static void match_symbols(struct search *search, const struct binary *holder)
{
	for (struct symbol_walk walk = symbol_walk_init(holder); symbol_walk_next(&walk);) {
		const GElf_Sym *symbol = &walk.symbol;
		if (!is_code(symbol) || (!symbol->st_size && is_marker(&walk)))
			continue;
		if (symbol->st_size)
			offer(search,
			      lookups_within(search->lookups, symbol->st_value, symbol->st_size),
			      &walk, symbol->st_size);
		else if (!map_get(&search->label_at, symbol->st_value) ||
			 GELF_ST_TYPE(symbol->st_info) == STT_FUNC)
			*map_slot(&search->label_at, symbol->st_value) =
				array_push(&search->labels, walk) + 1;
	}
}

static const char *indirect_function_at(const struct search *search, uint64_t resolver)
{
	const char *best = NULL;
	for (size_t i = 0; i < TABLE_HOLDERS; i++) {
		struct symbol_walk walk = symbol_walk_init(search->holders[i]);
		while (walk.binary && symbol_walk_next(&walk)) {
			if (walk.symbol.st_value != resolver ||
			    GELF_ST_TYPE(walk.symbol.st_info) != STT_GNU_IFUNC)
				continue;
			const char *name = symbol_walk_name(&walk);
			if (!best || strspn(name, "_") < strspn(best, "_"))
				best = name;
		}
	}
	return best;
}

static void match_plt_stubs(struct search *search)
{
	AUTO_ARRAY struct plt_sections sections = { 0 };
	plt_find_sections(search->binary, &sections);
	array_for_each (lookup, search->lookups) {
		struct plt_stub stub;
		if (lookup->symbol ||
		    !plt_stub_at(search->binary, &sections, lookup->address, &stub))
			continue;
		struct plt_target target = plt_stub_target(search->binary, &stub);
		const char *name = target.resolver ? indirect_function_at(search, target.resolver)
						   : target.symbol;
		lookup->start = stub.address;
		lookup->size = stub.size;
		if (name)
			lookup->symbol = lookups_keep(
				search->lookups,
				string_format("%.*s@plt", (int)strcspn(name, "@"), name));
	}
}

// A symbol without a size is used only for the range of an unwind entry that starts at its address.
static void match_unwind_entry(void *context, uint64_t start, uint64_t size)
{
	struct search *search = context;
	struct lookup_range range = lookups_within(search->lookups, start, size);
	array_for_each (lookup, &range) {
		if (lookup->size)
			continue;
		lookup->start = start;
		lookup->size = size;
		uint32_t label = map_get(&search->label_at, start);
		if (label)
			offer(search, (struct lookup_range){ lookup, 1 },
			      &search->labels.items[label - 1], size);
	}
}

void find_elf_symbols(struct binary *binary, struct lookups *lookups)
{
	struct search search = { .binary = binary, .lookups = lookups };
	find_holders(binary, search.holders);
	for (size_t i = 0; i < TABLE_HOLDERS; i++)
		if (search.holders[i])
			match_symbols(&search, search.holders[i]);
	match_plt_stubs(&search);
	bool any_left = false;
	array_for_each (lookup, lookups)
		any_left |= !lookup->size;
	if (any_left)
		unwind_entries_visit(binary, match_unwind_entry, &search);
	free(search.labels.items);
	map_release(&search.label_at);
}

bool binary_holds_lean(struct binary *binary)
{
	struct binary *holders[TABLE_HOLDERS];
	find_holders(binary, holders);
	for (size_t i = 0; i < TABLE_HOLDERS; i++)
		for (struct symbol_walk walk = symbol_walk_init(holders[i]);
		     walk.binary && symbol_walk_next(&walk);)
			if (symbol_proves_lean(symbol_walk_name(&walk)))
				return true;
	return false;
}
