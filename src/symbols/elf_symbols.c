#include "symbols/elf_symbols.h"

#include "base/text.h"
#include "demangle/demangle.h"
#include "elf/debug_file.h"
#include "elf/plt.h"
#include "elf/symtab.h"
#include "elf/unwind_entries.h"
#include "symbols/unsized_symbols.h"

struct search {
	struct binary *binary;
	struct binary *holders[TABLE_HOLDERS];
	struct lookups *lookups;
	struct unsized_symbols unsized;
};

void find_table_holders(struct binary *binary, struct binary *out[TABLE_HOLDERS])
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
	if (GELF_ST_TYPE(walk->symbol.st_info) == STT_FUNC && walk->symbol.st_size)
		array_push(&search->lookups->aliases,
			   (struct alias){ walk->symbol.st_value, name,
					   GELF_ST_BIND(walk->symbol.st_info) == STB_WEAK });
	array_for_each (lookup, &range) {
		if (is_better(lookup, name, rank, walk->symbol.st_value, size)) {
			lookup->symbol = name;
			lookup->symbol_rank = rank;
			lookup->may_have_copies =
				GELF_ST_BIND(walk->symbol.st_info) == STB_WEAK ||
				GELF_ST_VISIBILITY(walk->symbol.st_other) == STV_HIDDEN;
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

static void match_symbols(struct search *search, const struct binary *holder)
{
	uint32_t object = 0;
	for (struct symbol_walk walk = symbol_walk_init(holder); symbol_walk_next(&walk);) {
		const GElf_Sym *symbol = &walk.symbol;
		object += GELF_ST_TYPE(symbol->st_info) == STT_FILE;
		if (!is_code(symbol))
			continue;
		if (symbol->st_size)
			offer(search,
			      lookups_within(search->lookups, symbol->st_value, symbol->st_size),
			      &walk, symbol->st_size);
		else
			unsized_symbols_add(&search->unsized, &walk, object);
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

static void match_unwind_entry(void *lookups, uint64_t start, uint64_t size)
{
	struct lookup_range range = lookups_within(lookups, start, size);
	array_for_each (lookup, &range) {
		if (lookup->size)
			continue;
		lookup->start = start;
		lookup->size = size;
	}
}

static void match_unsized_symbols(struct search *search)
{
	unsized_symbols_measure(&search->unsized, search->binary, search->holders, TABLE_HOLDERS,
				search->lookups);
	array_for_each (unsized, &search->unsized) {
		uint64_t start = unsized->walk.symbol.st_value;
		uint64_t size = unsized->end - start;
		struct lookup_range range = lookups_within(search->lookups, start, size);
		array_for_each (lookup, &range)
			if (!lookup->symbol || (lookup->start == start && lookup->size == size))
				offer(search, (struct lookup_range){ lookup, 1 }, &unsized->walk,
				      size);
	}
}

void find_elf_symbols(struct binary *binary, struct lookups *lookups)
{
	struct search search = { .binary = binary, .lookups = lookups };
	find_table_holders(binary, search.holders);
	for (size_t i = 0; i < TABLE_HOLDERS; i++)
		if (search.holders[i])
			match_symbols(&search, search.holders[i]);
	match_plt_stubs(&search);
	bool any_left = false;
	array_for_each (lookup, lookups)
		any_left |= !lookup->size;
	if (any_left)
		unwind_entries_visit(binary, match_unwind_entry, lookups);
	match_unsized_symbols(&search);
	free(search.unsized.items);
}

bool binary_holds_lean(struct binary *binary)
{
	struct binary *holders[TABLE_HOLDERS];
	find_table_holders(binary, holders);
	for (size_t i = 0; i < TABLE_HOLDERS; i++)
		for (struct symbol_walk walk = symbol_walk_init(holders[i]);
		     walk.binary && symbol_walk_next(&walk);)
			if (symbol_proves_lean(symbol_walk_name(&walk)))
				return true;
	return false;
}
