#include "symbols/dwarf_scopes.h"

#include <dwarf.h>

#include "base/text.h"
#include "elf/dwarf.h"
#include "elf/supplement.h"
#include "elf/unit_ranges.h"
#include "symbols/definitions.h"

enum { MAX_NESTING = 1024 };

// What .debug_aranges says of a unit.
enum listing { NOT_LISTED, HAS_NO_ADDRESS, HAS_ADDRESS };

struct search {
	struct lookups *lookups;
	struct dwarf_reader reader;
	struct definitions definitions;
	struct code_ranges ranges;
	// gold removes the symbol of a static function that it folds, so only its entry tells.
	bool is_linked_by_gold;
	struct map listed_units; // by offset, an enum listing

	// The lookups that lie in the current unit, and that no earlier unit has described.
	ARRAY(struct lookup *) open;
	bool *is_open; // by lookup
	// Of the scopes that the current unit has added.
	size_t first_scope;
	ARRAY(uint32_t) scope_definitions;
};

static struct lookup_range lookups_in(const struct search *search, const struct code_range *range)
{
	return lookups_within(search->lookups, range->start, range->end - range->start);
}

static bool *open_flag(const struct search *search, const struct lookup *lookup)
{
	return &search->is_open[lookup - search->lookups->items];
}

// Returns 0 for an inlined function whose name is lost. Its code then counts for the caller.
static uint32_t add_scope(struct search *search, Dwarf_Die *die, const struct code_range *range,
			  uint32_t parent)
{
	uint32_t definition = definition_of(&search->definitions, die);
	struct scope scope = { parent, .start = range->start, .size = range->end - range->start };
	if (parent) {
		if (!search->definitions.list.items[definition].symbol)
			return 0;
		Dwarf_Attribute file;
		scope.call_file =
			attribute_file(&search->reader, dwarf_attr(die, DW_AT_call_file, &file));
		scope.call_line = entry_number(die, DW_AT_call_line);
	}
	array_push(&search->scope_definitions, definition);
	return array_push(&search->lookups->scopes, scope);
}

// The gold linker leaves a discarded function at its offset in its section, which can be the
// address of live code. There only a symbol with the very same range proves that a function is
// live.
static bool is_discarded(const struct search *search, const struct code_range *range,
			 const struct lookup *lookup)
{
	return range->start < search->reader.files.table.discarded_end && lookup->size &&
	       (lookup->start != range->start || lookup->size != range->end - range->start);
}

static void add_entry_alias(struct search *search, Dwarf_Die *die, const struct code_range *range)
{
	struct lookup_range hits = lookups_in(search, range);
	if (!hits.count || hits.items->start != range->start ||
	    hits.items->size != range->end - range->start)
		return;
	uint32_t id = definition_of(&search->definitions, die);
	const struct definition *definition = &search->definitions.list.items[id];
	if (definition->symbol)
		array_push(&search->lookups->aliases,
			   (struct alias){ range->start, definition->symbol,
					   .entry_name = definition->name ?: definition->symbol });
}

// Returns the new scope, or 0 if the entry holds none of the addresses.
static uint32_t claim_addresses(struct search *search, Dwarf_Die *die, uint32_t parent)
{
	uint32_t scope = 0;
	entry_ranges(&search->reader, die, &search->ranges);
	array_for_each (range, &search->ranges) {
		if (!parent && search->is_linked_by_gold)
			add_entry_alias(search, die, range);
		struct lookup_range hits = lookups_in(search, range);
		array_for_each (lookup, &hits) {
			// Functions that the linker merged share addresses; the first keeps them.
			if (lookup->scope != parent || !*open_flag(search, lookup) ||
			    (!parent && is_discarded(search, range, lookup)))
				continue;
			if (!scope && !(scope = add_scope(search, die, range, parent)))
				return 0;
			lookup->scope = scope;
		}
	}
	return scope;
}

