#include "translator/engine/indirect.h"

#include <sys/mman.h>

#include "translator/base/table.h"
#include "translator/base/vm_areas.h"
#include "translator/engine/arch.h"
#include "translator/engine/links.h"

enum { BUCKETS = 1 << 16, TABLE_COUNT = 3 };
_Static_assert(TABLES_START + sizeof(uint64_t[TABLE_COUNT][BUCKETS]) == TABLES_END, "see layout.h");

#define destinations ((volatile uint64_t(*)[BUCKETS])TABLES_START)

static uint32_t sites[TABLE_COUNT][BUCKETS]; // by salt
static uint32_t site_count;
static uint32_t misses[TABLE_COUNT];
static struct table known_links; // by site and target

void indirect_start(void)
{
	if (system_call(SYS_mmap, TABLES_START, TABLES_END - TABLES_START, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1) != TABLES_START)
		refuse("the system forbids memory at 0x%lx (vm.mmap_min_addr)", TABLES_START);
	vm_areas_add((struct vm_area){ TABLES_START, TABLES_END, .is_reserved = true });
}

static void open_table(uint32_t table)
{
	misses[table] = arch_emit_miss(table);
	own_memory_prepare((void *)destinations[table], sizeof(destinations[table]));
	fill_words(destinations[table], BUCKETS, (uint64_t)cache + misses[table]);
}

// Once the tables are full, a site goes to the dispatcher each time.
void emit_lookup(uint32_t site)
{
	// Any odd number gives each salt once. This one keeps neighbours far apart.
	enum { STRIDE = 40503 };
	uint32_t table = site_count / BUCKETS;
	if (table == TABLE_COUNT) {
		arch_emit_exit_with_target(&hot, EXIT_MISS, TABLE_COUNT + site);
		return;
	}
	if (!misses[table])
		open_table(table);
	uint16_t salt = site_count++ * STRIDE;
	sites[table][salt] = site;
	arch_emit_table_jump((uint64_t)destinations[table], salt);
}

uint32_t indirect_site(const struct thread *thread, uint32_t table)
{
	return table < TABLE_COUNT ? sites[table][(uint16_t)(thread->detail - thread->target)]
				   : table - TABLE_COUNT;
}

//		(skip if the target is this one)
//		jmp the check that came first before
//	skip:	(unspill)
//		jmp link
uint32_t indirect_add_target(const struct thread *thread, uint32_t table, bool leaves_function)
{
	if (table >= TABLE_COUNT)
		return 0;
	uint16_t index = thread->detail;
	// Another thread may have been quicker. The bucket and the target together say the site.
	uint64_t key = scramble(thread->target) + (uint64_t)table * BUCKETS + index;
	uint32_t link = table_get(&known_links, key);
	if (link)
		return link;
	cache_check_room();
	uint32_t next = destinations[table][index] - (uint64_t)cache;
	if (next == misses[table])
		next = arch_emit_way_to_miss(index, next);
	uint32_t check = code_offset(&hot);
	uint8_t *skip = arch_emit_skip_if_target(thread->target);
	arch_emit_jump(&hot, ALWAYS, next);
	arch_end_skip(skip);
	arch_emit_unspill(&hot);
	link = emit_link(&hot, ALWAYS, thread->target,
			 leaves_function ? indirect_site(thread, table) : 0);
	table_set(&known_links, key, link);
	arch_publish_code();
	destinations[table][index] = (uint64_t)cache + check;
	return link;
}
