#include "import/callgrind_model.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "recording/writer.h"

enum { MAX_FUNCTION_SIZE = 1 << 20 };
// An edge's row goes on with the events of its outermost calls, and then those of the others.
enum { EDGE_FIRST_COST = EDGE_CALLS + 1 };

static size_t edge_width(const struct callgrind_model *model)
{
	return EDGE_FIRST_COST + 2 * model->event_count;
}

static void add_edge(struct callgrind_model *model, const uint64_t row[EDGE_FIRST_COST],
		     const uint64_t *costs, bool is_nested)
{
	size_t at = (intern_bytes(&model->edge_rows, row, EDGE_CALLS * sizeof(*row)) - 1) *
		    edge_width(model);
	array_extend(&model->edges, at + edge_width(model));
	uint64_t *sums = model->edges.items + at;
	for (size_t i = 0; i < EDGE_FIRST_COST; i++)
		sums[i] = i < EDGE_CALLS ? row[i] : sums[i] + row[i];
	for (size_t i = 0; i < model->event_count; i++)
		sums[EDGE_FIRST_COST + is_nested * model->event_count + i] += costs[i];
}

static void write_edge(const struct callgrind_model *model, const uint64_t *sums,
		       struct writer *writer)
{
	const uint64_t *costs = sums + EDGE_FIRST_COST;
	uint64_t row[EDGE_FIRST_METRIC + MAX_EVENTS];
	memcpy(row, sums, EDGE_FIRST_COST * sizeof(*row));
	row[EDGE_INCLUSIVE] = costs[0] + costs[model->event_count];
	row[EDGE_OUTERMOST] = costs[0];
	writer_add_event(writer, STREAM_EDGES, row);
	for (int is_nested = 0; model->calls_have_events && is_nested < 2; is_nested++) {
		row[EDGE_IS_NESTED] = is_nested;
		memcpy(row + EDGE_FIRST_METRIC, costs + is_nested * model->event_count,
		       model->event_count * sizeof(*row));
		writer_add_event(writer, STREAM_EDGE_METRICS, row);
	}
}

// A function that nothing calls is a root, entered by the system, and gets an edge without a call
// site.
static void add_root_edges(struct callgrind_model *model)
{
	array_for_each (sums, &model->sums)
		if (sums->totals[0] && !sums->is_called)
			add_edge(model, (uint64_t[]){ model->thread, 0, sums->location, 0 },
				 sums->totals, false);
	model->sums.count = 0;
}

static void add_to_totals(struct callgrind_model *model, struct activation in,
			  const uint64_t *costs)
{
	for (size_t i = 0; !in.is_nested && i < model->event_count; i++)
		model->sums.items[in.function].totals[i] += costs[i];
}

void callgrind_model_enter_thread(struct callgrind_model *model, uint32_t pid, uint32_t number,
				  text_id name)
{
	struct recording *rec = model->rec;
	uint32_t *process = map_slot(&model->process_of, map_pair(pid, name));
	if (!*process)
		*process = array_push(&rec->processes,
				      (struct process){ .pid = pid ?: 1, .name = name });
	uint32_t *thread = map_slot(&model->thread_of, map_pair(*process, number));
	if (!*thread)
		*thread = array_push(&rec->threads, (struct thread){ number ?: pid ?: 1, *process, name });
	if (*thread != model->thread)
		add_root_edges(model);
	model->thread = *thread;
}

static uint32_t module_at(struct callgrind_model *model, text_id path)
{
	if (!path)
		return 0;
	uint32_t *id = map_slot(&model->module_of, path);
	if (*id)
		return *id;
	struct module module = { MODULE_ELF, path };
	struct stat info;
	if (stat(recording_text(model->rec, path), &info) == 0 &&
	    timespec_to_ns(info.st_mtim) <= model->mtime_ns) {
		module.size = info.st_size;
		module.mtime_ns = timespec_to_ns(info.st_mtim);
	}
	return *id = array_push(&model->rec->modules, module);
}

struct activation callgrind_model_function(struct callgrind_model *model, text_id object,
					   text_id file, text_id name)
{
	struct recording *rec = model->rec;
	const char *text = recording_text(rec, name);
	const char *mark = strrchr(text, '\'');
	bool is_nested = mark && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")];
	if (is_nested)
		name = intern_bytes(&rec->strings, text, mark - text);
	uint32_t key[] = { module_at(model, object), file,
			   name ?: recording_intern(rec, "[unknown]") };
	uint32_t id = intern_bytes(&model->functions, key, sizeof(key));
	if (id == rec->functions.count)
		array_push(&rec->functions, (struct function){ key[0], key[2], .file = file });
	return (struct activation){ id, is_nested };
}

