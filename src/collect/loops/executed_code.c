#include "collect/loops/executed_code.h"

#include "collect/loops/jump_tables.h"
#include "symbols/symbolize.h"

// Code that cannot be read gets a note only if it ran at least this share of all instructions.
#define NOTABLE_SHARE 0.001

static int by_place(const void *left, const void *right)
{
	const struct executed *a = left, *b = right;
	return a->module != b->module ? COMPARE(a->module, b->module)
				      : COMPARE(a->address, b->address);
}

uint32_t executed_code_find(const struct executed_code *code, uint32_t near, uint64_t address)
{
	const struct executed *items = code->instructions.items;
	struct executed key = { address, .module = items[near].module };
	if (near + 1 < code->instructions.count && by_place(&key, &items[near + 1]) == 0)
		return near + 1;
	const struct executed *found =
		bsearch(&key, items + 1, code->instructions.count - 1, sizeof(key), by_place);
	return found ? found - items : 0;
}

// The model has seen only some of its runs.
static uint64_t scaled(const struct executed *at, enum traffic_column column)
{
	uint64_t seen = at->traffic[TRAFFIC_RUNS];
	return seen ? (unsigned __int128)at->traffic[column] * at->runs / seen : 0;
}

void executed_add(const struct executed *at, uint64_t counts[LOOP_SUM_KINDS])
{
	uint64_t before = counts[LOOP_BYTES_LOADED] + counts[LOOP_BYTES_STORED];
	instruction_work_add(&at->work, at->runs, at->lanes, at->iterations, counts);
	if (!at->traffic[TRAFFIC_RUNS])
		counts[LOOP_UNMODELLED_BYTES] +=
			counts[LOOP_BYTES_LOADED] + counts[LOOP_BYTES_STORED] - before;
	counts[LOOP_L2_BYTES] += scaled(at, TRAFFIC_MIDDLE);
	counts[LOOP_L3_BYTES] += scaled(at, TRAFFIC_LAST);
	counts[LOOP_MEMORY_BYTES] += scaled(at, TRAFFIC_MEMORY);
	counts[LOOP_STRIDED_BYTES] += scaled(at, TRAFFIC_STRIDED);
}

// See collect/count/idle_lanes.h.
static void add_iterations(struct executed *executed, uint64_t value)
{
	uint8_t widths = value >> LANE_WIDTHS_SHIFT;
	executed->lane_widths |= widths;
	*(widths ? &executed->lanes : &executed->iterations) +=
		value % (UINT64_C(1) << LANE_WIDTHS_SHIFT);
}

static void add_instructions(void *context, const struct event_batch *batch)
{
	struct executed_code *code = context;
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t id = code->rec->stacks.items[batch->columns[INSN_STACK][i]].location;
		const struct location *location = &code->rec->locations.items[id];
		if (!code->by_location[id])
			code->by_location[id] = array_push(
				&code->instructions,
				(struct executed){ location->address, .module = location->module,
						   .location = id });
		struct executed *executed = &code->instructions.items[code->by_location[id]];
		executed->runs += batch->columns[INSN_FIRST_METRIC][i];
		add_iterations(executed, batch->columns[INSN_FIRST_METRIC + 1][i]);
		for (int kind = 0; code->has_traffic && kind < TRAFFIC_COLUMN_COUNT; kind++) {
			uint64_t value = batch->columns[FIRST_MODELLED_COLUMN + kind][i];
			uint64_t *sum = &executed->traffic[kind];
			*sum = kind == TRAFFIC_STRIDE ? MAX(*sum, value) : *sum + value;
		}
	}
}

static void add_calls(void *context, const struct event_batch *batch)
{
	struct executed_code *code = context;
	for (size_t i = 0; i < batch->count; i++) {
		struct executed_call call = { code->by_location[batch->columns[EDGE_SITE][i]],
					      code->by_location[batch->columns[EDGE_CALLEE][i]],
					      batch->columns[EDGE_CALLS][i],
					      batch->columns[EDGE_INCLUSIVE][i] };
		if (call.calls)
			array_push(&code->calls, call);
	}
}

static struct error *open_module(const struct recording *rec, uint32_t module, struct binary **out)
{
	if (rec->modules.items[module].kind == MODULE_MEMORY)
		return error_new("its code has no file");
	if (rec->modules.items[module].kind != MODULE_ELF)
		return error_new("its file cannot be read");
	return module_reopen(rec, &rec->modules.items[module], out);
}

