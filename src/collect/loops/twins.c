#include "collect/loops/twins.h"

#include "base/intern.h"
#include "base/text.h"

static uint32_t function_id(struct intern_table *symbols, const char *symbol)
{
	const char *ending = strstr(symbol, ".sear_counted");
	return intern_bytes(symbols, symbol, ending ? (size_t)(ending - symbol) : strlen(symbol));
}

// A loop's own line is among those of its test. Failing that, some other instruction may have it.
static size_t rank_of(const struct counted_loop *machine, uint32_t line)
{
	size_t rank = 0;
	while (rank < machine->lines.count && machine->lines.items[rank] != line)
		rank++;
	return rank < machine->lines.count ? rank : SIZE_MAX;
}

void twins_add_model(const struct counted_loops *of_machine, struct counted_loops *of_plugin)
{
	AUTO(intern_release) struct intern_table symbols = { 0 };
	// Lists of each function's loops, by their indices plus one.
	AUTO_ARRAY ARRAY(uint32_t) first = { 0 };
	AUTO_FREE uint32_t *next = must_zalloc(of_plugin->loops.count + 1, sizeof(*next));
	for (uint32_t i = 0; i < of_plugin->loops.count; i++) {
		uint32_t function = function_id(&symbols, of_plugin->loops.items[i].symbol);
		array_extend(&first, (size_t)function + 1);
		next[i + 1] = first.items[function];
		first.items[function] = i + 1;
	}
	array_for_each (machine, &of_machine->loops) {
		uint32_t function =
			machine->parent ? UINT32_MAX : function_id(&symbols, machine->symbol);
		uint32_t id = function < first.count ? first.items[function] : 0;
		uint32_t found = next[id] ? 0 : id;
		for (size_t best = SIZE_MAX; id; id = next[id]) {
			size_t rank = rank_of(machine, of_plugin->loops.items[id - 1].line);
			found = rank < best ? id : found;
			best = MIN(best, rank);
		}
		if (found)
			counted_loop_add(&of_plugin->loops.items[found - 1], machine,
					 LOOP_L2_BYTES);
	}
}
