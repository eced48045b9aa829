// Split DWARF: the binary has only a skeleton of each unit, and its entries are in a .dwo file, in
// the object file, or in a .dwp package. Debian 12's libdw finds only the first. So this finds the
// unit's part of each section, and shows libdw a file that has just those.
#pragma once

#include "elf/binary.h"

// Where the split units of one binary are sought. Start with all zero but the first two fields.
struct split_search {
	struct binary *binary, *holder; // the holder has the skeletons
	ARRAY(struct binary *) packages;
	bool sought_packages;
};

void split_search_release(struct split_search *search);

enum split_section { SPLIT_INFO, SPLIT_ABBREV, SPLIT_STR_OFFSETS, SPLIT_STR, SPLIT_SECTION_COUNT };

// It must stay in place while it is open.
struct split_unit {
	Dwarf_Die entry; // of the unit itself

	struct binary *file; // NULL if it is in a package
	Elf *elf;
	Dwarf *dwarf;
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[SPLIT_SECTION_COUNT + 2];
		char names[96];
	} image;

	// What its entries' addresses and ranges refer to.
	struct cursor addresses, range_lists;
	uint64_t base;
	Dwarf_Half version;
	uint8_t address_size, offset_size;
};

// `name` is the file that the skeleton names, and `folder` that of the compilation, or NULL.
// Returns false if the unit is found nowhere. Close it either way.
bool split_unit_open(struct split_search *search, Dwarf_Die *skeleton, const char *folder,
		     const char *name, struct split_unit *out);
void split_unit_close(struct split_unit *unit);

struct code_range {
	uint64_t start, end;
};

struct code_ranges {
	struct code_range *items;
	size_t count, capacity;
};

// Appends the ranges of an entry of the unit. libdw cannot, since it does not know the skeleton.
void split_unit_ranges(const struct split_unit *unit, Dwarf_Die *entry, struct code_ranges *out);