// Local classes, lambdas and nested functions have their code outside the function that declares
// them. So `thorough` also enters functions that hold no address. Returns the end of the walk.
static void *search_children(struct search *search, Dwarf_Die *parent, uint32_t scope,
			     bool thorough, int nesting)
{
	struct child_walk walk = { *parent };
	while (nesting <= MAX_NESTING && child_walk_next(&walk)) {
		Dwarf_Die *die = &walk.entry;
		uint32_t inner = 0;
		bool enter = true;
		switch (dwarf_tag(die)) {
		case DW_TAG_subprogram:
			inner = claim_addresses(search, die, 0);
			enter = inner || thorough;
			break;
		case DW_TAG_inlined_subroutine:
			inner = scope ? claim_addresses(search, die, scope) : 0;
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
			walk.inner_end = search_children(search, die, inner, thorough, nesting + 1);
	}
	return walk.end;
}

static void name_scopes(struct search *search)
{
	definitions_infer_places(&search->definitions);
	struct scope *scope = &search->lookups->scopes.items[search->first_scope];
	array_for_each (id, &search->scope_definitions) {
		const struct definition *definition = &search->definitions.list.items[*id];
		scope->symbol = definition->symbol;
		scope->name = definition->name;
		scope->file = definition->file;
		scope->line = definition->line;
		scope->line_is_inferred = definition->line_is_inferred;
		scope++;
	}
}

// Folded functions each have a sequence for the same addresses. The one that goes with a function's
// entry starts soonest after its declaration.
static const struct line_sequence *find_sequence(struct search *search, const struct lookup *lookup)
{
	const struct line_table *table = &search->reader.files.table;
	const struct line_sequence *last = line_table_sequence_at(table, lookup->address);
	if (!last || last == table->sequences.items || last[-1].start != last->start)
		return last;
	const struct scope *function = lookups_outermost_scope(search->lookups, lookup->scope);
	const struct line_sequence *best = last;
	uint32_t least = UINT32_MAX;
	for (size_t i = last - table->sequences.items + 1;
	     i-- && table->sequences.items[i].start == last->start;) {
		const struct line_row *row =
			&table->rows.items[table->sequences.items[i].first_row];
		bool is_in_file = function && function->file &&
				  function->file == dwarf_reader_file(&search->reader, row->file);
		uint32_t distance = !is_in_file			 ? UINT32_MAX
				    : function->line_is_inferred ? UINT32_MAX - 1
								 : row->line - function->line;
		if (distance <= least) {
			least = distance;
			best = &table->sequences.items[i];
		}
	}
	return best;
}

static void find_lines(struct search *search, struct lookup *lookup)
{
	const struct line_table *table = &search->reader.files.table;
	const struct line_sequence *sequence = find_sequence(search, lookup);
	if (!sequence)
		return;
	const struct line_row *row = line_table_row_at(table, sequence, lookup->address);
	lookup->file = dwarf_reader_file(&search->reader, row->file);
	lookup->line = row->line;
	if (lookup->size && lookup->start >= sequence->start) {
		row = line_table_row_at(table, sequence, lookup->start);
		lookup->start_file = dwarf_reader_file(&search->reader, row->file);
		lookup->start_line = row->line;
	}
}

// Returns whether the unit is worth reading.
static bool find_open_lookups(struct search *search, Dwarf_Die *unit)
{
	bool may_be_folded = false;
	search->open.count = 0;
	entry_ranges(&search->reader, unit, &search->ranges);
	array_for_each (range, &search->ranges) {
		struct lookup_range hits = lookups_in(search, range);
		array_for_each (lookup, &hits) {
			may_be_folded |= search->is_linked_by_gold && !lookup->may_have_copies;
			if (lookup->scope || lookup->file || *open_flag(search, lookup))
				continue;
			*open_flag(search, lookup) = true;
			array_push(&search->open, lookup);
		}
	}
	return search->open.count || may_be_folded;
}

static void note_unit_range(void *context, uint64_t unit, uint64_t start, uint64_t size)
{
	struct search *search = context;
	uint32_t *listing = map_slot(&search->listed_units, unit);
	if (*listing != HAS_ADDRESS)
		*listing = address_list_has_any(&search->lookups->addresses, start, size)
				   ? HAS_ADDRESS
				   : HAS_NO_ADDRESS;
}

// Asking the unit itself is slow: libdw first reads its abbreviations.
static bool may_have_address(const struct search *search, Dwarf_Die *unit)
{
	return map_get(&search->listed_units, dwarf_dieoffset(unit) - dwarf_cuoffset(unit)) !=
	       HAS_NO_ADDRESS;
}

static void search_unit(struct search *search, Dwarf_Die *unit)
{
	if (!may_have_address(search, unit) || !find_open_lookups(search, unit))
		return;
	dwarf_reader_enter(&search->reader, unit);
	search->first_scope = search->lookups->scopes.count;
	search->scope_definitions.count = 0;
	search_children(search, &search->reader.entries, 0, false, 0);
	bool any_left = false;
	array_for_each (lookup, &search->open)
		any_left |= !(*lookup)->scope;
	if (any_left)
		search_children(search, &search->reader.entries, 0, true, 0);
	name_scopes(search);
	array_for_each (lookup, &search->open) {
		find_lines(search, *lookup);
		*open_flag(search, *lookup) = false;
	}
	definitions_leave_unit(&search->definitions);
	dwarf_reader_leave(&search->reader);
}

static void add_notes(const struct dwarf_reader *reader, const struct binary *binary,
		      const struct binary *holder, struct string_list *notes)
{
	if (reader->is_damaged)
		array_push(
			notes,
			string_format("The debug information in %s is damaged, so lines and inline "
				      "frames are missing. Rebuild or reinstall it.",
				      holder->path));
	if (reader->lacks_split_unit)
		array_push(
			notes,
			string_format("Some .dwo files of %s were not found, nor a .dwp file with "
				      "them, so inlined code counts as part of its caller. Put "
				      "them beside it, or name their folder with --debug-dir.",
				      binary->path));
	if (reader->lacks_supplement)
		array_push(notes,
			   string_format(
				   "Part of the debug information of %s is in %s, which is missing "
				   "or from another build, so some inlined code counts as part of "
				   "its caller. Name its folder with --debug-dir.",
				   binary->path, binary_supplement_path(holder)));
}

void find_dwarf_scopes(struct binary *binary, struct lookups *lookups)
{
	struct binary *holder = binary_with_dwarf_section(binary, "info");
	if (!holder)
		return;
	struct search search = { lookups, .definitions.namer.reader = &search.reader,
				 .is_open = must_zalloc(lookups->count, sizeof(bool)) };
	struct section note;
	search.is_linked_by_gold = binary_find_section(binary, ".note.gnu.gold-version", &note);
	dwarf_reader_init(&search.reader, binary, holder, lookups);
	array_extend(&lookups->scopes, 1);
	unit_ranges_visit(holder, note_unit_range, &search);
	Dwarf_CU *handle = NULL;
	Dwarf_Die unit;
	int status;
	while ((status = dwarf_get_units(search.reader.own.dwarf, handle, &handle, NULL, NULL,
					 &unit, NULL)) == 0)
		if (unit.addr)
			search_unit(&search, &unit);
	search.reader.is_damaged |= status < 0;
	add_notes(&search.reader, binary, holder, &lookups->notes);
	definitions_release(&search.definitions);
	dwarf_reader_release(&search.reader);
	map_release(&search.listed_units);
	free(search.ranges.items);
	free(search.open.items);
	free(search.is_open);
	free(search.scope_definitions.items);
}
