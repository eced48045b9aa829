#include "symbols/resymbolize.h"

#include "base/clock.h"
#include "symbols/symbolize.h"

// The three tables that symbolization fills.
struct names {
	struct function *functions;
	struct frame *frames;
	uint32_t *location_frames;
	uint32_t *function_ids, *frame_ids; // in the recording, for the rows copied so far
};

void module_adopt_binary(struct recording *rec, uint32_t id, const struct binary *binary)
{
	struct module *module = &rec->modules.items[id];
	if (module->kind == MODULE_UNREADABLE) {
		array_for_each (location, &rec->locations) {
			uint64_t difference;
			if (location->module == id &&
			    binary_offset_to_address(binary, location->address, 1, &difference))
				location->address += difference;
		}
	}
	module->kind = MODULE_ELF;
	module->build_id = recording_intern(rec, binary->build_id);
	module->size = binary->size;
	module->mtime_ns = timespec_to_ns(binary->opened_as.st_mtim);
}

// Moves the three tables out of the recording, which keeps only row 0 of each.
static struct names take_names(struct recording *rec)
{
	array_extend(&rec->location_frames, rec->locations.count);
	struct names names = { rec->functions.items, rec->frames.items, rec->location_frames.items,
			       must_zalloc(rec->functions.count, sizeof(uint32_t)),
			       must_zalloc(rec->frames.count, sizeof(uint32_t)) };
	memset(&rec->functions, 0, sizeof(rec->functions));
	memset(&rec->frames, 0, sizeof(rec->frames));
	memset(&rec->location_frames, 0, sizeof(rec->location_frames));
	array_extend(&rec->functions, 1);
	array_extend(&rec->frames, 1);
	array_extend(&rec->location_frames, 1);
	return names;
}

static void names_release(struct names *names)
{
	free(names->functions);
	free(names->frames);
	free(names->location_frames);
	free(names->function_ids);
	free(names->frame_ids);
}

static int knowledge_of(const struct names *names, uint32_t location)
{
	const struct frame *frame = &names->frames[names->location_frames[location]];
	return (names->functions[frame->function].symbol != 0) + (frame->line != 0);
}

static uint32_t copy_frame(struct recording *rec, struct names *from, uint32_t innermost)
{
	AUTO_ARRAY ARRAY(uint32_t) chain = { 0 };
	for (uint32_t id = innermost; id && !from->frame_ids[id];
	     id = from->frames[id].inlined_into)
		array_push(&chain, id);
	while (chain.count) {
		uint32_t id = chain.items[--chain.count];
		struct frame frame = from->frames[id];
		uint32_t *function = &from->function_ids[frame.function];
		if (frame.function && !*function)
			*function = array_push(&rec->functions, from->functions[frame.function]);
		frame.function = *function;
		frame.inlined_into = from->frame_ids[frame.inlined_into];
		from->frame_ids[id] = array_push(&rec->frames, frame);
	}
	return from->frame_ids[innermost];
}

size_t resymbolize_modules(struct recording *rec, struct binary **binaries)
{
	// For each module, the symbols and lines that it would gain; negative if it is to keep its
	// old names.
	AUTO_FREE int64_t *gains = must_zalloc(rec->modules.count, sizeof(*gains));
	for (size_t id = 0; id < rec->modules.count; id++)
		gains[id] = binaries[id] ? 0 : INT32_MIN;
	AUTO(names_release) struct names old = take_names(rec);
	symbolize_locations(rec, binaries);
	AUTO(names_release) struct names new = take_names(rec);
	for (uint32_t id = 1; id < rec->locations.count; id++)
		gains[rec->locations.items[id].module] +=
			knowledge_of(&new, id) - knowledge_of(&old, id);
	for (uint32_t id = 1; id < rec->locations.count; id++) {
		struct names *names = gains[rec->locations.items[id].module] < 0 ? &old : &new;
		array_push(&rec->location_frames,
			   copy_frame(rec, names, names->location_frames[id]));
	}
	size_t improved = 0;
	for (size_t id = 0; id < rec->modules.count; id++) {
		improved += gains[id] > 0;
		binary_free(take(&binaries[id]));
	}
	return improved;
}
