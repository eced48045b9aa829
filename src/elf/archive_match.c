// A section of a library is placed at an address of the binary only if its bytes are there, and:
//
// 1. the binary exports one of its functions from there, or
// 2. code that is already placed calls it there, or takes its address, or
// 3. it is long, no other section fits there, and it fits nowhere else. This finds the functions
//    that only tables refer to, such as virtual ones.
//
// Lean compiles its runtime once more for the shared library, with another way to reach
// thread-local variables. So for a function that uses one, the call in rule 2 is enough.
//
// Two functions with the same bytes are thus told apart by their callers. An address that gets two
// names, as when the linker has merged such functions, keeps neither.
#include "elf/archive_match.h"

#include "base/intern.h"
#include "base/text.h"
#include "elf/archive_code.h"
#include "elf/symtab.h"
#include "elf/unwind_entries.h"

enum { LEAST_TELLING_BYTES = 32, SECTIONS_BETWEEN_RELEASES = 4096 };

// The range of an unwind entry at which no symbol starts.
struct gap {
	uint64_t start, size;
	uint32_t name; // in `kept`
	bool is_disputed;
};

// Where a key is defined. Inline functions and templates are defined in many object files.
struct definition {
	uint32_t section, next;
	uint64_t offset;
};

struct reference {
	link_key target;
	uint64_t address;
};

struct matcher {
	const struct binary *binary;
	size_t sections_seen;
	ARRAY(uint64_t) export_addresses;
	struct map export_by_key; // an index into those, plus one
	struct map is_exported;	  // by address
	ARRAY(struct gap) gaps;
	struct map gap_at; // an index into `gaps`, plus one

	// The sections that export nothing, and so wait for a reference.
	ARRAY(struct code_section) sections;
	struct intern_table kept; // their bytes and names
	ARRAY(struct definition) definitions;
	struct map definition_by_key;

	ARRAY(struct reference) pending;
	struct map seen_references;
};

static void find_exports(struct matcher *m)
{
	for (struct symbol_walk walk = symbol_walk_init(m->binary); symbol_walk_next(&walk);) {
		// Imported symbols count too, as references to them lead to no section.
		uint64_t address = walk.symbol.st_shndx == SHN_UNDEF ? 0 : walk.symbol.st_value;
		*map_slot(&m->export_by_key, link_key_of_symbol(symbol_walk_name(&walk))) =
			array_push(&m->export_addresses, address) + 1;
		*map_slot(&m->is_exported, address) = true;
	}
}

static void add_gap(void *context, uint64_t start, uint64_t size)
{
	struct matcher *m = context;
	if (!map_get(&m->is_exported, start) && !map_get(&m->gap_at, start))
		*map_slot(&m->gap_at, start) =
			array_push(&m->gaps, (struct gap){ start, size }) + 1;
}

static struct gap *gap_of(const struct matcher *m, uint64_t start, uint64_t size)
{
	uint32_t index = map_get(&m->gap_at, start);
	return index && m->gaps.items[index - 1].size == size ? &m->gaps.items[index - 1] : NULL;
}

// The binary's bytes at `address` if they are the section's, or NULL.
static const uint8_t *linked_copy(const struct matcher *m, const struct code_section *section,
				  uint64_t address)
{
	struct cursor code = binary_code_at(m->binary, address);
	const uint8_t *linked = cursor_bytes(&code, section->size);
	return linked && code_section_matches(section, linked) ? linked : NULL;
}

static void add_reference(struct matcher *m, link_key target, uint64_t address)
{
	if ((*map_slot(&m->seen_references, target ^ address))++ == 0)
		array_push(&m->pending, (struct reference){ target, address });
}

static void name_gap(struct matcher *m, struct gap *gap, const char *symbol)
{
	uint32_t name = intern_text(&m->kept, symbol);
	gap->is_disputed |= gap->name && gap->name != name;
	gap->name = name;
}

static void name_gaps(struct matcher *m, const struct code_section *section, uint64_t address)
{
	AUTO(map_release) struct map named_offsets = { 0 };
	// Aliases share an offset. Global symbols come last in their table, and so win.
	for (size_t i = section->functions.count; i--;) {
		const struct object_function *function = &section->functions.items[i];
		struct gap *gap = gap_of(m, address + function->offset, function->size);
		if (gap && (*map_slot(&named_offsets, function->offset))++ == 0)
			name_gap(m, gap, function->name);
	}
}

static bool place(struct matcher *m, const struct code_section *section, uint64_t address)
{
	const uint8_t *linked = linked_copy(m, section, address);
	if (!linked)
		return false;
	name_gaps(m, section, address);
	array_for_each (field, &section->fields) {
		uint64_t target;
		if (field->target && !map_get(&m->export_by_key, field->target) &&
		    link_field_target(field, linked, address, &target))
			add_reference(m, field->target, target);
	}
	return true;
}

static void define(struct matcher *m, link_key key, uint32_t section, uint64_t offset)
{
	uint32_t *first = map_slot(&m->definition_by_key, key);
	*first = array_push(&m->definitions, (struct definition){ section, *first, offset });
}

static const char *keep_bytes(struct matcher *m, const void *bytes, size_t size)
{
	return intern_get(&m->kept, intern_bytes(&m->kept, bytes, size)).bytes;
}

