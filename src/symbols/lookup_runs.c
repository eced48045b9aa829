#include "symbols/lookup_runs.h"

#include "elf/debug_file.h"
#include "elf/dwarf.h"
#include "elf/plt.h"
#include "elf/symtab.h"
#include "elf/unwind_entries.h"
#include "symbols/elf_symbols.h"

// With fewer addresses, finding the runs takes longer than it saves.
enum { FEWEST_ADDRESSES = 2048, BINARY_BYTES_PER_ADDRESS = 2048 };

struct cuts {
	const struct address_list *addresses;
	bool *starts_run; // by position, up to the end
};

static void cut_around(void *context, uint64_t start, uint64_t size)
{
	struct cuts *cuts = context;
	cuts->starts_run[address_list_position(cuts->addresses, start)] = true;
	cuts->starts_run[address_list_position(cuts->addresses, start + size)] = true;
}

static void cut_by_tables(struct cuts *cuts, const struct binary *holder)
{
	for (struct symbol_walk walk = symbol_walk_init(holder); symbol_walk_next(&walk);)
		cut_around(cuts, walk.symbol.st_value, walk.symbol.st_size);
	// A debug file has the headers of sections whose contents it lacks.
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(holder->elf, section));)
		if (gelf_getshdr(section, &header))
			cut_around(cuts, header.sh_addr, header.sh_size);
}

static void cut_stubs(struct cuts *cuts, const struct binary *binary)
{
	AUTO_ARRAY struct plt_sections sections = { 0 };
	plt_find_sections(binary, &sections);
	array_for_each (section, &sections) {
		const GElf_Shdr *header = &section->header;
		size_t end =
			address_list_position(cuts->addresses, header->sh_addr + header->sh_size);
		for (size_t i = address_list_position(cuts->addresses, header->sh_addr); i < end;
		     i++)
			cuts->starts_run[i] = true;
	}
}

static bool has_runs(struct binary *binary, size_t count)
{
	return binary && count >= FEWEST_ADDRESSES + binary->size / BINARY_BYTES_PER_ADDRESS &&
	       !binary_with_dwarf_section(binary, "info") &&
	       !binary_find_section(binary, ".go.buildinfo", &(struct section){ 0 });
}

static bool *find_runs(const struct address_list *addresses, struct binary *binary)
{
	struct cuts cuts = { addresses, must_zalloc(addresses->sorted.count + 1, sizeof(bool)) };
	struct binary *holders[TABLE_HOLDERS];
	find_table_holders(binary, holders);
	for (size_t i = 0; i < TABLE_HOLDERS; i++)
		if (holders[i])
			cut_by_tables(&cuts, holders[i]);
	unwind_entries_visit(binary, cut_around, &cuts);
	cut_stubs(&cuts, binary);
	return cuts.starts_run;
}

void lookups_make(struct lookups *lookups, struct binary *binary)
{
	address_list_prepare(&lookups->addresses);
	const struct keyed_list *sorted = &lookups->addresses.sorted;
	AUTO_FREE bool *starts_run =
		has_runs(binary, sorted->count) ? find_runs(&lookups->addresses, binary) : NULL;
	array_reserve(lookups, starts_run ? 1 : sorted->count);
	for (uint32_t i = 0; i < sorted->count; i++)
		if (!i || !starts_run || starts_run[i])
			array_push(lookups, (struct lookup){ sorted->items[i].key, i });
}
