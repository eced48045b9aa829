#include "elf/unit_ranges.h"

#include "elf/dwarf.h"

// Compilers for 64-bit machines write only this form: 32-bit DWARF, version 2, no segments.
enum { VERSION = 2, ADDRESS_SIZE = 8, PADDING = 4, RANGE_SIZE = 2 * ADDRESS_SIZE };

void unit_ranges_visit(struct binary *holder, unit_range_visitor *visit, void *context)
{
	for (struct cursor all = binary_dwarf_section(holder, "aranges", 0); cursor_left(&all);) {
		uint32_t size = cursor_u32(&all);
		const void *bytes = cursor_bytes(&all, size);
		if (all.overrun)
			return;
		struct cursor set = cursor_over(bytes, size);
		uint64_t version = cursor_unsigned(&set, sizeof(uint16_t));
		uint32_t unit = cursor_u32(&set);
		uint8_t address_size = cursor_u8(&set);
		uint8_t segment_size = cursor_u8(&set);
		cursor_bytes(&set, PADDING);
		if (set.overrun || version != VERSION || address_size != ADDRESS_SIZE ||
		    segment_size || cursor_left(&set) % RANGE_SIZE)
			continue;
		// Zeros end the list, but a linker also puts them in place of discarded code.
		while (cursor_left(&set)) {
			uint64_t start = cursor_u64(&set);
			uint64_t length = cursor_u64(&set);
			if (length)
				visit(context, unit, start, length);
		}
	}
}