static void keep_section(struct matcher *m, const struct code_section *section)
{
	struct code_section copy = { section->key,
				     (const uint8_t *)keep_bytes(m, section->bytes, section->size),
				     section->size };
	array_for_each (field, &section->fields)
		array_push(&copy.fields, *field);
	define(m, section->key, m->sections.count, 0);
	array_for_each (function, &section->functions) {
		struct object_function kept = *function;
		kept.name = keep_bytes(m, function->name, strlen(function->name));
		array_push(&copy.functions, kept);
		if (function->key)
			define(m, function->key, m->sections.count, function->offset);
	}
	array_push(&m->sections, copy);
}

static void take_section(void *context, const struct code_section *section)
{
	struct matcher *m = context;
	if (++m->sections_seen % SECTIONS_BETWEEN_RELEASES == 0)
		binary_release_pages(m->binary);
	array_for_each (function, &section->functions) {
		uint32_t export = function->key ? map_get(&m->export_by_key, function->key) : 0;
		if (export) {
			place(m, section, m->export_addresses.items[export - 1] - function->offset);
			return;
		}
	}
	keep_section(m, section);
}

// A section is sought by this one of its functions.
static const struct object_function *landmark(const struct code_section *section)
{
	return &section->functions.items[section->functions.count - 1];
}

static void place_referred(struct matcher *m, const struct code_section *section, uint64_t address)
{
	uint32_t gap = map_get(&m->gap_at, address);
	if (!place(m, section, address) && gap && landmark(section)->size == section->size &&
	    code_section_uses_thread_locals(section))
		name_gap(m, &m->gaps.items[gap - 1], landmark(section)->name);
}

static void follow_references(struct matcher *m)
{
	while (m->pending.count) {
		struct reference reference = m->pending.items[--m->pending.count];
		for (uint32_t id = map_get(&m->definition_by_key, reference.target); id;
		     id = m->definitions.items[id].next) {
			const struct definition *definition = &m->definitions.items[id];
			place_referred(m, &m->sections.items[definition->section],
				       reference.address - definition->offset);
		}
	}
}

// The section that fits a gap, plus one; or 0 unless all that fit have one name. `next` chains the
// sections whose landmarks have the gap's size, from `first`.
static uint32_t only_fit(const struct matcher *m, const struct gap *gap, uint32_t first,
			 const uint32_t *next)
{
	uint32_t found = 0;
	for (uint32_t id = first; id; id = next[id - 1]) {
		const struct code_section *section = &m->sections.items[id - 1];
		if (!linked_copy(m, section, gap->start - landmark(section)->offset))
			continue;
		if (found && !text_equal(landmark(section)->name,
					 landmark(&m->sections.items[found - 1])->name))
			return 0;
		found = id;
	}
	return found;
}

static void place_unique_sections(struct matcher *m)
{
	AUTO(map_release) struct map first_of_size = { 0 };
	AUTO_FREE uint32_t *next = must_zalloc(m->sections.count, sizeof(*next));
	for (uint32_t id = 0; id < m->sections.count; id++) {
		uint32_t *first = map_slot(&first_of_size, landmark(&m->sections.items[id])->size);
		next[id] = *first;
		*first = id + 1;
	}
	AUTO_FREE uint32_t *fits = must_zalloc(m->gaps.count, sizeof(*fits));
	AUTO(map_release) struct map places_of_name = { 0 };
	for (size_t i = 0; i < m->gaps.count; i++) {
		const struct gap *gap = &m->gaps.items[i];
		uint32_t name = gap->name;
		if (!name)
			fits[i] = only_fit(m, gap, map_get(&first_of_size, gap->size), next);
		if (fits[i])
			name = intern_text(&m->kept,
					   landmark(&m->sections.items[fits[i] - 1])->name);
		++*map_slot(&places_of_name, name);
	}
	for (size_t i = 0; i < m->gaps.count; i++) {
		const struct code_section *section =
			fits[i] ? &m->sections.items[fits[i] - 1] : NULL;
		if (section && code_section_fixed_size(section) >= LEAST_TELLING_BYTES &&
		    map_get(&places_of_name, intern_text(&m->kept, landmark(section)->name)) == 1)
			place(m, section, m->gaps.items[i].start - landmark(section)->offset);
	}
}

static void matcher_release(struct matcher *m)
{
	array_for_each (section, &m->sections) {
		free(section->fields.items);
		free(section->functions.items);
	}
	free(m->sections.items);
	free(m->export_addresses.items);
	free(m->gaps.items);
	free(m->definitions.items);
	free(m->pending.items);
	map_release(&m->export_by_key);
	map_release(&m->is_exported);
	map_release(&m->gap_at);
	map_release(&m->definition_by_key);
	map_release(&m->seen_references);
	intern_release(&m->kept);
}

bool archives_match(struct binary *binary, const struct string_list *archives, struct buffer *out)
{
	AUTO(matcher_release) struct matcher m = { binary };
	array_extend(&m.definitions, 1);
	find_exports(&m);
	unwind_entries_visit(binary, add_gap, &m);
	bool read_all = true;
	array_for_each (path, archives)
		read_all &= archive_visit_code(*path, take_section, &m);
	follow_references(&m);
	place_unique_sections(&m);
	follow_references(&m);
	array_for_each (gap, &m.gaps) {
		if (!gap->name || gap->is_disputed)
			continue;
		struct interned name = intern_get(&m.kept, gap->name);
		buffer_add_varint(out, gap->start);
		buffer_add_varint(out, gap->size);
		buffer_add(out, name.bytes, name.size + 1);
	}
	return read_all;
}
