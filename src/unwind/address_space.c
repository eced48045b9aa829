#include "unwind/address_space.h"

// The index of the first mapping that ends above `address`.
static size_t first_above(const struct address_space *space, uint64_t address)
{
	size_t low = 0;
	for (size_t high = space->mappings.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (space->mappings.items[middle].region.end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

void address_space_map(struct address_space *space, uint64_t start, uint64_t end,
		       uint64_t file_offset, struct code_file *file)
{
	if (start >= end)
		return;
	if (!space->program)
		space->program = file;
	array_reserve(&space->mappings, space->mappings.count + 2);
	struct mapping *all = space->mappings.items;
	size_t first = first_above(space, start);
	size_t after = first;
	while (after < space->mappings.count && all[after].region.start < end)
		after++;

	struct mapping pieces[3];
	size_t count = 0;
	if (first < after && all[first].region.start < start) {
		pieces[count] = all[first];
		pieces[count++].region.end = start;
	}
	pieces[count++] = (struct mapping){ { .start = start, .end = end }, file_offset, file };
	if (first < after && all[after - 1].region.end > end) {
		pieces[count] = all[after - 1];
		pieces[count].file_offset += end - pieces[count].region.start;
		pieces[count++].region.start = end;
	}
	memmove(all + first + count, all + after, (space->mappings.count - after) * sizeof(*all));
	memcpy(all + first, pieces, count * sizeof(*all));
	space->mappings.count += count - (after - first);
}

void address_space_copy(struct address_space *to, const struct address_space *from)
{
	to->program = from->program;
	to->mappings.count = 0;
	array_for_each (mapping, &from->mappings)
		array_push(&to->mappings, *mapping);
}

void address_space_clear(struct address_space *space)
{
	free(space->mappings.items);
	*space = (struct address_space){ .files = space->files };
}

static void resolve(struct code_files *files, struct mapping *mapping)
{
	struct code_file *file = mapping->file;
	struct code_region *region = &mapping->region;
	code_file_load(files, file);
	region->module = file->module;
	if (files->rec->modules.items[file->module].kind == MODULE_MEMORY) {
		region->inference = file->inference;
		return;
	}
	uint64_t difference = 0;
	if (file->binary && binary_offset_to_address(file->binary, mapping->file_offset,
						     region->end - region->start, &difference)) {
		region->rules = file->rules;
		region->inference = file->inference;
	}
	region->bias = region->start - mapping->file_offset - difference;
}

const struct code_region *address_space_find(void *context, uint64_t address)
{
	struct address_space *space = context;
	size_t index = first_above(space, address);
	if (index == space->mappings.count || space->mappings.items[index].region.start > address)
		return NULL;
	struct mapping *mapping = &space->mappings.items[index];
	if (!mapping->region.module)
		resolve(space->files, mapping);
	return &mapping->region;
}

bool address_space_has_leak_checker(struct address_space *space)
{
	array_for_each (mapping, &space->mappings)
		if (code_file_has_leak_checker(space->files, mapping->file,
					       mapping->file == space->program))
			return true;
	return false;
}