// Moves the instructions of a module that can be read into `code`, and decodes them.
static void decode_module(struct executed_code *code, const struct executed *first,
			  const struct executed *end, uint64_t total_runs,
			  struct string_list *notes)
{
	AUTO(binary_drop) struct binary *binary = NULL;
	AUTO(error_drop) struct error *err = open_module(code->rec, first->module, &binary);
	uint32_t first_id = code->instructions.count;
	double share = 0;
	for (const struct executed *at = first; at < end; at++) {
		share += (double)at->runs / (double)total_runs;
		uint32_t id = code->by_location[at->location] =
			err ? 0 : array_push(&code->instructions, *at);
		if (!id)
			continue;
		struct executed *kept = &code->instructions.items[id];
		struct cursor bytes = binary_code_at(binary, at->address);
		kept->work = code->isa->describe(bytes, at->address, NULL);
		instruction_work_set_widths(&kept->work, kept->lane_widths);
		if (cursor_left(&bytes) >= kept->work.size)
			memcpy(kept->bytes, bytes.at, kept->work.size);
	}
	if (!err)
		jump_tables_read(code, first_id, binary);
	else if (share >= NOTABLE_SHARE)
		array_push(
			notes,
			string_format(
				"The loops of %s, with %.1f%% of the instructions, are left out: %s.",
				recording_module_name(code->rec, first->module), 100 * share,
				err->message));
}

static void decode_instructions(struct executed_code *code, struct string_list *notes)
{
	uint64_t total_runs = 0;
	array_for_each (at, &code->instructions)
		total_runs += at->runs;
	AUTO_FREE struct executed *all = code->instructions.items;
	size_t count = code->instructions.count;
	qsort(all + 1, count - 1, sizeof(*all), by_place);
	memset(&code->instructions, 0, sizeof(code->instructions));
	array_extend(&code->instructions, 1);
	for (size_t first = 1, end = 1; first < count; first = end) {
		while (end < count && all[end].module == all[first].module)
			end++;
		decode_module(code, all + first, all + end, total_runs, notes);
	}
}

static bool is_cold_part(const struct recording *rec, uint32_t function)
{
	return strstr(recording_text(rec, rec->functions.items[function].symbol), ".cold");
}

// Code that neither a symbol nor unwind data covers belongs to the function before it, unless it
// was called.
static void find_functions(struct executed_code *code)
{
	const struct recording *rec = code->rec;
	array_for_each (call, &code->calls)
		code->instructions.items[call->callee].calls += call->calls;
	for (uint32_t id = 1; id < code->instructions.count; id++) {
		struct executed *at = &code->instructions.items[id];
		at->function = outermost_function(rec, at->location);
		if (!rec->functions.items[at->function].size && !at->calls &&
		    at[-1].module == at->module)
			at->function = at[-1].function;
	}
}

// A compiler moves rare paths into a part with a symbol of its own, which only jumps lead to.
static void join_cold_parts(struct executed_code *code)
{
	struct executed *items = code->instructions.items;
	AUTO_FREE uint32_t *whole = must_zalloc(code->rec->functions.count, sizeof(*whole));
	array_for_each (at, &code->instructions)
		if (at->calls && !is_cold_part(code->rec, at->function))
			whole[at->function] = at->function;
	for (uint32_t id = 1; id < code->instructions.count; id++) {
		if (items[id].work.flow != FLOW_BRANCH && items[id].work.flow != FLOW_JUMP)
			continue;
		uint32_t to = executed_code_find(code, id, items[id].work.target);
		if (to && !whole[items[to].function])
			whole[items[to].function] = whole[items[id].function];
	}
	array_for_each (at, &code->instructions)
		at->function = whole[at->function] ?: at->function;
}

// A jump inside a function is no call, even if it leads to the start of one of its parts.
static void forget_inner_jumps(struct executed_code *code)
{
	size_t kept = 0;
	array_for_each (call, &code->calls) {
		const struct executed *site = &code->instructions.items[call->site];
		struct executed *callee = &code->instructions.items[call->callee];
		if (call->site && site->work.flow != FLOW_CALL &&
		    site->function == callee->function)
			callee->calls -= call->calls;
		else
			code->calls.items[kept++] = *call;
	}
	code->calls.count = kept;
}

struct error *executed_code_load(const struct recording_file *file, struct executed_code *code,
				 struct string_list *notes)
{
	code->rec = file->rec;
	code->isa = isa_of_host();
	code->has_traffic = recording_fact(file->rec, FACT_SIMULATION_NS);
	code->by_location = must_zalloc(file->rec->locations.count, sizeof(*code->by_location));
	array_extend(&code->instructions, 1);
	struct error *err = recording_file_scan(file, STREAM_INSTRUCTIONS, add_instructions, code);
	if (err)
		return err;
	decode_instructions(code, notes);
	err = recording_file_scan(file, STREAM_EDGES, add_calls, code);
	if (err)
		return err;
	find_functions(code);
	join_cold_parts(code);
	forget_inner_jumps(code);
	return NULL;
}

void executed_code_release(struct executed_code *code)
{
	free(code->instructions.items);
	free(code->by_location);
	free(code->calls.items);
	free(code->table_links.items);
}
