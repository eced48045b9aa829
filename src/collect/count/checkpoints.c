#include "collect/count/checkpoints.h"

#include "base/text.h"
#include "recording/modelled.h"
#include "recording/stack_builder.h"

#define REST_NAME "[other code]"
#define LONGEST_GAP_NS (10 * NS_PER_SECOND)

// A checkpoint takes only the blocks and edges that have grown most, and more of them the more the
// thread has run. The others wait for a later one, or are added up if the thread has ended.
enum { INSTRUCTIONS_PER_ROW = 1 << 16, FEWEST_ROWS = 48, MOST_ROWS = 4096 };
// A large program may have many threads that each do little. Looking at a block costs as much as
// running a few instructions.
enum { INSTRUCTIONS_PER_LOOK = 16, FEW_BLOCKS = 8192 };
// Looks at a thread are so far apart for each block of its program, and then take about 1% of a
// core.
enum { GAP_NS_PER_BLOCK = 10000 };

struct checkpoints {
	struct partial_file *file;
	struct recording *rec;
	struct output *out;
	struct writer *writer; // from the first flush on
	struct stack_builder stacks;
	ARRAY(uint32_t) modules; // by the run's own
	uint32_t rest_module;
	bool has_news;
};

struct growth {
	uint64_t size;	// what it is chosen by
	uint64_t times; // of a block
	uint32_t id;	// of a block, or the index of an edge
};

struct growths {
	struct growth *items;
	size_t count, capacity;
};

// Checkpoints have no modelled events, and columns of them would read as no misses.
static bool forget_model(struct recording *rec)
{
	size_t kept = 1, column = INSN_FIRST_METRIC;
	for (size_t row = 1; row < rec->facts.count; row++) {
		const char *key = recording_text(rec, rec->facts.items[row].key);
		bool is_of_model = text_equal(key, fact_definitions[FACT_MODELLED_CACHES].key) ||
				   text_equal(key, fact_definitions[FACT_MODELLED_BRANCHES].key) ||
				   (text_equal(key, fact_definitions[FACT_METRIC].key) &&
				    column++ >= FIRST_MODELLED_COLUMN);
		if (!is_of_model)
			rec->facts.items[kept++] = rec->facts.items[row];
	}
	bool had_model = kept < rec->facts.count;
	rec->facts.count = kept;
	return had_model;
}

void checkpoints_start(struct run *run, struct partial_file *partial)
{
	if (!partial || !partial->path)
		return;
	struct recording *rec = partial_recording_new(run->rec);
	recording_add_fact(rec, FACT_CONTEXTS, "none");
	describe_gap(rec,
		     "sear did not get to its end. It has no trees%s and no rep iterations, and "
		     "its smaller figures may lag behind",
		     forget_model(rec) ? ", no modelled events" : "");
	run->checkpoints = NEW(struct checkpoints);
	*run->checkpoints = (struct checkpoints){ partial, rec, .stacks.rec = rec };
}

// What an earlier run left stays until there is something to put in its place.
static bool open_writer(struct checkpoints *all)
{
	if (!all->out && (all->out = partial_file_rewrite(all->file)))
		all->writer = writer_new(all->rec, all->out);
	return all->out && !all->out->os_code;
}

void checkpoints_flush(struct run *run)
{
	struct checkpoints *all = run->checkpoints;
	if (all && all->has_news) {
		all->has_news = false;
		recording_set_number(all->rec, FACT_WALL_NS, clock_now_ns() - run->start_ns);
		AUTO(error_drop) struct error *err = writer_flush(all->writer);
		all->file->holds_results |= !err;
	}
}

void checkpoints_free(struct checkpoints *checkpoints)
{
	if (!checkpoints)
		return;
	writer_free(checkpoints->writer);
	output_free(checkpoints->out);
	stack_builder_release(&checkpoints->stacks);
	recording_free(checkpoints->rec);
	free(checkpoints->modules.items);
	free(checkpoints);
}

void checkpoint_release(struct checkpoint *checkpoint)
{
	free(checkpoint->blocks.items);
	free(checkpoint->edges.items);
	map_release(&checkpoint->edge_ids);
}

// Four for each power of two.
enum { SIZE_CLASSES = 256 };

