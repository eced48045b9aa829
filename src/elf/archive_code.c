#include "elf/archive_code.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <xxhash.h>

enum { OPCODE_SIZE = 2, DIRECT_JUMP = 0xe9 };

struct object {
	Elf *elf;
	uint64_t identity;
	size_t section_count;
	struct code_section *sections; // by index; only those of code have a key
	const Elf64_Sym *symbols;
	size_t symbol_count;
	link_key *targets; // by symbol
};

link_key link_key_of_symbol(const char *name)
{
	return XXH3_64bits(name, strlen(name)) | 1;
}

// A load from the global offset table, which the linker may turn into a direct call, jump or lea.
// That changes the two bytes before the field (System V x86-64 psABI, "Linker Optimization").
static bool is_relaxable(const struct link_field *field)
{
	return field->type == R_X86_64_GOTPCRELX || field->type == R_X86_64_REX_GOTPCRELX ||
	       field->type == R_X86_64_GOTPCREL;
}

static size_t field_start(const struct link_field *field)
{
	return field->offset - (is_relaxable(field) ? OPCODE_SIZE : 0);
}

static size_t field_end(const struct link_field *field)
{
	return (size_t)field->offset + (field->type == R_X86_64_64 ? 8 : 4);
}

bool code_section_matches(const struct code_section *section, const uint8_t *linked)
{
	size_t at = 0;
	array_for_each (field, &section->fields) {
		if (field_start(field) > at &&
		    memcmp(section->bytes + at, linked + at, field_start(field) - at) != 0)
			return false;
		at = MAX(at, field_end(field));
	}
	return memcmp(section->bytes + at, linked + at, section->size - at) == 0;
}

bool code_section_uses_thread_locals(const struct code_section *section)
{
	array_for_each (field, &section->fields)
		if (field->type >= R_X86_64_TLSGD && field->type <= R_X86_64_TPOFF32)
			return true;
	return false;
}

size_t code_section_fixed_size(const struct code_section *section)
{
	size_t size = section->size;
	array_for_each (field, &section->fields)
		size -= MIN(size, field_end(field) - field_start(field));
	return size;
}

bool link_field_target(const struct link_field *field, const uint8_t *linked, uint64_t address,
		       uint64_t *out)
{
	if (!is_relaxable(field) && field->type != R_X86_64_PC32 && field->type != R_X86_64_PLT32)
		return false;
	// A direct jump has a shorter opcode than the indirect one that it replaces.
	size_t offset = field->offset -
			(is_relaxable(field) && linked[field->offset - OPCODE_SIZE] == DIRECT_JUMP);
	int32_t distance;
	memcpy(&distance, linked + offset, sizeof(distance));
	*out = address + offset + (uint64_t)(int64_t)distance - (uint64_t)field->addend;
	return true;
}

static const Elf_Data *contents_of(Elf_Scn *handle)
{
	const Elf_Data *data = elf_getdata(handle, NULL);
	return data && data->d_buf && data->d_size <= UINT32_MAX ? data : NULL;
}

static struct code_section *code_at(const struct object *object, size_t index)
{
	return index < object->section_count && object->sections[index].key
		       ? &object->sections[index]
		       : NULL;
}

static void read_code(struct object *object, Elf_Scn *handle, const Elf64_Shdr *header)
{
	size_t index = elf_ndxscn(handle);
	const Elf_Data *data = header->sh_flags & SHF_EXECINSTR ? contents_of(handle) : NULL;
	if (data)
		object->sections[index] = (struct code_section){
			XXH3_64bits_withSeed(&index, sizeof(index), object->identity) | 1,
			data->d_buf, data->d_size
		};
}

