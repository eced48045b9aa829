#include "collect/loops/places.h"

#include "base/clock.h"
#include "base/text.h"
#include "demangle/demangle.h"
#include "symbols/symbolize.h"
#include "wire/loops.h"

static bool is_module_of(const struct recording *rec, uint32_t id, const struct counted_loop *loop)
{
	const struct module *module = &rec->modules.items[id];
	if (loop->build_id && *loop->build_id)
		return text_equal(recording_text(rec, module->build_id), loop->build_id);
	return text_equal(recording_text(rec, module->path), loop->module);
}

static uint32_t add_module(struct recording *rec, const struct counted_loop *loop)
{
	for (uint32_t id = 1; id < rec->modules.count; id++)
		if (is_module_of(rec, id, loop))
			return id;
	struct stat info = { 0 };
	stat(loop->module, &info);
	return array_push(
		&rec->modules,
		(struct module){ MODULE_ELF, recording_intern(rec, loop->module),
				 recording_intern(rec, loop->build_id), 0, info.st_size,
				 info.st_mtim.tv_sec * NS_PER_SECOND + info.st_mtim.tv_nsec });
}

// The plugin knows a loop's source and not its address, so the key stands in for that.
static uint32_t add_source_location(struct recording *rec, const struct counted_loop *loop)
{
	AUTO_BUFFER struct buffer name = { 0 };
	bool is_mangled = demangle(&name, loop->symbol, false);
	text_id file = recording_intern(rec, loop->file);
	uint32_t function =
		array_push(&rec->functions,
			   (struct function){ 0, recording_intern(rec, loop->symbol),
					      recording_intern(rec, is_mangled ? buffer_text(&name)
									       : loop->symbol),
					      file });
	uint32_t frame = array_push(&rec->frames, (struct frame){ function, file, loop->line });
	array_push(&rec->location_frames, frame);
	return array_push(&rec->locations, (struct location){ 0, loop->key });
}

static bool is_same_call(const struct recording *rec, uint32_t a, uint32_t b)
{
	const struct frame *frames = rec->frames.items;
	return frames[a].function == frames[b].function &&
	       frames[a].inlined_into == frames[b].inlined_into;
}

static bool is_standard_library(const struct recording *rec, uint32_t frame)
{
	const char *file = recording_text(rec, rec->frames.items[frame].file);
	return text_starts_with(file, "/rustc/") || strstr(file, "/library/core/src/") ||
	       strstr(file, "/include/c++/");
}

// The branch that closes a loop may be inlined from an iterator, and its work from a helper. The
// loop itself is in the innermost function of the user that holds both.
static uint32_t shared_frame(const struct recording *rec, uint32_t closing, uint32_t work)
{
	for (; rec->frames.items[closing].inlined_into;
	     closing = rec->frames.items[closing].inlined_into)
		for (uint32_t at = work; at; at = rec->frames.items[at].inlined_into)
			if (is_same_call(rec, closing, at) && !is_standard_library(rec, at))
				return closing;
	return closing;
}

// Clang may give the test of a vector loop no line, and so it has that of the work before it. The
// remainder loop does the same work, and knows the line.
static void share_lines(struct recording *rec, const struct counted_loops *counted,
			const uint32_t *locations)
{
	AUTO(map_release) struct map by_work = { 0 };
	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < counted->loops.count; i++) {
			uint32_t *frames = &rec->location_frames.items[locations[i]];
			if (!counted->loops.items[i].module || !rec->frames.items[frames[1]].line)
				continue;
			uint64_t work = map_pair(counted->loops.items[i].parent, frames[1]);
			if (pass == 0 && frames[0] != frames[1])
				*map_slot(&by_work, work) = frames[0];
			else if (pass == 1 && frames[0] == frames[1])
				frames[0] = map_get(&by_work, work) ?: frames[0];
		}
}

uint32_t *add_loop_locations(struct recording *rec, const struct counted_loops *counted)
{
	uint32_t *locations = must_zalloc(counted->loops.count + 1, sizeof(uint32_t));
	array_extend(&rec->location_frames, rec->locations.count);
	for (size_t i = 0; i < counted->loops.count; i++) {
		const struct counted_loop *loop = &counted->loops.items[i];
		if (!loop->module) {
			locations[i] = add_source_location(rec, loop);
			continue;
		}
		uint32_t module = add_module(rec, loop);
		locations[i] =
			array_push(&rec->locations, (struct location){ module, loop->closing });
		array_push(&rec->locations, (struct location){ module, loop->busiest });
	}
	symbolize_locations(rec, NULL);
	share_lines(rec, counted, locations);
	for (size_t i = 0; i < counted->loops.count; i++) {
		uint32_t *frames = &rec->location_frames.items[locations[i]];
		if (counted->loops.items[i].module)
			frames[0] = shared_frame(rec, frames[0], frames[1]);
	}
	return locations;
}

