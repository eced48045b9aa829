#include "symbols/definitions.h"

#include <dwarf.h>
#include <xxhash.h>

#include "base/text.h"
#include "demangle/demangle.h"
#include "symbols/own_lines.h"

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text, strlen(text), seed);
}

static uint64_t hash_number(uint64_t number, uint64_t seed)
{
	return XXH3_64bits_withSeed(&number, sizeof(number), seed);
}

static const char *keep(struct definitions *definitions, const char *text)
{
	struct intern_table *strings = &definitions->namer.reader->lookups->made_strings;
	return text ? intern_get(strings, intern_text(strings, text)).bytes : NULL;
}

// Units spell the path of a header in different ways, so only its last part counts.
static uint64_t hash_definition(const struct definition *definition)
{
	return hash_text(definition->name ?: definition->symbol,
			 hash_text(path_base_name(definition->file), 0));
}

// Different functions can have the same name, file and line: two lambdas on one line without full
// debug information, or a template that is instantiated with types that are described too little
// to tell them apart. From the second on they get a number. `identity` says which one this is.
static void number_namesake(struct definitions *definitions, struct definition *definition,
			    uint64_t group, uint64_t identity)
{
	uint64_t key = hash_number(definition->line, hash_definition(definition) ^ group);
	uint32_t *number = map_slot(&definitions->numbers, hash_number(identity, key));
	if (!*number)
		*number = ++*map_slot(&definitions->namesakes, key);
	if (*number > 1)
		definition->name = lookups_keep(
			definitions->namer.reader->lookups,
			string_format("%s#%u", definition->name ?: definition->symbol, *number));
}

static const char *demangled_name(struct definitions *definitions, const char *symbol)
{
	uint32_t *known = map_slot(&definitions->demangled, hash_text(symbol, 0));
	if (!*known) {
		AUTO_BUFFER struct buffer name = { 0 };
		bool is_read = demangle(&name, symbol, false);
		*known = 1 + array_push(&definitions->names,
					keep(definitions, is_read ? buffer_text(&name) : NULL));
	}
	return definitions->names.items[*known - 1];
}

