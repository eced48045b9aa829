#include "translator/arch/x86_64/zydis.h"

#include <asm/prctl.h>
#include <fcntl.h>

#include "translator/arch/x86_64/vectors.h"
#include "translator/base/shared.h"
#include "translator/loader/elf_file.h"

static __typeof__(ZydisDecoderDecodeFull) *decode_full;
static ZydisDecoder decoder;
static bool has_fs_instructions;

struct library {
	uint64_t base;
	const Elf64_Sym *symbols;
	const char *names;
	const uint32_t *hashes;
};

static _Noreturn void give_up(void)
{
	refuse("Zydis failed");
}

static uint64_t resolve(const struct library *library, const Elf64_Sym *symbol)
{
	static const struct {
		const char *name;
		void *function;
	} imports[] = {
		{ "memcpy", memcpy },
		{ "memmove", memmove },
		{ "memset", memset },
		{ "strlen", strlen },
		// A build with _FORTIFY_SOURCE calls these, with the room as a further argument.
		{ "__memcpy_chk", memcpy },
		{ "__memmove_chk", memmove },
		{ "__memset_chk", memset },
	};
	if (symbol->st_shndx != SHN_UNDEF)
		return library->base + symbol->st_value;
	for (size_t i = 0; i < COUNT_OF(imports); i++)
		if (text_equal(library->names + symbol->st_name, imports[i].name))
			return (uint64_t)imports[i].function;
	// The rest are assertions and the like.
	return (uint64_t)give_up;
}

static void relocate(const struct library *library, uint64_t address, uint64_t size)
{
	const Elf64_Rela *entries = (const Elf64_Rela *)(library->base + address);
	for (const Elf64_Rela *entry = entries; entry < entries + size / sizeof(*entries);
	     entry++) {
		uint64_t *place = (uint64_t *)(library->base + entry->r_offset);
		uint32_t type = ELF64_R_TYPE(entry->r_info);
		if (type == R_X86_64_RELATIVE)
			*place = library->base + entry->r_addend;
		else if (type == R_X86_64_64 || type == R_X86_64_GLOB_DAT ||
			 type == R_X86_64_JUMP_SLOT)
			*place = resolve(library, &library->symbols[ELF64_R_SYM(entry->r_info)]) +
				 entry->r_addend;
		else if (type != R_X86_64_NONE)
			refuse("%s has a relocation of type %lu", shared->zydis_path,
			       (uint64_t)type);
	}
}

// Relative relocations in their packed form: an address, then bitmaps of the words after it.
static void relocate_packed(uint64_t base, uint64_t address, uint64_t size)
{
	const uint64_t *words = (const uint64_t *)(base + address);
	uint64_t next = base;
	for (const uint64_t *word = words; word < words + size / sizeof(*words); word++) {
		bool is_bitmap = *word & 1;
		uint64_t *place = (uint64_t *)(is_bitmap ? next : base + *word);
		next = (uint64_t)(place + (is_bitmap ? 63 : 1));
		for (uint64_t bits = is_bitmap ? *word >> 1 : 1; bits; bits >>= 1, place++)
			if (bits & 1)
				*place += base;
	}
}

static void *find(const struct library *library, const char *name)
{
	uint32_t hash = 5381;
	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;
	uint32_t bucket_count = library->hashes[0];
	uint32_t first_symbol = library->hashes[1];
	const uint32_t *buckets = library->hashes + 4 + 2UL * library->hashes[2];
	for (uint32_t index = buckets[hash % bucket_count]; index; index++) {
		if (text_equal(library->names + library->symbols[index].st_name, name))
			return (void *)(library->base + library->symbols[index].st_value);
		if (buckets[bucket_count + index - first_symbol] & 1)
			break;
	}
	refuse("%s lacks %s", shared->zydis_path, name);
}

static struct library link_library(uint64_t base, const Elf64_Dyn *dynamic)
{
	enum { PACKED_SIZE = 35, PACKED = 36, TAGS };
	uint64_t values[TAGS] = { 0 };
	struct library library = { base };
	for (; dynamic->d_tag; dynamic++) {
		if (dynamic->d_tag == DT_GNU_HASH)
			library.hashes = (const uint32_t *)(base + dynamic->d_un.d_ptr);
		else if (dynamic->d_tag < TAGS)
			values[dynamic->d_tag] = dynamic->d_un.d_val;
	}
	if (!library.hashes)
		refuse("%s has no GNU hash table", shared->zydis_path);
	library.symbols = (const Elf64_Sym *)(base + values[DT_SYMTAB]);
	library.names = (const char *)(base + values[DT_STRTAB]);
	relocate(&library, values[DT_RELA], values[DT_RELASZ]);
	relocate(&library, values[DT_JMPREL], values[DT_PLTRELSZ]);
	relocate_packed(base, values[PACKED], values[PACKED_SIZE]);
	return library;
}

uint64_t fs_base(void)
{
	uint64_t base = 0;
	if (has_fs_instructions)
		__asm__ volatile("rdfsbase %0" : "=r"(base));
	else
		system_call(SYS_arch_prctl, ARCH_GET_FS, &base);
	return base;
}

// Zydis reads its stack canary through FS, which the program may have pointed anywhere.
static uint64_t swap_fs(uint64_t base)
{
	uint64_t before = 0;
	if (has_fs_instructions) {
		__asm__ volatile("rdfsbase %0; wrfsbase %1" : "=&r"(before) : "r"(base) : "memory");
	} else {
		system_call(SYS_arch_prctl, ARCH_GET_FS, &before);
		system_call(SYS_arch_prctl, ARCH_SET_FS, base);
	}
	return before;
}

static const uint64_t own_thread_block[8];

// These mappings are not the program's, so the map of its address space leaves them out.
static long map_privately(uint64_t address, uint64_t size, int protection, int flags, int fd,
			  uint64_t offset)
{
	return system_call(SYS_mmap, address, size, protection, flags, fd, offset);
}

void zydis_load(bool can_set_fs_directly)
{
	struct elf_file file;
	int fd = system_call(SYS_open, shared->zydis_path, O_RDONLY | O_CLOEXEC);
	const Elf64_Phdr *dynamic =
		fd >= 0 && elf_file_read(fd, &file) ? elf_file_segment(&file, PT_DYNAMIC) : NULL;
	uint64_t base = dynamic ? (uint64_t)own_address_range(file.end) : 0;
	if (!dynamic || failed(elf_file_map(&file, base, map_privately)))
		refuse("%s, which decodes instructions, cannot be loaded", shared->zydis_path);
	system_call(SYS_close, fd);
	struct library library = link_library(base, (const Elf64_Dyn *)(base + dynamic->p_vaddr));
	decode_full = find(&library, "ZydisDecoderDecodeFull");
	__typeof__(ZydisDecoderInit) *init = find(&library, "ZydisDecoderInit");
	has_fs_instructions = can_set_fs_directly;
	uint64_t fs = swap_fs((uint64_t)own_thread_block);
	init(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	swap_fs(fs);
}

ZyanStatus zydis_decode(const uint8_t *bytes, size_t size, ZydisDecodedInstruction *instruction,
			ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
	static struct vector_state vectors;
	vectors_save(&vectors);
	uint64_t fs = swap_fs((uint64_t)own_thread_block);
	ZyanStatus status = decode_full(&decoder, bytes, size, instruction, operands);
	swap_fs(fs);
	vectors_restore(&vectors);
	return status;
}
