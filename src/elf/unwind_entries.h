// Lists the address ranges that a binary's unwind data covers.
#pragma once

#include "elf/binary.h"

typedef void unwind_entry_visitor(void *context, uint64_t start, uint64_t size);

// Visits the code range of each entry of .eh_frame and .debug_frame. They mark where functions
// start and end even when no symbol does.
void unwind_entries_visit(struct binary *binary, unwind_entry_visitor *visit, void *context);
