#include "translator/engine/modules.h"

#include <elf.h>
#include <sys/mman.h>

// Sorting a big symbol table would cost more than it adds to the unwind table.
enum { MAX_MODULES = WIRE_MAX_MODULES, MAX_SYMBOLS_BESIDE_UNWIND_TABLE = 4096 };

enum { MAX_STUB_SECTIONS = 4 };

struct symbol {
	uint64_t start, size;
};

// An entry of .eh_frame_hdr. Both count from the start of that section.
struct unwind_entry {
	int32_t start, description;
};

struct module {
	uint32_t index;
	const uint8_t *file;
	uint64_t size;
	const Elf64_Phdr *segments;
	size_t segment_count;
	struct vm_area last_code; // its latest executable mapping

	uint64_t unwind_address, unwind_offset;
	const struct unwind_entry *unwind_entries;
	size_t unwind_count;
	struct symbol *symbols; // sorted
	size_t symbol_count;
	struct symbol stubs[MAX_STUB_SECTIONS];
	size_t stub_count;
	bool is_go;
};

static struct module *modules;
static size_t module_count;

static const void *file_part(const struct module *module, uint64_t offset, uint64_t count,
			     size_t size)
{
	return offset <= module->size && count <= (module->size - offset) / size
		       ? module->file + offset
		       : NULL;
}

static void find_unwind_table(struct module *module)
{
	// Version 1, with a 4-byte pointer, count and entries: all that linkers write.
	static const uint8_t usual[] = { 1, 0x1b, 0x03, 0x3b };
	for (size_t i = 0; i < module->segment_count; i++) {
		const Elf64_Phdr *segment = &module->segments[i];
		const uint32_t *head = file_part(module, segment->p_offset, 3, sizeof(*head));
		if (segment->p_type != PT_GNU_EH_FRAME || !head ||
		    memcmp(head, usual, sizeof(usual)) != 0)
			continue;
		module->unwind_address = segment->p_vaddr;
		module->unwind_offset = segment->p_offset;
		module->unwind_entries = file_part(module, segment->p_offset + 3 * sizeof(*head),
						   head[2], sizeof(struct unwind_entry));
		module->unwind_count = module->unwind_entries ? head[2] : 0;
	}
}

static bool comes_before(struct symbol a, struct symbol b)
{
	return a.start != b.start ? a.start < b.start : a.size < b.size;
}

static void shell_sort(struct symbol *symbols, size_t count)
{
	for (size_t gap = count / 2; gap; gap = gap == 2 ? 1 : gap * 5 / 11) {
		for (size_t i = gap; i < count; i++) {
			struct symbol moved = symbols[i];
			size_t at = i;
			for (; at >= gap && comes_before(moved, symbols[at - gap]); at -= gap)
				symbols[at] = symbols[at - gap];
			symbols[at] = moved;
		}
	}
}

static void read_symbols(struct module *module, const Elf64_Ehdr *header)
{
	const Elf64_Shdr *sections =
		file_part(module, header->e_shoff, header->e_shnum, sizeof(*sections));
	for (size_t i = 0; sections && i < header->e_shnum && !module->symbols; i++) {
		size_t count = sections[i].sh_size / sizeof(Elf64_Sym);
		const Elf64_Sym *table =
			file_part(module, sections[i].sh_offset, count, sizeof(*table));
		if (sections[i].sh_type != SHT_SYMTAB || !table || !count ||
		    (module->unwind_count && count > MAX_SYMBOLS_BESIDE_UNWIND_TABLE))
			continue;
		module->symbols = own_memory(count * sizeof(struct symbol));
		for (const Elf64_Sym *symbol = table; symbol < table + count; symbol++)
			if (symbol->st_size && symbol->st_shndx != SHN_UNDEF &&
			    (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ||
			     ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC))
				module->symbols[module->symbol_count++] =
					(struct symbol){ symbol->st_value, symbol->st_size };
		shell_sort(module->symbols, module->symbol_count);
	}
}

static void read_sections(struct module *module, const Elf64_Ehdr *header)
{
	const Elf64_Shdr *sections =
		file_part(module, header->e_shoff, header->e_shnum, sizeof(*sections));
	if (!sections || header->e_shstrndx >= header->e_shnum)
		return;
	for (size_t i = 0; i < header->e_shnum; i++) {
		const char *name = file_part(
			module, sections[header->e_shstrndx].sh_offset + sections[i].sh_name,
			sizeof(".go.b"), 1);
		module->is_go |= name && text_after(name, ".go.b"); // .go.buildinfo
		if (name && module->stub_count < MAX_STUB_SECTIONS &&
		    (sections[i].sh_flags & SHF_EXECINSTR) &&
		    (text_after(name, ".plt") || text_after(name, ".iplt")))
			module->stubs[module->stub_count++] =
				(struct symbol){ sections[i].sh_addr, sections[i].sh_size };
	}
}

// Lets sear open the file before anyone can delete it. One that has no name even now can be reached
// only by our descriptor.
static void announce(uint32_t index, int fd, bool has_name)
{
	enum { PATIENCE_SECONDS = 5 };
	struct wire_module *wire = &shared->modules[index];
	wire->holder_fd = fd;
	wire->holder_tid = has_name ? 0 : system_call(SYS_gettid);
	wire->is_announced = true;
	shared_ring_doorbell();
	if (!has_name)
		shared_wait_for_module(index, PATIENCE_SECONDS);
}