static void read_symbols(struct object *object, Elf_Scn *handle, const Elf64_Shdr *header)
{
	const Elf_Data *data = object->symbols ? NULL : contents_of(handle);
	if (!data)
		return;
	object->symbols = data->d_buf;
	object->symbol_count = data->d_size / sizeof(Elf64_Sym);
	object->targets = must_zalloc(object->symbol_count, sizeof(link_key));
	for (size_t i = 1; i < object->symbol_count; i++) {
		const Elf64_Sym *symbol = &object->symbols[i];
		struct code_section *section =
			symbol->st_shndx < SHN_LORESERVE ? code_at(object, symbol->st_shndx) : NULL;
		const char *name =
			section || symbol->st_shndx == SHN_UNDEF
				? elf_strptr(object->elf, header->sh_link, symbol->st_name)
				: NULL;
		if (!name)
			continue;
		bool is_local = section && ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
		object->targets[i] = is_local ? section->key : link_key_of_symbol(name);
		if (section && *name && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
		    symbol->st_value < section->size &&
		    symbol->st_size <= section->size - symbol->st_value)
			array_push(&section->functions,
				   (struct object_function){ name,
							     is_local ? 0 : object->targets[i],
							     symbol->st_value, symbol->st_size });
	}
}

static int by_offset(const void *left, const void *right)
{
	return COMPARE(((const struct link_field *)left)->offset,
		       ((const struct link_field *)right)->offset);
}

static void read_relocations(struct object *object, Elf_Scn *handle, const Elf64_Shdr *header)
{
	struct code_section *section = code_at(object, header->sh_info);
	const Elf_Data *data = section && !section->fields.count ? contents_of(handle) : NULL;
	if (!data)
		return;
	const Elf64_Rela *relocations = data->d_buf;
	size_t count = data->d_size / sizeof(Elf64_Rela);
	bool is_sorted = true;
	array_reserve(&section->fields, count);
	for (size_t i = 0; i < count; i++) {
		const Elf64_Rela *relocation = &relocations[i];
		size_t index = ELF64_R_SYM(relocation->r_info);
		struct link_field field = { relocation->r_offset, ELF64_R_TYPE(relocation->r_info),
					    relocation->r_addend };
		if (index >= object->symbol_count || field_end(&field) > section->size ||
		    field_start(&field) > field.offset)
			continue;
		const Elf64_Sym *symbol = &object->symbols[index];
		field.target = object->targets[index];
		if (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
			field.addend = (int64_t)((uint64_t)field.addend + symbol->st_value);
		is_sorted &= !i || relocations[i - 1].r_offset <= relocation->r_offset;
		array_push(&section->fields, field);
	}
	if (!is_sorted)
		array_sort(&section->fields, by_offset);
}

static void read_sections(struct object *object, uint32_t type,
			  void (*read_one)(struct object *, Elf_Scn *, const Elf64_Shdr *))
{
	for (Elf_Scn *handle = NULL; (handle = elf_nextscn(object->elf, handle));) {
		const Elf64_Shdr *header = elf64_getshdr(handle);
		if (header && header->sh_type == type && !(header->sh_flags & SHF_COMPRESSED))
			read_one(object, handle, header);
	}
}

static void visit_object(Elf *elf, uint64_t identity, code_section_visitor *visit, void *context)
{
	struct object object = { elf, identity };
	GElf_Ehdr header;
	if (!gelf_getehdr(elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_machine != EM_X86_64 || elf_getshdrnum(elf, &object.section_count) != 0)
		return;
	object.sections = must_zalloc(object.section_count, sizeof(*object.sections));
	read_sections(&object, SHT_PROGBITS, read_code);
	read_sections(&object, SHT_SYMTAB, read_symbols);
	read_sections(&object, SHT_RELA, read_relocations);
	for (size_t i = 0; i < object.section_count; i++) {
		struct code_section *section = &object.sections[i];
		if (section->functions.count)
			visit(context, section);
		free(section->fields.items);
		free(section->functions.items);
	}
	free(object.sections);
	free(object.targets);
}

bool archive_visit_code(const char *path, code_section_visitor *visit, void *context)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	size_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
	void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (mapping == MAP_FAILED)
		return false;
	Elf *archive = elf_memory(mapping, size);
	Elf_Cmd command = elf_kind(archive) == ELF_K_AR ? ELF_C_READ_MMAP : ELF_C_NULL;
	uint64_t members = 0;
	for (Elf *member; (member = elf_begin(-1, command, archive)); elf_end(member)) {
		visit_object(member, XXH3_64bits_withSeed(path, strlen(path), members++), visit,
			     context);
		command = elf_next(member);
		// Lean's largest library has 380 MB, which must not pile up in our memory.
		madvise(mapping, size, MADV_DONTNEED);
	}
	elf_end(archive);
	munmap(mapping, size);
	return true;
}
