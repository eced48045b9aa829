#include "elf/unwind_entries.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/map.h"
#include "elf/dwarf.h"

struct frame_section {
	const struct binary *binary;
	Elf_Data data;
	uint64_t address;
	bool is_eh_frame;
};

// `address` is that of the cursor's position. Forms that no compiler uses here count as overruns.
static uint64_t read_pointer(const struct binary *binary, struct cursor *c, uint8_t encoding,
			     uint64_t address)
{
	uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address : 0;
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return base + cursor_unsigned(c, binary->image[EI_CLASS] == ELFCLASS32 ? 4 : 8);
	case DW_EH_PE_udata4:
		return base + cursor_u32(c);
	case DW_EH_PE_sdata4:
		return base + (int32_t)cursor_u32(c);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + cursor_u64(c);
	default:
		c->overrun = true;
		return 0;
	}
}

static uint8_t pointer_encoding(const struct binary *binary, const Dwarf_CIE *cie)
{
	struct cursor c = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&c);
		if (*letter == 'P')
			read_pointer(binary, &c, cursor_u8(&c), 0);
		else if (*letter == 'L')
			cursor_u8(&c);
	}
	return DW_EH_PE_absptr;
}

static void visit_section(struct frame_section *section, unwind_entry_visitor *visit, void *context)
{
	const struct binary *binary = section->binary;
	// From a CIE's offset to its pointer encoding plus one.
	AUTO(map_release) struct map encodings = { 0 };
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off offset = 0, next;
	     dwarf_next_cfi(binary->image, &section->data, section->is_eh_frame, offset, &next,
			    &entry) == 0;
	     offset = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			*map_slot(&encodings, offset) = pointer_encoding(binary, &entry.cie) + 1;
			continue;
		}
		uint32_t encoding = map_get(&encodings, entry.fde.CIE_pointer);
		if (!encoding--)
			continue;
		struct cursor c = cursor_over(entry.fde.start, entry.fde.end - entry.fde.start);
		uint64_t address = section->address + (c.at - (const uint8_t *)section->data.d_buf);
		uint64_t start = read_pointer(binary, &c, encoding, address);
		uint64_t size = read_pointer(binary, &c, encoding & 0x0f, 0);
		// The linker moves the entries of discarded functions to address 0.
		if (!c.overrun && start)
			visit(context, start, size);
	}
}

static void visit_named(const struct binary *binary, const char *name, bool is_eh_frame,
			unwind_entry_visitor *visit, void *context)
{
	struct section found;
	if (!binary_find_section(binary, name, &found))
		return;
	struct frame_section section = {
		.binary = binary,
		.data = { .d_buf = (void *)found.bytes, .d_size = found.header.sh_size },
		.address = found.header.sh_addr,
		.is_eh_frame = is_eh_frame,
	};
	visit_section(&section, visit, context);
}

void unwind_entries_visit(struct binary *binary, unwind_entry_visitor *visit, void *context)
{
	visit_named(binary, ".eh_frame", true, visit, context);
	struct binary *holder = binary_with_dwarf_section(binary, "frame");
	if (holder && binary_dwarf(holder))
		visit_named(holder->expanded ? holder->expanded : holder, ".debug_frame", false,
			    visit, context);
}