// The partial units of dwz may have no language.
static bool is_cxx(struct dwarf_reader *reader, const Dwarf_Die *entry)
{
	enum { LANGUAGE_CXX_17 = 0x2a, LANGUAGE_CXX_20 = 0x2b, LANGUAGE_CXX_23 = 0x3a };
	Dwarf_Die unit;
	if (!dwarf_cu_die(entry->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return false;
	uint64_t language = entry_number(&unit, DW_AT_language)
				    ?: entry_number(&reader->entries, DW_AT_language);
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == LANGUAGE_CXX_17 || language == LANGUAGE_CXX_20 ||
	       language == LANGUAGE_CXX_23;
}

// What the compiler makes itself, such as the operator() of a lambda, is where its class is.
static void take_place_of_class(struct dwarf_reader *reader, struct declaration *function)
{
	Dwarf_Die parent;
	if (!dwarf_hasattr(&function->entry, DW_AT_artificial) ||
	    !entry_parent(reader, &function->entry, &parent))
		return;
	struct declaration class = entry_declaration(reader, &parent);
	function->file = class.file;
	function->line = class.line;
	function->column = class.column;
}

static struct definition describe(struct definitions *definitions, struct declaration *function)
{
	struct dwarf_reader *reader = definitions->namer.reader;
	if (!function->line)
		take_place_of_class(reader, function);
	struct definition definition = {
		.symbol = keep(definitions, function->linkage_name ?: function->name),
		.file = function->file,
		.line = function->line,
	};
	if (function->linkage_name)
		definition.name = demangled_name(definitions, definition.symbol);
	bool is_unread = !function->linkage_name || text_starts_with(definition.symbol, "_Z");
	if (definition.name || !is_unread || !definition.symbol ||
	    !is_cxx(reader, &function->entry))
		return definition;
	definition.name = keep(definitions, cxx_function_name(&definitions->namer, function));
	// Only within one unit does another entry prove another function.
	if (definition.file && definition.name)
		number_namesake(definitions, &definition,
				hash_number(dwarf_dieoffset(&reader->unit),
					    dwarf_dieoffset(&function->entry) -
						    dwarf_cuoffset(&function->entry)),
				dwarf_dieoffset(&function->entry));
	else if (definition.file)
		number_namesake(definitions, &definition, 0, function->column);
	return definition;
}

uint32_t definition_of(struct definitions *definitions, Dwarf_Die *entry)
{
	struct dwarf_reader *reader = definitions->namer.reader;
	// A function that the compiler has cloned may have a mangled name of its own.
	Dwarf_Die origin;
	if (dwarf_hasattr(entry, DW_AT_linkage_name) ||
	    !entry_target(reader, entry, DW_AT_abstract_origin, &origin))
		origin = *entry;
	uint32_t *known = map_slot(&definitions->of_origin, (uintptr_t)origin.addr);
	if (!*known) {
		struct declaration function = entry_declaration(reader, &origin);
		struct definition definition = describe(definitions, &function);
		definition.entry = origin.addr;
		*known = array_push(&definitions->list, definition) + 1;
	}
	return *known - 1;
}

// The lines that survive optimisation differ from unit to unit, and so does the first of them. A
// function of the same name that had code at one of the same places is the same function.
static void place_definition(struct definitions *definitions, struct definition *definition,
			     const struct own_line *lines, size_t count, size_t placed_before)
{
	definition->file = lines->file;
	definition->line = lines->line;
	definition->line_is_inferred = true;
	uint64_t name = hash_definition(definition);
	uint32_t same = 0;
	for (size_t i = 0; i < count && !same; i++) {
		same = map_get(&definitions->placed_at,
			       hash_number(map_pair(lines[i].line, lines[i].column), name));
		// Within a unit these are different entries, and only the same start proves a
		// common template.
		if (same > placed_before && i > 0)
			same = 0;
	}
	if (same) {
		definition->line = definitions->placed.items[same - 1].line;
		definition->name = definitions->placed.items[same - 1].name;
	} else {
		number_namesake(definitions, definition, 0, lines->column);
		same = array_push(&definitions->placed, *definition) + 1;
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t *slot =
			map_slot(&definitions->placed_at,
				 hash_number(map_pair(lines[i].line, lines[i].column), name));
		*slot = *slot ?: same;
	}
}

void definitions_infer_places(struct definitions *definitions)
{
	AUTO(map_release) struct map wanted = { 0 };
	for (uint32_t id = 0; id < definitions->list.count; id++)
		if (definitions->list.items[id].symbol && !definitions->list.items[id].file)
			*map_slot(&wanted, (uintptr_t)definitions->list.items[id].entry) = id + 1;
	// With full information, only what the compiler made itself has no place.
	struct dwarf_reader *reader = definitions->namer.reader;
	if (!wanted.count || unit_has_types(reader, reader->entries.cu))
		return;
	AUTO_ARRAY struct own_lines lines = { 0 };
	find_own_lines(reader, &wanted, &lines);
	size_t placed_before = definitions->placed.count;
	for (size_t first = 0, end = 0; first < lines.count; first = end) {
		while (end < lines.count &&
		       lines.items[end].function == lines.items[first].function)
			end++;
		place_definition(definitions,
				 &definitions->list.items[lines.items[first].function - 1],
				 &lines.items[first], end - first, placed_before);
	}
}

void definitions_leave_unit(struct definitions *definitions)
{
	cxx_namer_release(&definitions->namer);
	definitions->list.count = 0;
	map_release(&definitions->of_origin);
}

void definitions_release(struct definitions *definitions)
{
	definitions_leave_unit(definitions);
	free(definitions->list.items);
	map_release(&definitions->demangled);
	free(definitions->names.items);
	map_release(&definitions->namesakes);
	map_release(&definitions->numbers);
	map_release(&definitions->placed_at);
	free(definitions->placed.items);
}
