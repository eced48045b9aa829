#include "collect/loops/jump_tables.h"

enum { MAX_ENTRIES = 4096 };

struct used_table {
	struct jump_table table;
	uint32_t jump;
};

static uint64_t read_entry(struct cursor *entries, const struct jump_table *table)
{
	uint64_t entry = 0;
	for (int i = 0; i < table->entry_size; i++)
		entry |= (uint64_t)cursor_u8(entries) << 8 * i;
	uint64_t sign = table->is_signed ? UINT64_C(1) << (8 * table->entry_size - 1) : 0;
	return (entry ^ sign) - sign;
}

static void read_table(struct executed_code *code, const struct binary *binary,
		       const struct used_table *used, uint64_t end)
{
	const struct jump_table *table = &used->table;
	struct cursor entries = binary_bytes_at(binary, table->address);
	entries = cursor_over(entries.at, MIN(cursor_left(&entries), end - table->address));
	for (uint32_t i = 0; i < (table->entry_count ?: MAX_ENTRIES); i++) {
		uint64_t target = table->base + (read_entry(&entries, table) << table->shift);
		struct cursor there = binary_code_at(binary, target);
		if (entries.overrun || !cursor_left(&there))
			return;
		uint32_t to = executed_code_find(code, used->jump, target);
		if (to)
			array_push(&code->table_links, (struct link){ used->jump, to });
	}
}

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct used_table *)left)->table.address,
		       ((const struct used_table *)right)->table.address);
}

void jump_tables_read(struct executed_code *code, uint32_t first, const struct binary *binary)
{
	AUTO_ARRAY ARRAY(struct used_table) found = { 0 };
	const struct executed *items = code->instructions.items;
	for (uint32_t id = first; id < code->instructions.count; id++) {
		if (items[id].work.flow != FLOW_INDIRECT_JUMP)
			continue;
		struct jump_table table =
			code->isa->jump_table_of(code->isa, &items[first], &items[id]);
		if (table.address)
			array_push(&found, (struct used_table){ table, id });
	}
	array_sort(&found, by_address);
	for (size_t i = 0, next = 0; i < found.count; i++) {
		while (next < found.count &&
		       found.items[next].table.address <= found.items[i].table.address)
			next++;
		read_table(code, binary, &found.items[i],
			   next < found.count ? found.items[next].table.address : UINT64_MAX);
	}
}
