#include "translator/engine/edges.h"

#include "translator/base/table.h"
#include "translator/engine/modules.h"
#include "translator/engine/tool.h"

struct edge *edges;
static uint32_t edge_count = 1;
static struct table by_blocks, originals;

static struct function {
	code_place entry;
	bool is_watched;
} *functions;
static uint32_t function_count = 1;
static struct table by_entry;

static struct wire_image *image;

void edges_use_image(struct wire_image *next)
{
	if (!edges) {
		edges = own_memory(WIRE_MAX_EDGES * sizeof(*edges));
		functions = own_memory(WIRE_MAX_FUNCTIONS * sizeof(*functions));
	}
	image = next;
	image->first_edge = edge_count;
	image->edge_count = edge_count;
}

// Each thread may add a few more before it hears that the process detaches.
bool edges_are_used_up(void)
{
	enum { MARGIN = 4 * WIRE_MAX_THREADS };
	return edge_count > WIRE_MAX_EDGES - MARGIN || function_count > WIRE_MAX_FUNCTIONS - MARGIN;
}

static uint32_t function_at(uint64_t address, bool is_own_entry)
{
	const struct vm_area *area = vm_area_at(address);
	code_place entry = 0;
	bool is_stub = false;
	if (area) {
		struct code_range range = code_range_at(area, address);
		is_stub = range.is_stubs;
		bool is_inside = range.is_function && !range.is_stubs && !is_own_entry;
		entry = code_place_of(area, is_inside ? range.start : address);
	}
	uint32_t id = table_get(&by_entry, entry + 1);
	if (!id) {
		id = function_count++;
		functions[id] = (struct function){ entry, !is_stub && tools_watch_function(entry) };
		table_set(&by_entry, entry + 1, id);
	}
	return id;
}

uint32_t function_of(uint32_t block)
{
	if (!blocks[block].function)
		blocks[block].function = function_at(blocks[block].address, false);
	return blocks[block].function;
}

code_place function_entry(uint32_t function)
{
	return functions[function].entry;
}

void edges_prefetch(uint32_t site)
{
	if (originals.entries)
		__builtin_prefetch(&originals.entries[table_home(&originals, block_end(site))]);
}

static uint32_t original_under(uint64_t key, uint32_t id)
{
	uint32_t original = table_get(&originals, key);
	if (!original)
		table_set(&originals, key, id);
	return original ?: id;
}

// An instruction's first edge is kept under its address alone, which is known in time to prefetch.
static uint32_t find_original(uint32_t id, const struct edge *edge)
{
	enum { FUNCTION_SHIFT = 45 }; // above the bits in which addresses of code tend to differ
	uint64_t end = block_end(edge->site);
	uint32_t first = end ? original_under(end, id) : 0;
	if (first == id || edges[first].function == edge->function)
		return first;
	return original_under(end ^ (uint64_t)edge->function << FUNCTION_SHIFT, id);
}

static uint32_t add_edge(uint64_t key, struct edge edge)
{
	uint32_t id = edge_count++;
	edge.original = find_original(id, &edge);
	bool site_is_call = block_ends_in_call(edge.site);
	edge.is_call = site_is_call || blocks[edge.callee].starts_function ||
		       blocks[edge.callee].place != WIRE_IN_FUNCTION;
	edge.is_watched = functions[edge.function].is_watched;
	edges[id] = edge;
	image->edges[id] =
		(struct wire_edge){ functions[edge.function].entry, edge.site,	  edge.via,
				    edge_stub_length(id),	    edge.is_call, site_is_call };
	atomic_store_explicit(&image->edge_count, edge_count, memory_order_release);
	if (key)
		table_set(&by_blocks, key, id);
	return id;
}

enum way { STRAIGHT = 1, THROUGH_STUB, TO_RESTORER };

static uint64_t key_of(enum way way, uint32_t from, uint32_t callee)
{
	return ((uint64_t)way * WIRE_MAX_BLOCKS + from) * WIRE_MAX_BLOCKS + callee;
}

// Most sites have one callee, and need no table.
uint32_t edge_between(uint32_t site, uint32_t callee)
{
	uint32_t *first = &blocks[site].first_edge;
	if (!*first)
		*first = add_edge(0, (struct edge){ site, callee, function_of(callee) });
	if (edges[*first].callee == callee)
		return *first;
	uint64_t key = key_of(STRAIGHT, site, callee);
	return table_get(&by_blocks, key)
		       ?: add_edge(key, (struct edge){ site, callee, function_of(callee) });
}

uint32_t edge_through(uint32_t via, uint32_t callee)
{
	struct edge onward = { edges[via].site, callee, function_of(callee), .via = via };
	uint32_t *first = &edges[via].first_onward;
	if (!*first)
		*first = add_edge(0, onward);
	if (edges[*first].callee == callee)
		return *first;
	uint64_t key = key_of(THROUGH_STUB, via, callee);
	return table_get(&by_blocks, key) ?: add_edge(key, onward);
}

// The restorer's unwind data starts a byte before its symbol, so the block is the entry.
uint32_t edge_to_restorer(uint32_t restorer)
{
	uint64_t key = key_of(TO_RESTORER, 0, restorer);
	return table_get(&by_blocks, key)
		       ?: add_edge(key,
				   (struct edge){ 0, restorer,
						  function_at(blocks[restorer].address, true) });
}
