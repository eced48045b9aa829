#include "view/report/listing_code.h"

#include "analysis/profile/metrics.h"
#include "base/text.h"
#include "symbols/disassembly.h"
#include "symbols/symbolize.h"

// Code that is inlined in more functions than this is disassembled only in the costliest.
enum { MAX_DISASSEMBLED_HOLDERS = 64, MAX_CODE_SIZE = 4 << 20 };

// A recorded instruction of the wanted function. For a caller, it is an address inside the call.
struct spot {
	uint32_t holder, location;
	uint32_t frame; // the outermost wanted one
	uint64_t address, cost;
	uint64_t holder_cost;
};

struct decoded {
	uint64_t address;
	char *text;
};

struct decoded_code {
	struct decoded *items;
	size_t count, capacity;
};

struct builder {
	struct listing *listing;
	const struct recording *rec;
	struct map *line_index;
	const struct labels *labels;
	const bool *wanted;
	ARRAY(struct spot) spots;
	struct map first_edge; // by site; plus one
	uint32_t *next_edge;
	uint32_t module;
	struct binary *binary; // of that module, if it can be had
};

uint32_t listing_line_at(struct listing *listing, struct map *index_of, const char *file,
			 uint32_t number)
{
	struct listing_line line = { intern_text(&listing->names, file), number };
	uint32_t *index = map_slot(index_of, map_pair(line.file, number));
	if (!*index)
		*index = array_push(&listing->lines, line) + 1;
	return *index - 1;
}

static int by_holder_then_address(const void *left, const void *right)
{
	const struct spot *a = left;
	const struct spot *b = right;
	return COMPARE(b->holder_cost, a->holder_cost) ?: COMPARE(a->holder, b->holder)
		?: COMPARE(a->address, b->address) ?: COMPARE(a->location, b->location);
}

static void find_spots(struct builder *b)
{
	const struct recording *rec = b->rec;
	const struct profile *profile = b->listing->profile;
	AUTO_FREE uint64_t *costs = profile_location_costs(profile);
	AUTO_FREE uint64_t *holder_costs = must_zalloc(rec->functions.count, sizeof(uint64_t));
	bool has_lines = !profile->lacks_lines && !profile->kind->cost_is_ns;
	for (uint32_t id = 1; id < rec->locations.count; id++) {
		struct spot spot = { 0, id, 0, rec->locations.items[id].address,
				     has_lines ? costs[id] : 0 };
		for (uint32_t frame = rec->location_frames.items[id]; frame;
		     frame = rec->frames.items[frame].inlined_into) {
			spot.frame = b->wanted[b->labels->of_frame[frame]] ? frame : spot.frame;
			spot.holder = rec->frames.items[frame].function;
		}
		uint32_t module = rec->locations.items[id].module;
		if (!spot.frame || recording_module_is(rec, module, DECLARATIONS_MODULE) ||
		    recording_module_is(rec, module, LEAN_INTERPRETED_MODULE))
			continue;
		array_push(&b->spots, spot);
		holder_costs[spot.holder] += spot.cost;
	}
	array_for_each (spot, &b->spots)
		spot->holder_cost = holder_costs[spot->holder];
	array_sort(&b->spots, by_holder_then_address);
	b->next_edge = must_zalloc(profile->edges.count, sizeof(uint32_t));
	for (size_t i = 0; i < profile->edges.count; i++) {
		uint32_t *first = map_slot(&b->first_edge, profile->edges.items[i].site);
		b->next_edge[i] = *first;
		*first = i + 1;
	}
}

// Owns the error.
static void note_failure(struct builder *b, struct error *err)
{
	char *note = string_format("No assembly for %s: %s.",
				   recording_module_name(b->rec, b->module), err->message);
	error_free(err);
	string_list_add_once(&b->listing->notes, note);
}

static void keep_decoded(void *context, uint64_t address, const char *text)
{
	array_push((struct decoded_code *)context, (struct decoded){ address, string_copy(text) });
}

static void decode(struct builder *b, const struct function *holder, struct decoded_code *out)
{
	const struct module *module = &b->rec->modules.items[holder->module];
	struct error *err = NULL;
	if (b->module != holder->module) {
		binary_free(take(&b->binary));
		b->module = holder->module;
		err = module->kind == MODULE_ELF
			      ? module_reopen(b->rec, module, &b->binary)
			      : error_new("its code is in no file that sear could read");
	}
	if (b->binary && holder->size)
		err = disassemble(b->binary, holder->address,
				  MIN(holder->size, (uint64_t)MAX_CODE_SIZE), keep_decoded, out);
	if (err)
		note_failure(b, err);
}

// Symbolizes the decoded instructions in a scratch recording, since those that never ran have no
// location in the real one.
static struct recording *name_code(const struct builder *b, const struct decoded_code *code)
{
	struct recording *names = recording_new();
	struct module module = b->rec->modules.items[b->module];
	text_id *texts[] = { &module.path, &module.build_id, &module.image };
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		struct interned text = intern_get(&b->rec->strings, *texts[i]);
		*texts[i] = intern_bytes(&names->strings, text.bytes, text.size);
	}
	uint32_t id = array_push(&names->modules, module);
	array_for_each (instruction, code)
		array_push(&names->locations, (struct location){ id, instruction->address });
	symbolize_locations(names, NULL);
	return names;
}

