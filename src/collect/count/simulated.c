#include "collect/count/simulated.h"

#include "base/map.h"
#include "collect/count/cache_geometry.h"
#include "collect/count/thread_counts.h"
#include "recording/modelled.h"
#include "wire/counts.h"

static const char *const event_names[WIRE_EVENT_COUNT] = {
	[WIRE_D1MR] = "D1mr", [WIRE_D1MW] = "D1mw", [WIRE_DLMR] = "DLmr", [WIRE_DLMW] = "DLmw",
	[WIRE_I1MR] = "I1mr", [WIRE_ILMR] = "ILmr", [WIRE_BCM] = "Bcm",	  [WIRE_BIM] = "Bim",
	[WIRE_DR] = "Dr",     [WIRE_DW] = "Dw",	    [WIRE_BC] = "Bc",	  [WIRE_BI] = "Bi",
};
static const char *const traffic_names[TRAFFIC_COLUMN_COUNT] = {
	"middle_bytes", "last_bytes", "memory_bytes", "stride", "strided_bytes", "simulated_runs"
};

_Static_assert(FIRST_MODELLED_COLUMN + 1 + WIRE_EVENT_COUNT <= COUNT_COLUMNS, "a row must fit");

static bool has_event(const struct simulation *simulation, int event)
{
	return event_names[event][0] == 'B' ? simulation->of_branches : simulation->of_caches;
}

void simulated_describe(struct run *run)
{
	const struct simulation *simulation = &run->options->simulation;
	run->header->simulation = *simulation;
	for (int i = 0; simulation->of_traffic && i < TRAFFIC_COLUMN_COUNT; i++)
		recording_add_fact(run->rec, FACT_METRIC, traffic_names[i]);
	if (!simulation->of_caches && !simulation->of_branches)
		return;
	recording_add_fact(run->rec, FACT_METRIC, ESTIMATED_CYCLES);
	for (int event = 0; event < WIRE_EVENT_COUNT; event++)
		if (has_event(simulation, event))
			recording_add_fact(run->rec, FACT_METRIC, event_names[event]);
	AUTO_FREE char *caches = simulation_describe_caches(simulation);
	if (simulation->of_caches)
		recording_add_fact(run->rec, FACT_MODELLED_CACHES, caches);
	if (simulation->of_branches)
		recording_set_number(run->rec, FACT_MODELLED_BRANCHES, true);
}

static void add_events(const struct wire_simulated *counts, const struct wire_site *site,
		       uint64_t events[WIRE_EVENT_COUNT])
{
	struct wire_segment segment = counts->segments[site->segment % WIRE_MAX_SEGMENTS];
	uint8_t kind = site->kind;
	if (kind > WIRE_WRITE) {
		events[kind == WIRE_INDIRECT ? WIRE_BI : WIRE_BC] += segment.runs;
		events[kind == WIRE_INDIRECT ? WIRE_BIM : WIRE_BCM] += segment.mispredictions;
		return;
	}
	if (kind != WIRE_FETCH)
		events[kind == WIRE_READ ? WIRE_DR : WIRE_DW] +=
			(site->is_irregular ? 0 : segment.runs) + site->accesses;
	events[kind == WIRE_FETCH  ? WIRE_I1MR
	       : kind == WIRE_READ ? WIRE_D1MR
				   : WIRE_D1MW] += site->misses[0];
	events[kind == WIRE_FETCH  ? WIRE_ILMR
	       : kind == WIRE_READ ? WIRE_DLMR
				   : WIRE_DLMW] += site->misses[1];
}

static void fill_events(const struct simulation *simulation,
			const uint64_t events[WIRE_EVENT_COUNT], uint64_t *columns)
{
	*columns++ = MISS_CYCLES * (events[WIRE_I1MR] + events[WIRE_D1MR] + events[WIRE_D1MW] +
				    events[WIRE_BCM] + events[WIRE_BIM]) +
		     LAST_MISS_CYCLES * (events[WIRE_ILMR] + events[WIRE_DLMR] + events[WIRE_DLMW]);
	for (int event = 0; event < WIRE_EVENT_COUNT; event++)
		if (has_event(simulation, event))
			*columns++ = events[event];
}

