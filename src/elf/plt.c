#include "elf/plt.h"

#include "base/text.h"

void plt_find_sections(const struct binary *binary, struct plt_sections *out)
{
	for (struct section section = { 0 }; binary->arch && binary_next_section(binary, &section);)
		if ((section.header.sh_flags & SHF_EXECINSTR) &&
		    (text_starts_with(section.name, ".plt") || text_equal(section.name, ".iplt")))
			array_push(out, section);
}

bool plt_stub_at(const struct binary *binary, const struct plt_sections *sections, uint64_t address,
		 struct plt_stub *out)
{
	array_for_each (section, sections) {
		uint64_t offset = address - section->header.sh_addr;
		if (offset >= section->header.sh_size)
			continue;
		const struct arch *arch = binary->arch;
		size_t whole = section->header.sh_size;
		size_t header =
			arch->plt_header_size ? arch->plt_header_size(section->bytes, whole) : 0;
		size_t size = offset < header ? header
					      : arch->plt_stub_size(section->bytes + header,
								    whole - header);
		offset = offset < header ? 0 : offset - (offset - header) % size;
		*out = (struct plt_stub){ section->header.sh_addr + offset, section->bytes + offset,
					  MIN(size, whole - offset) };
		return true;
	}
	return false;
}

static const char *symbol_name(const struct binary *binary, size_t table_index, size_t index)
{
	Elf_Scn *table = elf_getscn(binary->elf, table_index);
	GElf_Shdr header;
	GElf_Sym symbol;
	if (!gelf_getshdr(table, &header) ||
	    !gelf_getsym(elf_getdata(table, NULL), (int)index, &symbol))
		return NULL;
	return elf_strptr(binary->elf, header.sh_link, symbol.st_name);
}

static bool find_relocation(const struct binary *binary, const char *section_name, uint64_t slot,
			    struct plt_target *out)
{
	struct section section;
	if (!binary_find_section(binary, section_name, &section))
		return false;
	Elf_Data *data = elf_getdata(section.handle, NULL);
	GElf_Rela relocation;
	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		if (relocation.r_offset != slot)
			continue;
		size_t symbol = GELF_R_SYM(relocation.r_info);
		if (symbol)
			out->symbol = symbol_name(binary, section.header.sh_link, symbol);
		else
			out->resolver = relocation.r_addend;
		return true;
	}
	return false;
}

struct plt_target plt_stub_target(const struct binary *binary, const struct plt_stub *stub)
{
	struct plt_target target = { 0 };
	uint64_t slot = binary->arch->plt_slot(stub->code, stub->size, stub->address);
	if (slot && !find_relocation(binary, ".rela.plt", slot, &target))
		find_relocation(binary, ".rela.dyn", slot, &target);
	return target;
}