static void remark_on_calls(const struct builder *b, uint32_t site, struct buffer *out)
{
	const struct profile *profile = b->listing->profile;
	uint64_t calls = 0;
	uint32_t callee = 0;
	bool has_several = false;
	for (uint32_t at = map_get(&b->first_edge, site); at; at = b->next_edge[at - 1]) {
		const struct edge *edge = &profile->edges.items[at - 1];
		uint32_t label = b->labels->of_frame[outermost_frame(b->rec, edge->callee)];
		has_several |= callee && callee != label;
		callee = label;
		calls += edge->calls;
	}
	if (!callee)
		return;
	out->count = 0;
	text_add_count(out, calls);
	buffer_format(out, "× %s",
		      has_several ? "several functions" : b->labels->list.items[callee].name);
}

// Takes `text`. The instruction holds the spots from `first` to `end`, and `frame` is its line.
static void add_instruction(struct builder *b, const struct recording *rec, uint32_t innermost,
			    uint32_t frame, struct decoded decoded, const struct spot *first,
			    const struct spot *end)
{
	const struct frame *line = &rec->frames.items[frame];
	struct listing_instruction instruction = {
		b->module,
		decoded.address,
		decoded.text,
		.has_address = decoded.address || decoded.text,
		.line = listing_line_at(b->listing, b->line_index, recording_text(rec, line->file),
					line->line),
	};
	AUTO_BUFFER struct buffer remark = { 0 };
	if (rec->frames.items[innermost].function != line->function)
		buffer_add_text(
			&remark,
			recording_text(
				rec,
				rec->functions.items[rec->frames.items[innermost].function].name));
	for (const struct spot *spot = first; spot < end; spot++) {
		instruction.cost += spot->cost;
		listing_add_metrics(b->listing, spot->location, &instruction.metrics);
		remark_on_calls(b, spot->location, &remark);
	}
	instruction.remark = remark.count ? buffer_take_text(&remark) : NULL;
	array_push(&b->listing->instructions, instruction);
}

static void add_spots(struct builder *b, struct decoded decoded, const struct spot *first,
		      const struct spot *end)
{
	add_instruction(b, b->rec, b->rec->location_frames.items[first->location], first->frame,
			decoded, first, end);
}

static void add_holder(struct builder *b, const struct spot *spot, const struct spot *end,
		       bool with_assembly)
{
	const struct function *holder = &b->rec->functions.items[spot->holder];
	AUTO_ARRAY struct decoded_code code = { 0 };
	if (with_assembly && holder->module)
		decode(b, holder, &code);
	bool is_whole = !b->rec->frames.items[spot->frame].inlined_into;
	AUTO(recording_drop)
	struct recording *names = is_whole && code.count ? name_code(b, &code) : NULL;
	for (size_t i = 0; i < code.count; i++) {
		uint64_t limit =
			i + 1 < code.count
				? code.items[i + 1].address
				: holder->address + MIN(holder->size, (uint64_t)MAX_CODE_SIZE);
		for (; spot < end && spot->address < code.items[i].address; spot++)
			add_spots(b, (struct decoded){ spot->address }, spot, spot + 1);
		const struct spot *first = spot;
		while (spot < end && spot->address < limit)
			spot++;
		if (first < spot)
			add_spots(b, code.items[i], first, spot);
		else if (names)
			add_instruction(b, names, names->location_frames.items[i + 1],
					outermost_frame(names, i + 1), code.items[i], NULL, NULL);
		else
			free(code.items[i].text);
	}
	for (; spot < end; spot++)
		if (spot->cost || map_get(&b->first_edge, spot->location))
			add_spots(b, (struct decoded){ spot->address }, spot, spot + 1);
}

void listing_add_code(struct listing *listing, struct map *line_index, const struct labels *labels,
		      const bool *wanted)
{
	struct builder b = { listing, listing->profile->rec, line_index, labels, wanted };
	find_spots(&b);
	size_t holders = 0;
	for (size_t start = 0, end = 0; start < b.spots.count; start = end) {
		while (end < b.spots.count &&
		       b.spots.items[end].holder == b.spots.items[start].holder)
			end++;
		add_holder(&b, b.spots.items + start, b.spots.items + end,
			   ++holders <= MAX_DISASSEMBLED_HOLDERS);
	}
	if (holders > 1)
		array_push(&listing->notes,
			   string_format("This code has copies in %zu functions%s.", holders,
					 holders > MAX_DISASSEMBLED_HOLDERS
						 ? "; only the costliest are disassembled"
						 : ""));
	binary_free(b.binary);
	map_release(&b.first_edge);
	free(b.next_edge);
	free(b.spots.items);
}
