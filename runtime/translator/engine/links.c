#include "translator/engine/links.h"

#include <sys/mman.h>

#include "translator/base/table.h"
#include "translator/base/vm_areas.h"
#include "translator/engine/arch.h"
#include "translator/engine/blocks.h"

// A block has two links at most, and an entry stub for each table.
enum {
	BUCKETS = 1 << 16,
	MAX_LINKS = 2 * WIRE_MAX_BLOCKS,
	MAX_CHECKS = TABLE_COUNT * WIRE_MAX_BLOCKS
};
_Static_assert(TABLES_START + sizeof(uint64_t[TABLE_COUNT][BUCKETS]) == TABLES_END, "see layout.h");

#define destinations ((volatile uint64_t(*)[BUCKETS])TABLES_START)

struct check {
	uint32_t block, code;
	uint32_t mismatch_field, next;
};

struct link *links;
static uint32_t link_count = 1;
static struct check *checks;
static uint32_t check_count = 1;
static struct table first_checks;
static uint32_t misses[TABLE_COUNT];

void links_create_tables(void)
{
	links = own_memory(MAX_LINKS * sizeof(*links));
	checks = own_memory(MAX_CHECKS * sizeof(*checks));
	if (system_call(SYS_mmap, TABLES_START, TABLES_END - TABLES_START, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1) != TABLES_START)
		refuse("the system forbids memory at 0x%lx (vm.mmap_min_addr)", TABLES_START);
	vm_areas_add((struct vm_area){ TABLES_START, TABLES_END, .is_reserved = true });
	for (enum entry_kind table = 0; table < TABLE_COUNT; table++) {
		misses[table] = code_offset(&cold);
		arch_emit_exit_with_target(&cold, EXIT_MISS, table);
		fill_words(destinations[table], BUCKETS, (uint64_t)cache + misses[table]);
	}
}

static uint32_t link_exit(uint32_t id)
{
	if (!links[id].exit)
		links[id].exit = arch_emit_exit(&cold, EXIT_LINK, id);
	return links[id].exit;
}

void link_connect(uint32_t link, uint32_t block)
{
	enum { IS_CONNECTED = 1U << 31 };
	if (links[link].next & IS_CONNECTED)
		return;
	links[link].next = blocks[block].first_link | IS_CONNECTED;
	blocks[block].first_link = link;
	arch_redirect(links[link].field,
		      links[link].is_entry ? blocks[block].entry_stub : blocks[block].body);
}

void emit_link(struct code *code, enum condition condition, uint64_t target, bool is_entry)
{
	uint32_t id = link_count++;
	links[id] = (struct link){ target, is_entry, arch_emit_jump(code, condition, 0) };
	uint32_t block = block_at(target);
	if (block && (!is_entry || blocks[block].entry_stub))
		link_connect(id, block);
	else
		arch_redirect(links[id].field, link_exit(id));
}

void emit_table_jump(enum entry_kind table)
{
	arch_emit_table_jump((uint64_t)destinations[table]);
}

void emit_return(const struct instruction *instruction)
{
	arch_emit_return(instruction, (uint64_t)destinations[FROM_RETURN], misses[FROM_RETURN]);
}

static uint64_t bucket_key(enum entry_kind table, uint32_t block)
{
	return (table + 1UL) * BUCKETS + blocks[block].address % BUCKETS;
}

static uint32_t check_code(enum entry_kind table, uint32_t check)
{
	return check ? checks[check].code : misses[table];
}

static void set_first_check(enum entry_kind table, uint32_t block, uint32_t check)
{
	table_set(&first_checks, bucket_key(table, block), check);
	destinations[table][blocks[block].address % BUCKETS] =
		(uint64_t)cache + check_code(table, check);
}

bool table_leads_to(enum entry_kind table, uint32_t block)
{
	uint32_t check = table_get(&first_checks, bucket_key(table, block));
	while (check && checks[check].block != block)
		check = checks[check].next;
	return check;
}

uint32_t emit_table_check(enum entry_kind table, uint32_t block)
{
	struct check *check = &checks[check_count];
	*check = (struct check){ block, code_offset(&hot) };
	uint8_t *skip = arch_emit_skip_if_target(blocks[block].address);
	check->mismatch_field = arch_emit_jump(&hot, ALWAYS, misses[table]);
	arch_end_skip(skip);
	return check_count++;
}

void table_open(enum entry_kind table, uint32_t check)
{
	uint32_t block = checks[check].block;
	checks[check].next = table_get(&first_checks, bucket_key(table, block));
	arch_redirect(checks[check].mismatch_field, check_code(table, checks[check].next));
	set_first_check(table, block, check);
}

static void table_close(enum entry_kind table, uint32_t block)
{
	uint32_t before = 0;
	uint32_t check = table_get(&first_checks, bucket_key(table, block));
	for (; check && checks[check].block != block; check = checks[check].next)
		before = check;
	if (check && before) {
		checks[before].next = checks[check].next;
		arch_redirect(checks[before].mismatch_field, check_code(table, checks[check].next));
	} else if (check) {
		set_first_check(table, block, checks[check].next);
	}
}

void links_disconnect(uint32_t block)
{
	for (enum entry_kind table = 0; table < TABLE_COUNT; table++)
		table_close(table, block);
	for (uint32_t link = blocks[block].first_link, next; link; link = next) {
		cache_check_room();
		next = links[link].next % MAX_LINKS;
		links[link].next = 0;
		arch_redirect(links[link].field, link_exit(link));
	}
	blocks[block].first_link = 0;
}
