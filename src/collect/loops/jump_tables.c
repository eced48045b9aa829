#include "collect/loops/jump_tables.h"

enum {
	MAX_ENTRIES = 4096,
	// These distances count instructions before the jump. The table's address may be set far
	// away, outside a long loop.
	MAX_DISTANCE_TO_LOAD = 12,
	MAX_DISTANCE_TO_ADDRESS = 4096,
};

struct jump_table {
	uint64_t address;
	uint32_t jump;
	bool is_relative; // its entries are 32-bit offsets from its start, and not addresses
};

static struct jump_table table_of(const struct executed *items, uint32_t first, uint32_t jump)
{
	uint32_t at = jump;
	while (items[at].work.table_use != TABLE_OF_ADDRESSES &&
	       items[at].work.table_use != TABLE_OF_OFFSETS)
		if (at-- == first || jump - at > MAX_DISTANCE_TO_LOAD ||
		    items[at].work.flow != FLOW_NEXT)
			return (struct jump_table){ 0 };
	if (items[at].work.table_use == TABLE_OF_ADDRESSES)
		return (struct jump_table){ items[at].work.target, jump };
	uint16_t base = items[at].work.table_register;
	while (at-- > first && jump - at <= MAX_DISTANCE_TO_ADDRESS)
		if (items[at].work.table_use == TABLE_START &&
		    items[at].work.table_register == base)
			return (struct jump_table){ items[at].work.target, jump, true };
	return (struct jump_table){ 0 };
}

static struct cursor data_at(const struct binary *binary, uint64_t address, uint64_t most)
{
	array_for_each (segment, &binary->segments) {
		uint64_t offset = address - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && offset < segment->p_filesz &&
		    segment->p_offset <= binary->size &&
		    segment->p_filesz <= binary->size - segment->p_offset)
			return cursor_over(binary->image + segment->p_offset + offset,
					   MIN(most, segment->p_filesz - offset));
	}
	return (struct cursor){ 0 };
}

static void read_table(struct executed_code *code, const struct binary *binary,
		       const struct jump_table *table, uint64_t end)
{
	struct cursor entries = data_at(binary, table->address, end - table->address);
	for (int i = 0; i < MAX_ENTRIES; i++) {
		uint64_t target = table->is_relative
					  ? table->address + (int32_t)cursor_u32(&entries)
					  : cursor_u64(&entries);
		struct cursor there = binary_code_at(binary, target);
		if (entries.overrun || !cursor_left(&there))
			return;
		uint32_t to = executed_code_find(code, table->jump, target);
		if (to)
			array_push(&code->table_links, (struct link){ table->jump, to });
	}
}

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct jump_table *)left)->address,
		       ((const struct jump_table *)right)->address);
}

void jump_tables_read(struct executed_code *code, uint32_t first, const struct binary *binary)
{
	AUTO_ARRAY ARRAY(struct jump_table) found = { 0 };
	for (uint32_t id = first; id < code->instructions.count; id++) {
		if (code->instructions.items[id].work.flow != FLOW_INDIRECT_JUMP)
			continue;
		struct jump_table table = table_of(code->instructions.items, first, id);
		if (table.address)
			array_push(&found, table);
	}
	array_sort(&found, by_address);
	for (size_t i = 0, next = 0; i < found.count; i++) {
		while (next < found.count && found.items[next].address <= found.items[i].address)
			next++;
		read_table(code, binary, &found.items[i],
			   next < found.count ? found.items[next].address : UINT64_MAX);
	}
}