static struct module *add_module(uint32_t index, const void *file, uint64_t size)
{
	const Elf64_Ehdr header = *(const Elf64_Ehdr *)file;
	if (!modules)
		modules = own_memory(MAX_MODULES * sizeof(*modules));
	struct module *module = &modules[module_count++];
	*module = (struct module){ index, file, size };
	module->segments = file_part(module, header.e_phoff, header.e_phnum, sizeof(Elf64_Phdr));
	module->segment_count = module->segments ? header.e_phnum : 0;
	find_unwind_table(module);
	read_symbols(module, &header);
	read_sections(module, &header);
	return module;
}

static struct module *find_or_add(int fd)
{
	struct stat identity = { 0 };
	Elf64_Ehdr header = { 0 };
	if (failed(system_call(SYS_fstat, fd, &identity)) || !S_ISREG(identity.st_mode) ||
	    system_call(SYS_pread64, fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;
	bool is_new;
	uint32_t index = shared_module(fd, &identity, &is_new);
	for (size_t i = 0; i < module_count; i++)
		if (modules[i].index == index)
			return &modules[i];
	if (is_new)
		announce(index, fd, identity.st_nlink);
	long file = system_call(SYS_mmap, own_address_range(identity.st_size), identity.st_size,
				PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0);
	return !index || failed(file) ? NULL
				      : add_module(index, (const void *)file, identity.st_size);
}

struct module *module_in_memory(const void *file, uint64_t size, const char *name)
{
	bool is_new;
	uint32_t index = shared_module(-1, &(struct stat){ .st_size = (off_t)size }, &is_new);
	if (is_new) {
		text_format(shared->module_paths[index], WIRE_PATH_SIZE, "%s", name);
		announce(index, -1, true);
	}
	return index ? add_module(index, file, size) : NULL;
}

struct module *module_of_file(int fd, const struct vm_area *mapped)
{
	struct module *module = find_or_add(fd);
	if (module && (mapped->protection & PROT_EXEC))
		module->last_code = *mapped;
	return module;
}

void module_adopt_copy(struct vm_area *area, uint64_t address)
{
	uint64_t page = page_down(address);
	for (struct module *module = modules; module < modules + module_count; module++) {
		const struct vm_area *code = &module->last_code;
		uint64_t offset = page + code->file_bias;
		if (page >= code->start && page < code->end && offset < module->size &&
		    !memcmp((const void *)page, module->file + offset,
			    MIN(module->size - offset, (uint64_t)PAGE_SIZE))) {
			area->module = module;
			area->file_bias = code->file_bias;
			return;
		}
	}
}

bool module_is_go(const struct module *module)
{
	return module && module->is_go;
}

code_place code_place_of(const struct vm_area *area, uint64_t address)
{
	return area->module ? place_in(area->module->index, address + area->file_bias) : address;
}

// Narrows a range around the address by a function that starts at or before it.
static void narrow_by(struct code_range *range, uint64_t address, struct symbol function)
{
	uint64_t end = function.start + function.size;
	range->is_function = address < end;
	range->start = range->is_function ? function.start : MAX(range->start, end);
	if (range->is_function)
		range->end = MIN(range->end, end);
}

static void narrow_by_symbols(const struct module *module, uint64_t address,
			      struct code_range *range)
{
	size_t low = 0;
	for (size_t high = module->symbol_count; low < high;) {
		size_t middle = (low + high) / 2;
		if (module->symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < module->symbol_count)
		range->end = MIN(range->end, module->symbols[low].start);
	if (low)
		narrow_by(range, address, module->symbols[low - 1]);
}

static void narrow_by_unwind_table(const struct module *module, uint64_t address,
				   struct code_range *range)
{
	const struct unwind_entry *entries = module->unwind_entries;
	size_t low = 0;
	for (size_t high = module->unwind_count; low < high;) {
		size_t middle = (low + high) / 2;
		if (module->unwind_address + entries[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < module->unwind_count)
		range->end = MIN(range->end, module->unwind_address + entries[low].start);
	if (!low)
		return;
	const struct unwind_entry *entry = &entries[low - 1];
	struct {
		int32_t length, common_part, start, size;
	} const *description = file_part(module, module->unwind_offset + entry->description, 1,
					 sizeof(*description));
	struct symbol function = { module->unwind_address + entry->start };
	// In another encoding than the usual, it is taken to reach the next function.
	bool is_usual = description && entry->description + 8L + description->start == entry->start;
	function.size = is_usual ? (uint32_t)description->size : range->end - function.start;
	narrow_by(range, address, function);
}

static void narrow_by_stubs(const struct module *module, uint64_t address, struct code_range *range)
{
	for (const struct symbol *stubs = module->stubs; stubs < module->stubs + module->stub_count;
	     stubs++)
		if (address - stubs->start < stubs->size)
			*range = (struct code_range){ stubs->start, stubs->start + stubs->size,
						      .is_stubs = true };
}

struct code_range code_range_at(const struct vm_area *area, uint64_t address)
{
	const struct module *module = area->module;
	uint64_t offset = address + area->file_bias;
	for (size_t i = 0; module && i < module->segment_count; i++) {
		const Elf64_Phdr *segment = &module->segments[i];
		if (segment->p_type != PT_LOAD || offset - segment->p_offset >= segment->p_filesz)
			continue;
		uint64_t own_address = offset - segment->p_offset + segment->p_vaddr;
		struct code_range range = { segment->p_vaddr,
					    segment->p_vaddr + segment->p_filesz };
		narrow_by_symbols(module, own_address, &range);
		if (!range.is_function)
			narrow_by_unwind_table(module, own_address, &range);
		narrow_by_stubs(module, own_address, &range);
		range.start += address - own_address;
		range.end += address - own_address;
		return range;
	}
	return (struct code_range){ area->start, area->end };
}
