// The input is a binary with debug information, which may also be its own .dwp package.
#include "fuzz.h"
#include "symbols/dwarf_reader.h"
#include "symbols/dwarf_scopes.h"
#include "symbols/elf_symbols.h"
#include "symbols/frames.h"
#include "symbols/lookup_runs.h"
#include "symbols/shared_code.h"

enum { CODE_START = 0x1000, CODE_SIZE = 0x400 }; // of the seeds

static void symbolize(struct binary *binary)
{
	AUTO(recording_drop) struct recording *rec = recording_new();
	AUTO(lookups_release) struct lookups lookups = { 0 };
	for (uint32_t id = 1; id < CODE_SIZE / 4; id++)
		array_push(&lookups.addresses.sorted, (struct keyed){ CODE_START + 4 * id, id });
	lookups_make(&lookups, binary);
	array_extend(&rec->location_frames, CODE_SIZE / 4);
	find_elf_symbols(binary, &lookups);
	find_dwarf_scopes(binary, &lookups);
	find_shared_code(binary, &lookups);
	add_frames(rec, 0, binary, &lookups);
	array_for_each (frame, &rec->location_frames)
		REQUIRE(*frame < rec->frames.count);
}

static void read_as_package(struct binary *binary)
{
	AUTO(lookups_release) struct lookups lookups = { 0 };
	AUTO(dwarf_reader_release) struct dwarf_reader reader;
	dwarf_reader_init(&reader, binary, binary, &lookups);
	reader.split_search.sought_packages = true;
	array_push(&reader.split_search.packages, binary);
	AUTO_ARRAY struct code_ranges ranges = { 0 };
	Dwarf_CU *handle;
	Dwarf_Die unit;
	if (dwarf_get_units(reader.own.dwarf, NULL, &handle, NULL, NULL, &unit, NULL) == 0 &&
	    unit.addr) {
		dwarf_reader_enter(&reader, &unit);
		for (struct child_walk outer = { reader.entries }; child_walk_next(&outer);)
			for (struct child_walk inner = { outer.entry }; child_walk_next(&inner);)
				entry_ranges(&reader, &inner.entry, &ranges);
		dwarf_reader_leave(&reader);
	}
	reader.split_search.packages.count = 0;
}

void fuzz_dwarf(const uint8_t *data, size_t size)
{
	AUTO(binary_drop) struct binary *binary = NULL;
	error_free(binary_adopt_image(text_holding(data, size), size, "/input", &binary));
	if (!binary)
		return;
	symbolize(binary);
	read_as_package(binary);
}