static size_t size_class(uint64_t size)
{
	int magnitude = 63 - __builtin_clzl(size | 4);
	return (size_t)magnitude * 4 + (size >> (magnitude - 2)) % 4 - (size < 4 ? 4 : 0);
}

// Returns the sum of those that it drops.
static uint64_t keep_largest(struct growths *list, size_t most)
{
	size_t room[SIZE_CLASSES] = { 0 };
	array_for_each (growth, list)
		room[size_class(growth->size)]++;
	for (size_t i = SIZE_CLASSES; i-- > 0; most -= room[i])
		room[i] = MIN(room[i], most);
	size_t kept = 0;
	uint64_t dropped = 0;
	array_for_each (growth, list) {
		size_t *left = &room[size_class(growth->size)];
		if (*left) {
			--*left;
			list->items[kept++] = *growth;
		} else {
			dropped += growth->size;
		}
	}
	list->count = kept;
	return dropped;
}

// A block that was undone can take a count below what is written, or below zero.
static uint64_t excess(uint64_t now, uint64_t written)
{
	return (int64_t)(now - written) > 0 ? now - written : 0;
}

static void find_blocks(struct checkpoint *last, const struct thread_counts *counts,
			struct growths *out)
{
	array_extend(&last->blocks, counts->blocks.count);
	array_reserve(out, counts->blocks.count);
	for (uint32_t id = 1; id < counts->blocks.count; id++) {
		uint64_t times = excess(counts->blocks.items[id], last->blocks.items[id]);
		uint64_t size = times ? times * code_image_block(counts->image, id).length : 0;
		if (size)
			array_push(out, (struct growth){ size, times, id });
	}
}

static struct edge_totals edge_excess(struct edge_totals now, struct edge_totals written)
{
	return (struct edge_totals){ excess(now.calls, written.calls),
				     excess(now.inclusive, written.inclusive),
				     excess(now.outermost, written.outermost) };
}

static text_id copy_text(struct recording *to, const struct recording *from, text_id id)
{
	struct interned text = intern_get(&from->strings, id);
	return intern_bytes(&to->strings, text.bytes, text.size);
}

static struct location locate(struct run *run, code_place place)
{
	struct checkpoints *all = run->checkpoints;
	struct location location = run_location(run, place);
	array_extend(&all->modules, (size_t)location.module + 1);
	uint32_t *own = &all->modules.items[location.module];
	if (!*own) {
		struct module module = run->rec->modules.items[location.module];
		module.path = copy_text(all->rec, run->rec, module.path);
		module.build_id = copy_text(all->rec, run->rec, module.build_id);
		module.image = copy_text(all->rec, run->rec, module.image);
		*own = array_push(&all->rec->modules, module);
	}
	return (struct location){ *own, location.address };
}

static void write_cost(struct checkpoints *all, uint32_t thread, struct location at, uint64_t cost)
{
	uint32_t stack = stack_builder_child(&all->stacks, STACK_CUT_NO_CALLERS, at);
	writer_add_event(all->writer, STREAM_INSTRUCTIONS,
			 (uint64_t[COUNT_COLUMNS]){ thread, stack, 0, cost });
}

static void write_blocks(struct run *run, struct checkpoint *last, const struct code_image *image,
			 const struct growths *blocks)
{
	array_for_each (growth, blocks) {
		struct code_block block = code_image_block(image, growth->id);
		struct location at = locate(run, block.start);
		for (int i = 0; i < block.length; at.address += block.sizes[i++] % 16)
			write_cost(run->checkpoints, last->thread_row, at, growth->times);
		last->blocks.items[growth->id] += growth->times;
	}
}

static void write_rest(struct checkpoints *all, uint32_t thread, uint64_t cost)
{
	if (!all->rest_module)
		all->rest_module = array_push(
			&all->rec->modules,
			(struct module){ MODULE_MEMORY, recording_intern(all->rec, REST_NAME) });
	write_cost(all, thread, (struct location){ all->rest_module }, cost);
}

