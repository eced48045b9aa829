// Reads .debug_aranges, in which a compiler may list the code of each unit.
#pragma once

#include "elf/binary.h"

// `unit` is the offset of the unit's header in .debug_info.
typedef void unit_range_visitor(void *context, uint64_t unit, uint64_t start, uint64_t size);

// Any unit may be missing, but one that is visited has all its ranges visited.
void unit_ranges_visit(struct binary *holder, unit_range_visitor *visit, void *context);
