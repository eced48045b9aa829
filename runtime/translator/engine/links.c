#include "translator/engine/links.h"

#include "translator/engine/arch.h"
#include "translator/engine/blocks.h"

enum { MAX_LINKS = 2 * WIRE_MAX_BLOCKS };
#define IS_CONNECTED (1U << 31)

struct link *links;
static uint32_t link_count = 1;

void links_start(void)
{
	links = own_memory(MAX_LINKS * sizeof(*links));
}

bool links_are_used_up(void)
{
	enum { MARGIN = 1 << 16 };
	return link_count > MAX_LINKS - MARGIN;
}

static uint32_t link_exit(uint32_t id)
{
	if (!links[id].exit)
		links[id].exit = arch_emit_exit(&cold, EXIT_LINK, id);
	return links[id].exit;
}

static void depend_on(uint32_t link, uint32_t block)
{
	links[link].next = blocks[block].first_link | IS_CONNECTED;
	blocks[block].first_link = link;
}

void link_connect(uint32_t link, uint32_t block)
{
	if (links[link].next & IS_CONNECTED)
		return;
	depend_on(link, block);
	arch_redirect(links[link].field, blocks[block].body);
}

// A link is in one block's list at most, so in further ones a copy with the same jump and exit
// stands in for it.
void link_connect_to_code(uint32_t link, uint32_t code, uint32_t block)
{
	link_exit(link);
	if (links[link].next & IS_CONNECTED) {
		links[link_count] = links[link];
		link = link_count++;
	}
	depend_on(link, block);
	arch_redirect(links[link].field, code);
}

static uint32_t add_link(struct code *code, enum condition condition, uint64_t target,
			 uint32_t site)
{
	links[link_count] =
		(struct link){ target, site, .field = arch_emit_jump(code, condition, 0) };
	return link_count++;
}

uint32_t emit_link(struct code *code, enum condition condition, uint64_t target, uint32_t site)
{
	uint32_t id = add_link(code, condition, target, site);
	uint32_t block = site ? 0 : block_at(target);
	if (block)
		link_connect(id, block);
	else
		arch_redirect(links[id].field, link_exit(id));
	return id;
}

uint32_t emit_open_link(uint64_t target)
{
	return add_link(&hot, ALWAYS, target, 0);
}

void links_disconnect(uint32_t block)
{
	for (uint32_t link = blocks[block].first_link, next; link; link = next) {
		cache_check_room();
		next = links[link].next % MAX_LINKS;
		links[link].next = 0;
		arch_redirect(links[link].field, link_exit(link));
	}
	blocks[block].first_link = 0;
}