static void write_edges(struct run *run, struct checkpoint *last,
			const struct thread_counts *counts, const struct growths *edges)
{
	struct stack_builder *stacks = &run->checkpoints->stacks;
	array_for_each (growth, edges) {
		const struct counted_edge *edge = &counts->edges.items[growth->id];
		uint32_t *id = map_slot(&last->edge_ids, edge->key);
		if (!*id)
			*id = array_push(&last->edges, (struct edge_totals){ 0 });
		struct edge_totals *written = &last->edges.items[*id];
		struct edge_totals more = edge_excess(edge->totals, *written);
		struct code_block from = code_image_block(counts->image, edge->site);
		uint32_t site = from.length ? stack_builder_location(
						      stacks, locate(run, code_block_last(&from)))
					    : 0;
		uint32_t callee = stack_builder_location(stacks, locate(run, edge->callee));
		writer_add_event(run->checkpoints->writer, STREAM_EDGES,
				 (uint64_t[]){ last->thread_row, site, callee, more.calls,
					       more.inclusive, more.outermost });
		written->calls += more.calls;
		written->inclusive += more.inclusive;
		written->outermost += more.outermost;
	}
}

static uint32_t add_thread(struct recording *rec, const struct wire_thread *wire,
			   uint32_t *process_row)
{
	text_id name = wire_thread_name(rec, wire);
	if (!*process_row)
		*process_row = array_push(&rec->processes, (struct process){ wire->pid, 0, name });
	return array_push(&rec->threads, (struct thread){ wire->tid, *process_row, name });
}

// Only a thread that is in a system call says how far it has come.
static bool is_worth_a_look(const struct run *run, const struct checkpoint *last,
			    const struct code_image *image, const struct wire_thread *wire)
{
	uint64_t waits_at = wire->waits_at;
	uint64_t progress = waits_at - last->waited_at;
	uint32_t blocks = code_image_block_count(image);
	uint64_t gap_ns = clock_now_ns() - MAX(last->taken_ns, run->start_ns);
	// The run's first look comes soon, so that there is something in the file.
	if (run->checkpoints->out &&
	    gap_ns < MIN((uint64_t)blocks * GAP_NS_PER_BLOCK, LONGEST_GAP_NS))
		return false;
	if (waits_at && !progress)
		return last->has_backlog;
	return !waits_at || blocks <= FEW_BLOCKS || progress / INSTRUCTIONS_PER_LOOK >= blocks ||
	       gap_ns >= LONGEST_GAP_NS;
}

void checkpoint_take(struct run *run, struct checkpoint *last, const struct code_image *image,
		     struct wire_thread *wire, uint32_t *process_row, bool has_ended)
{
	if (!run->checkpoints || (!has_ended && !is_worth_a_look(run, last, image, wire)))
		return;
	last->waited_at = wire->waits_at;
	AUTO(thread_counts_release) struct thread_counts counts;
	thread_counts_read(&counts, image, wire_slot_of(wire));
	uint64_t progress = excess(counts.total, last->instructions);
	bool is_idle = !progress && !has_ended;
	size_t most =
		is_idle ? MOST_ROWS : MIN(FEWEST_ROWS + progress / INSTRUCTIONS_PER_ROW, MOST_ROWS);
	last->instructions = counts.total;
	last->taken_ns = clock_now_ns();
	AUTO_ARRAY struct growths blocks = { 0 };
	find_blocks(last, &counts, &blocks);
	uint64_t rest = keep_largest(&blocks, most);

	AUTO_ARRAY struct growths edges = { 0 };
	array_extend(&last->edges, 1);
	for (uint32_t id = 0; id < counts.edges.count; id++) {
		const struct counted_edge *edge = &counts.edges.items[id];
		struct edge_totals more = edge_excess(
			edge->totals, last->edges.items[map_get(&last->edge_ids, edge->key)]);
		if (more.calls || more.inclusive)
			array_push(&edges,
				   (struct growth){ more.calls + more.inclusive, .id = id });
	}
	last->has_backlog = keep_largest(&edges, most) || rest;

	struct checkpoints *all = run->checkpoints;
	if ((blocks.count || edges.count) && open_writer(all)) {
		last->thread_row = last->thread_row ?: add_thread(all->rec, wire, process_row);
		write_blocks(run, last, image, &blocks);
		write_edges(run, last, &counts, &edges);
		if (has_ended && rest)
			write_rest(all, last->thread_row, rest);
		all->has_news = true;
	}
}
