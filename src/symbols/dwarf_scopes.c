#include "symbols/dwarf_scopes.h"

#include <dwarf.h>

#include "base/text.h"
#include "elf/dwarf.h"

enum { MAX_NESTING = 1024 };

struct unit_search {
	struct lookups *lookups;
	const char *folder; // where the unit was compiled
};

// Walks the ranges of an entry that hold some of the addresses. Start with all zero but `die`.
struct hit_walk {
	Dwarf_Die *die;
	ptrdiff_t position;
	Dwarf_Addr base, start, end;
	struct lookup_range hits;
};

static bool next_hit(const struct lookups *lookups, struct hit_walk *walk)
{
	while ((walk->position = dwarf_ranges(walk->die, walk->position, &walk->base, &walk->start,
					      &walk->end)) > 0) {
		// The linker moves the ranges of discarded functions to address 0 or 1.
		if (walk->start <= 1 || walk->end <= walk->start)
			continue;
		walk->hits = lookups_within(lookups, walk->start, walk->end - walk->start);
		if (walk->hits.count)
			return true;
	}
	return false;
}

static const char *full_path(const struct unit_search *search, const char *file)
{
	if (!file || file[0] == '/' || !search->folder || search->folder[0] != '/')
		return file;
	while (text_starts_with(file, "./"))
		file += strlen("./");
	return lookups_keep(search->lookups, string_format("%s/%s", search->folder, file));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value
											 : 0;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

// dwarf_decl_file() takes file 0 for "none", which DWARF 5 uses for the unit's own source.
static const char *file_of(const struct unit_search *search, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Die unit;
	Dwarf_Half version;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return full_path(search, dwarf_filesrc(files, index, NULL, NULL));
}

static uint32_t add_scope(const struct unit_search *search, const struct hit_walk *walk,
			  uint32_t parent)
{
	Dwarf_Die *die = walk->die;
	struct scope scope = {
		.parent = parent,
		.symbol = text_of(die, DW_AT_linkage_name),
		.file = file_of(search, die, DW_AT_decl_file),
		.line = number_of(die, DW_AT_decl_line),
		.start = walk->start,
		.size = walk->end - walk->start,
	};
	if (!scope.symbol)
		scope.symbol = text_of(die, DW_AT_MIPS_linkage_name);
	if (!scope.symbol)
		scope.symbol = text_of(die, DW_AT_name);
	if (parent) {
		scope.call_file = file_of(search, die, DW_AT_call_file);
		scope.call_line = number_of(die, DW_AT_call_line);
	}
	return array_push(&search->lookups->scopes, scope);
}

// Returns the new scope, or 0 if the entry holds none of the addresses.
static uint32_t claim_addresses(const struct unit_search *search, Dwarf_Die *die, uint32_t parent)
{
	uint32_t scope = 0;
	for (struct hit_walk walk = { .die = die }; next_hit(search->lookups, &walk);) {
		array_for_each (lookup, &walk.hits) {
			// Functions that the linker merged share addresses; the first keeps them.
			if (lookup->scope != parent)
				continue;
			if (!scope)
				scope = add_scope(search, &walk, parent);
			lookup->scope = scope;
		}
	}
	return scope;
}

// Local classes, lambdas and nested functions have their code outside the function that declares
// them. So `thorough` also enters functions that hold no address.
static void search_children(const struct unit_search *search, Dwarf_Die *parent, uint32_t scope,
			    bool thorough, int nesting)
{
	Dwarf_Die die;
	if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		uint32_t inner = 0;
		bool enter = true;
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			inner = claim_addresses(search, &die, 0);
			enter = inner || thorough;
			break;
		case DW_TAG_inlined_subroutine:
			inner = scope ? claim_addresses(search, &die, scope) : 0;
			enter = inner;
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_try_block:
		case DW_TAG_catch_block:
			inner = scope;
			break;
		case DW_TAG_namespace:
		case DW_TAG_module:
			break;
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			enter = thorough;
			break;
		default:
			enter = false;
		}
		if (enter)
			search_children(search, &die, inner, thorough, nesting + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void find_line(const struct unit_search *search, Dwarf_Die *unit, uint64_t address,
		      const char **file, uint32_t *line)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int number;
	if (row && dwarf_lineno(row, &number) == 0) {
		*file = full_path(search, dwarf_linesrc(row, NULL, NULL));
		*line = number;
	}
}

static bool has_address_without_scope(const struct lookups *lookups, Dwarf_Die *unit)
{
	for (struct hit_walk walk = { .die = unit }; next_hit(lookups, &walk);)
		array_for_each (lookup, &walk.hits)
			if (!lookup->scope)
				return true;
	return false;
}

// Returns false if the unit's entries are in a split file that cannot be found.
static bool search_unit(struct lookups *lookups, Dwarf_CU *handle, Dwarf_Die *unit)
{
	if (!has_address_without_scope(lookups, unit))
		return true;
	struct unit_search search = { lookups, text_of(unit, DW_AT_comp_dir) };
	uint8_t type;
	Dwarf_Die split = { 0 };
	if (dwarf_cu_info(handle, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0)
		return true;
	bool is_split = type == DW_UT_skeleton;
	Dwarf_Die *entries = is_split && split.addr ? &split : unit;
	search_children(&search, entries, 0, false, 0);
	if (has_address_without_scope(lookups, unit))
		search_children(&search, entries, 0, true, 0);
	for (struct hit_walk walk = { .die = unit }; next_hit(lookups, &walk);) {
		array_for_each (lookup, &walk.hits) {
			if (lookup->file)
				continue;
			find_line(&search, unit, lookup->address, &lookup->file, &lookup->line);
			if (lookup->size)
				find_line(&search, unit, lookup->start, &lookup->start_file,
					  &lookup->start_line);
		}
	}
	return !is_split || split.addr;
}

void find_dwarf_scopes(struct binary *binary, struct lookups *lookups)
{
	struct binary *holder = binary_with_dwarf_section(binary, "info");
	if (!holder)
		return;
	Dwarf *dwarf = binary_dwarf(holder);
	array_extend(&lookups->scopes, 1);
	Dwarf_CU *handle = NULL;
	Dwarf_Die unit;
	bool split_files_found = true;
	int status = dwarf ? 0 : -1;
	while (status == 0 &&
	       (status = dwarf_get_units(dwarf, handle, &handle, NULL, NULL, &unit, NULL)) == 0)
		if (unit.addr)
			split_files_found &= search_unit(lookups, handle, &unit);
	if (status < 0)
		array_push(
			&lookups->notes,
			string_format("The debug information in %s is damaged, so lines and inline "
				      "frames are missing. Rebuild or reinstall it.",
				      holder->path));
	if (!split_files_found)
		array_push(&lookups->notes,
			   string_format(
				   "Some .dwo files of %s were not found, so inlined code counts "
				   "as part of its caller.",
				   binary->path));
}