static const struct wire_site *end_of_sites(const struct wire_simulated *counts)
{
	uint32_t count = counts->site_count;
	return counts->sites + MIN(count, WIRE_MAX_SITES);
}

// In an unrolled loop, each copy of an operand steps over the other copies. Those are the sites
// nearby with the same step, if their latest misses divide it evenly.
static uint64_t stride_of(const struct wire_simulated *counts, const struct wire_site *site)
{
	enum { NEARBY = 128 };
	uint64_t step = llabs(site->stride), nearest = step, copies = 1;
	const struct wire_site *other = site - MIN(site - counts->sites, NEARBY);
	for (; site->votes && other < end_of_sites(counts) && other - site <= NEARBY; other++) {
		uint64_t apart = MAX(other->missed_at, site->missed_at) -
				 MIN(other->missed_at, site->missed_at);
		if (other->stride == site->stride && apart && apart < step) {
			nearest = MIN(nearest, apart);
			copies++;
		}
	}
	return copies > 1 && copies * nearest >= step ? nearest : step / MAX(site->rounds, 1);
}

// The model numbers its levels without gaps, and memory comes after the last.
static void add_traffic(const struct simulation *simulation, const struct wire_simulated *counts,
			const struct wire_site *site, uint64_t *columns)
{
	// The operands of one instruction lie side by side.
	if (site[-1].place != site->place || site[-1].segment != site->segment)
		columns[TRAFFIC_RUNS] += counts->segments[site->segment % WIRE_MAX_SEGMENTS].runs;
	const uint64_t *moved = site->misses;
	if (simulation->caches[CACHE_MIDDLE].sets)
		columns[TRAFFIC_MIDDLE] += *moved++;
	if (simulation->caches[CACHE_LAST].sets)
		columns[TRAFFIC_LAST] += *moved++;
	columns[TRAFFIC_MEMORY] += *moved;
	uint64_t line_size = simulation->caches[CACHE_D1].line_size;
	uint64_t stride = stride_of(counts, site), bytes = site->votes * line_size;
	if (stride <= 2 * line_size)
		return;
	if (bytes > columns[TRAFFIC_STRIDED])
		columns[TRAFFIC_STRIDE] = stride;
	columns[TRAFFIC_STRIDED] += bytes;
}

struct placed_site {
	code_place place;
	const struct wire_site *site;
};

static int by_place(const void *left, const void *right)
{
	return COMPARE(((const struct placed_site *)left)->place,
		       ((const struct placed_site *)right)->place);
}

// Blocks overlap, so an instruction may have many sites. It gets one row.
static void write_rows(struct run *run, const struct wire_simulated *counts, uint32_t thread_row)
{
	const struct simulation *simulation = &run->options->simulation;
	AUTO_ARRAY ARRAY(struct placed_site) sites = { 0 };
	run->simulation_ns += counts->own_ns;
	for (const struct wire_site *site = counts->sites + 1; site < end_of_sites(counts); site++)
		if (site->place && (site->misses[0] || site->kind != WIRE_FETCH))
			array_push(&sites, (struct placed_site){ site->place, site });
	array_sort(&sites, by_place);
	for (size_t next = 0; next < sites.count;) {
		code_place place = sites.items[next].place;
		uint64_t events[WIRE_EVENT_COUNT] = { 0 };
		uint64_t row[COUNT_COLUMNS] = { thread_row };
		for (; next < sites.count && sites.items[next].place == place; next++) {
			if (simulation->of_traffic)
				add_traffic(simulation, counts, sites.items[next].site,
					    row + FIRST_MODELLED_COLUMN);
			else
				add_events(counts, sites.items[next].site, events);
		}
		if (!simulation->of_traffic)
			fill_events(simulation, events, row + FIRST_MODELLED_COLUMN);
		uint64_t any = 0;
		for (size_t column = FIRST_MODELLED_COLUMN; column < COUNT_OF(row); column++)
			any |= row[column];
		if (!any)
			continue;
		row[INSN_STACK] = stack_builder_child(&run->stacks, STACK_CUT_NO_CALLERS,
						      run_location(run, place));
		writer_add_event(run->writer, STREAM_INSTRUCTIONS, row);
	}
}

