#include "elf/symtab.h"

bool symbol_walk_next(struct symbol_walk *walk)
{
	while (!walk->data || !gelf_getsym(walk->data, walk->next++, &walk->symbol)) {
		if (!binary_next_section(walk->binary, &walk->table))
			return false;
		GElf_Word type = walk->table.header.sh_type;
		bool is_table = type == SHT_SYMTAB || type == SHT_DYNSYM;
		walk->data = is_table ? elf_getdata(walk->table.handle, NULL) : NULL;
		walk->next = 1;
	}
	return true;
}

const char *symbol_walk_name(const struct symbol_walk *walk)
{
	const char *name =
		elf_strptr(walk->binary->elf, walk->table.header.sh_link, walk->symbol.st_name);
	return name ? name : "";
}

static uint32_t word_at(const struct section *section, uint64_t index)
{
	uint32_t word = 0;
	if (index < section->header.sh_size / sizeof(word))
		memcpy(&word, section->bytes + index * sizeof(word), sizeof(word));
	return word;
}

// The table has a head, a Bloom filter, the first symbol of each bucket, and a word for each symbol
// whose lowest bit ends its bucket.
bool binary_find_export(const struct binary *binary, const char *name, GElf_Sym *out)
{
	enum { BUCKET_COUNT, FIRST_SYMBOL, FILTER_SIZE, HEAD_WORDS = 4 };
	struct section hashes;
	struct symbol_walk walk = symbol_walk_init(binary);
	if (!binary_find_section(binary, ".gnu.hash", &hashes) || !word_at(&hashes, BUCKET_COUNT) ||
	    !binary_find_section(binary, ".dynsym", &walk.table))
		return false;
	walk.data = elf_getdata(walk.table.handle, NULL);
	uint64_t buckets = HEAD_WORDS + (uint64_t)word_at(&hashes, FILTER_SIZE) *
						(gelf_getclass(binary->elf) == ELFCLASS64 ? 2 : 1);
	uint64_t chains = buckets + word_at(&hashes, BUCKET_COUNT) - word_at(&hashes, FIRST_SYMBOL);
	uint32_t hash = (uint32_t)elf_gnu_hash(name);
	uint32_t index = word_at(&hashes, buckets + hash % word_at(&hashes, BUCKET_COUNT));
	for (; index && gelf_getsym(walk.data, (int)index, &walk.symbol); index++) {
		if (walk.symbol.st_shndx != SHN_UNDEF && !strcmp(symbol_walk_name(&walk), name)) {
			*out = walk.symbol;
			return true;
		}
		if (word_at(&hashes, chains + index) & 1)
			break;
	}
	return false;
}