// A range of a loop from the translator, or the start of a block that the plugin marked.
struct place {
	uint64_t start, end;
	uint32_t loop;
};

struct places {
	struct place *items;
	size_t count, capacity;
};

// An empty block has the same address as the next one. Among equal addresses a counted loop sorts
// last, so that a lookup finds it.
static int by_start(const void *left, const void *right)
{
	const struct place *a = left;
	const struct place *b = right;
	return COMPARE(a->start, b->start) ?: COMPARE(a->loop + 1, b->loop + 1);
}

// In position-independent code the loader fills in the addresses of the marks, so apply those
// relocations to the copy.
static void relocate(const struct binary *binary, const struct section *section, char *copy)
{
	for (struct section list = { 0 }; binary_next_section(binary, &list);) {
		size_t count = list.header.sh_size / sizeof(Elf64_Rela);
		bool is_dynamic =
			list.header.sh_type == SHT_RELA && list.header.sh_flags & SHF_ALLOC;
		for (size_t i = 0; is_dynamic && i < count; i++) {
			Elf64_Rela entry;
			memcpy(&entry, list.bytes + i * sizeof(entry), sizeof(entry));
			uint64_t at = entry.r_offset - section->header.sh_addr;
			if (at < section->header.sh_size &&
			    section->header.sh_size - at >= sizeof(entry.r_addend))
				memcpy(copy + at, &entry.r_addend, sizeof(entry.r_addend));
		}
	}
}

static void read_marks(const struct binary *binary, const struct section *section,
		       const struct map *by_key, struct places *out)
{
	AUTO_FREE struct loops_mark *marks = must_alloc(section->header.sh_size + 1);
	memcpy(marks, section->bytes, section->header.sh_size);
	relocate(binary, section, (char *)marks);
	for (size_t i = 0; i < section->header.sh_size / sizeof(*marks); i++) {
		uint32_t loop = marks[i].key ? map_get(by_key, marks[i].key) ?: UNCOUNTED_LOOP : 0;
		array_push(out, (struct place){ marks[i].address, 0, loop });
	}
}

static void list_marks(struct recording *rec, uint32_t module, const struct map *by_key,
		       struct places *out)
{
	AUTO(binary_drop) struct binary *binary = NULL;
	const struct module *row = &rec->modules.items[module];
	if (row->kind != MODULE_ELF || row->image)
		return;
	AUTO(error_drop) struct error *err = module_reopen(rec, row, &binary);
	if (err) {
		recording_add_note(rec, "Loops in %s have no time: %s.",
				   recording_module_name(rec, module), err->message);
		return;
	}
	for (struct section section = { 0 }; binary_next_section(binary, &section);)
		if (text_equal(section.name, LOOPS_MARKS_SECTION))
			read_marks(binary, &section, by_key, out);
}

static void list_places(struct recording *rec, uint32_t module, const struct counted_loops *counted,
			struct places *out)
{
	AUTO(map_release) struct map by_key = { 0 };
	for (uint32_t i = 0; i < counted->loops.count; i++) {
		const struct counted_loop *loop = &counted->loops.items[i];
		if (!loop->module)
			*map_slot(&by_key, loop->key) = i + 1;
		else if (is_module_of(rec, module, loop))
			array_for_each (range, &loop->code)
				array_push(out, (struct place){ range->start, range->end, i + 1 });
	}
	if (by_key.count)
		list_marks(rec, module, &by_key, out);
	array_sort(out, by_start);
}

static uint32_t loop_at(const struct recording *rec, const struct places *places, uint32_t location)
{
	uint64_t address = rec->locations.items[location].address;
	size_t next = count_while(i, places->count, places->items[i].start <= address);
	if (!next)
		return 0;
	const struct place *before = &places->items[next - 1];
	if (before->end)
		return address < before->end ? before->loop : 0;
	const struct frame *frame = &rec->frames.items[outermost_frame(rec, location)];
	const struct function *function = &rec->functions.items[frame->function];
	return before->start - function->address < function->size ? before->loop : 0;
}

uint32_t *find_loops_of_stacks(struct recording *rec, const struct counted_loops *counted)
{
	AUTO_FREE struct places *places = must_zalloc(rec->modules.count, sizeof(*places));
	AUTO_FREE bool *is_listed = must_zalloc(rec->modules.count, sizeof(bool));
	uint32_t *loops = must_zalloc(rec->stacks.count, sizeof(uint32_t));
	for (size_t id = STACK_END_COUNT; id < rec->stacks.count; id++) {
		struct stack_node node = rec->stacks.items[id];
		uint32_t module = rec->locations.items[node.location].module;
		if (!is_listed[module])
			list_places(rec, module, counted, &places[module]);
		is_listed[module] = true;
		loops[id] = loop_at(rec, &places[module], node.location) ?: loops[node.parent];
	}
	for (size_t module = 0; module < rec->modules.count; module++)
		free(places[module].items);
	return loops;
}