// The file tells only which instructions ran, so a function is taken to span those.
static void extend_function(struct function *function, uint64_t address)
{
	uint64_t start = function->size ? MIN(function->address, address) : address;
	uint64_t end = MAX(function->address + function->size, address + 1);
	if (address && end - start <= MAX_FUNCTION_SIZE) {
		function->address = start;
		function->size = end - start;
	}
}

static uint32_t location_at(struct callgrind_model *model, struct callgrind_place place)
{
	struct recording *rec = model->rec;
	struct function *function = &rec->functions.items[place.in.function];
	struct frame frame = { place.in.function, place.file, (uint32_t)place.position.line };
	uint64_t key[] = { intern_bytes(&model->frames, &frame, sizeof(frame)),
			   place.position.address };
	if (key[0] == rec->frames.count)
		array_push(&rec->frames, frame);
	uint32_t id = intern_bytes(&model->locations, key, sizeof(key));
	if (id == rec->locations.count) {
		array_push(&rec->locations,
			   (struct location){ function->module, place.position.address });
		array_push(&rec->location_frames, key[0]);
		array_push(&rec->stacks, (struct stack_node){ STACK_CUT_NO_CALLERS, id });
		extend_function(function, place.position.address);
		if (!function->line && place.file == function->file)
			function->line = frame.line;
	}
	array_extend(&model->sums, (size_t)place.in.function + 1);
	if (!model->sums.items[place.in.function].location)
		model->sums.items[place.in.function].location = id;
	return id;
}

void callgrind_model_add_cost(struct callgrind_model *model, struct callgrind_place place,
			      const uint64_t *costs)
{
	uint32_t stack = location_at(model, place) + STACK_END_COUNT - 1;
	size_t columns = INSN_FIRST_METRIC + model->event_count;
	uint32_t *number = map_slot(&model->instruction_rows, map_pair(model->thread, stack));
	*number = *number ?: model->instruction_rows.count;
	array_extend(&model->instructions, *number * columns);
	uint64_t *row = model->instructions.items + (*number - 1) * columns;
	row[INSN_THREAD] = model->thread;
	row[INSN_STACK] = stack;
	for (size_t i = 0; i < model->event_count; i++)
		row[INSN_FIRST_METRIC + i] += costs[i];
	add_to_totals(model, place.in, costs);
}

void callgrind_model_add_calls(struct callgrind_model *model, struct callgrind_place site,
			       struct callgrind_place callee, uint64_t calls, const uint64_t *costs)
{
	// Some writers do not mark nested activations.
	bool is_unmarked = callee.in.function == site.in.function && !callee.in.is_nested;
	bool is_outermost = !callee.in.is_nested && !is_unmarked;
	uint32_t from = location_at(model, site);
	add_edge(model, (uint64_t[]){ model->thread, from, location_at(model, callee), calls },
		 costs, !is_outermost);
	for (size_t i = 1; i < model->event_count; i++)
		model->calls_have_events |= costs[i] > 0;
	model->sums.items[callee.in.function].is_called |= is_outermost;
	if (!is_unmarked)
		add_to_totals(model, site.in, costs);
}

struct error *callgrind_model_write(struct callgrind_model *model, struct output *out)
{
	add_root_edges(model);
	import_name_functions(model->rec);
	AUTO(writer_drop) struct writer *writer = writer_new(model->rec, out);
	for (size_t at = 0; at < model->instructions.count;
	     at += INSN_FIRST_METRIC + model->event_count)
		writer_add_event(writer, STREAM_INSTRUCTIONS, model->instructions.items + at);
	for (size_t at = 0; at < model->edges.count; at += edge_width(model))
		write_edge(model, model->edges.items + at, writer);
	return writer_finish(writer);
}

void callgrind_model_release(struct callgrind_model *model)
{
	map_release(&model->module_of);
	map_release(&model->process_of);
	map_release(&model->thread_of);
	map_release(&model->instruction_rows);
	intern_release(&model->edge_rows);
	intern_release(&model->functions);
	intern_release(&model->frames);
	intern_release(&model->locations);
	free(model->sums.items);
	free(model->instructions.items);
	free(model->edges.items);
}