// Of the calls along one of the translator's edges, and of its copies of a stub.
struct edge_events {
	uint64_t of_calls[WIRE_ALONG_EDGE][WIRE_EVENT_COUNT], of_stub[WIRE_EVENT_COUNT];
};

struct events_by_edge {
	struct map ids;
	ARRAY(struct edge_events) list;
};

static struct edge_events *events_of(struct events_by_edge *events, uint32_t edge)
{
	uint32_t *id = map_slot(&events->ids, edge);
	if (!*id)
		*id = array_push(&events->list, (struct edge_events){ 0 }) + 1;
	return &events->list.items[*id - 1];
}

// Calls that are open end now.
static void gather_calls(const struct wire_simulated *counts, struct events_by_edge *events)
{
	uint32_t count = counts->call_count;
	for (uint32_t id = 1; id < MIN(count, WIRE_MAX_SIMULATED_CALLS); id++) {
		struct wire_call_events call = counts->calls[id];
		if (!call.call)
			continue;
		uint64_t *sums = events_of(events, wire_call_edge(call.call))
					 ->of_calls[wire_call_nesting(call.call) != WIRE_OUTERMOST];
		for (int event = 0; event < WIRE_EVENT_COUNT; event++)
			sums[event] = cost_when_closed(call.events[event], counts->events[event]);
	}
	for (const struct wire_site *site = counts->sites + 1; site < end_of_sites(counts); site++)
		if (site->stub_of)
			add_events(counts, site, events_of(events, site->stub_of)->of_stub);
}

static void write_edge(struct run *run, const struct translated_thread *thread,
		       const struct counted_edge *edge, const struct edge_events *events)
{
	enum { CYCLES = EDGE_FIRST_METRIC + FIRST_MODELLED_COLUMN - INSN_FIRST_METRIC };
	for (int is_nested = 0; is_nested < 2; is_nested++) {
		uint64_t instructions = is_nested ? edge->totals.inclusive - edge->totals.outermost
						  : edge->totals.outermost;
		if (!instructions)
			continue;
		struct code_block from = code_image_block(thread->image, edge->site);
		uint64_t row[CYCLES + 1 + WIRE_EVENT_COUNT] = {
			thread->row, from.length ? run_location_id(run, code_block_last(&from)) : 0,
			run_entry_id(run, edge->callee), is_nested, instructions
		};
		fill_events(&run->options->simulation,
			    edge->key % EDGE_SOURCES == OF_STUB ? events->of_stub
								: events->of_calls[is_nested],
			    row + CYCLES);
		row[CYCLES] += instructions;
		writer_add_event(run->writer, STREAM_EDGE_METRICS, row);
	}
}

static void write_edges(struct run *run, const struct wire_simulated *counts,
			const struct translated_thread *thread)
{
	struct events_by_edge events = { 0 };
	struct thread_counts counted;
	gather_calls(counts, &events);
	thread_counts_read(&counted, thread->image, wire_slot_of(thread->wire));
	array_for_each (edge, &counted.edges)
		write_edge(run, thread, edge, events_of(&events, edge->key / EDGE_SOURCES));
	thread_counts_release(&counted);
	map_release(&events.ids);
	free(events.list.items);
}

void simulated_write(struct run *run, const struct translated_thread *thread)
{
	uint32_t slot = wire_slot_of(thread->wire)->simulated_slot;
	if (!slot-- || !simulation_is_on(&run->options->simulation))
		return;
	struct wire_thread *memory = segment_map_thread(slot % WIRE_MAX_THREADS);
	if (!memory) {
		describe_gap(run->rec, "sear had no room to read a simulation; raise ulimit -v");
		return;
	}
	if (thread->row)
		write_rows(run, (const struct wire_simulated *)memory, thread->row);
	if (thread->row && !run->options->simulation.of_traffic) {
		write_edges(run, (const struct wire_simulated *)memory, thread);
		run->cut_simulations += !thread->wire->end_ns && !thread->wire->waits_at;
	}
	segment_unmap_thread(run->header, slot, memory,
			     thread->has_ended && !run->header->is_ending);
}
