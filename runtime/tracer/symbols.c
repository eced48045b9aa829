#include "symbols.h"

#include <stdbool.h>
#include <string.h>

#include "libc.h"

enum { HIDDEN_VERSION = 0x8000 };

uint64_t dynamic_number(const struct link_map *object, int64_t tag)
{
	for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

// The loader adds the object's bias to these entries only where it can write to them.
void *dynamic_address(const struct link_map *object, int64_t tag)
{
	uint64_t value = dynamic_number(object, tag);
	return (void *)(value && value < object->l_addr ? value + object->l_addr : value);
}

static Elf64_Sym *definition_at(const struct link_map *object, uint32_t index, const char *name)
{
	Elf64_Sym *symbol = (Elf64_Sym *)dynamic_address(object, DT_SYMTAB) + index;
	const char *names = dynamic_address(object, DT_STRTAB);
	const uint16_t *versions = dynamic_address(object, DT_VERSYM);
	bool is_visible = symbol->st_shndx != SHN_UNDEF &&
			  ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
			  !(versions && versions[index] & HIDDEN_VERSION);
	return is_visible && strcmp(names + symbol->st_name, name) == 0 ? symbol : NULL;
}

static Elf64_Sym *find_by_gnu_hash(const struct link_map *object, const uint32_t *table,
				   const char *name)
{
	uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
	const uint32_t *buckets = table + 4 + 2 * (size_t)filter_words;
	const uint32_t *hashes = buckets + bucket_count;
	uint32_t hash = 5381;
	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		uint32_t other = hashes[index - first_hashed]; // its lowest bit ends the chain
		Elf64_Sym *symbol = (other ^ hash) <= 1 ? definition_at(object, index, name) : NULL;
		if (symbol || other & 1)
			return symbol;
	}
	return NULL;
}

Elf64_Sym *symbol_find(const struct link_map *object, const char *name)
{
	const uint32_t *gnu_table = dynamic_address(object, DT_GNU_HASH);
	if (gnu_table)
		return find_by_gnu_hash(object, gnu_table, name);
	// DT_HASH is rare, so it is used only for the number of symbols, and the search is linear.
	const uint32_t *table = dynamic_address(object, DT_HASH);
	Elf64_Sym *symbol = NULL;
	for (uint32_t index = 1; table && !symbol && index < table[1]; index++)
		symbol = definition_at(object, index, name);
	return symbol;
}

void *symbol_address(const struct link_map *object, const char *name)
{
	const Elf64_Sym *symbol = object ? symbol_find(object, name) : NULL;
	if (!symbol)
		return NULL;
	void *address = (void *)(object->l_addr + symbol->st_value);
	if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
		return address;
	return ((void *(*)(uint64_t, void *))address)(libc_auxiliary_value(AT_HWCAP), NULL);
}

const struct link_map *symbol_holder(const struct link_map *first, const char *name)
{
	while (first && !symbol_find(first, name))
		first = first->l_next;
	return first;
}
