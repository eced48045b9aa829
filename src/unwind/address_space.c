#include "unwind/address_space.h"

#include "process/proc.h"

enum { MAX_EARLIER = 32, COMPARED_SIZE = 16 << 10 };

// The index of the first mapping that ends above `address`.
static size_t first_above(const struct address_space *space, uint64_t address)
{
	return count_while(i, space->mappings.count,
			   space->mappings.items[i].region.end <= address);
}

// Huge pages and memfds count as deleted files.
static bool may_be_copy(const struct address_space *space, const struct code_file *file)
{
	return space->pid && !file->identity.st_nlink;
}

void address_space_remember(struct address_space *space, struct mapping mapping)
{
	uint64_t bias = mapping.region.start - mapping.file_offset;
	array_for_each (known, &space->earlier)
		if (known->file == mapping.file &&
		    known->region.start - known->file_offset == bias &&
		    known->region.end >= mapping.region.end)
			return;
	if (space->earlier.count == MAX_EARLIER)
		memmove(space->earlier.items, space->earlier.items + 1,
			--space->earlier.count * sizeof(mapping));
	array_push(&space->earlier, mapping);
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
	for (size_t i = first; i < after && may_be_copy(space, file); i++)
		if (all[i].file != file && all[i].file->identity.st_size)
			address_space_remember(space, all[i]);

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
	array_for_each (mapping, &from->earlier)
		address_space_remember(to, *mapping);
}

void address_space_clear(struct address_space *space)
{
	free(space->mappings.items);
	free(space->earlier.items);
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

static bool process_has_code(pid_t pid, uint64_t address, struct cursor code)
{
	uint8_t found[COMPARED_SIZE];
	size_t size = MIN(cursor_left(&code), sizeof(found));
	return size && process_read(pid, address, found, size) == size &&
	       !memcmp(found, code.at, size);
}

// Maps the earlier file again over those parts of `copy` that hold its code.
static void restore_file(struct address_space *space, struct mapping earlier,
			 struct code_region copy)
{
	// A first page stands for the whole file, whose size is not known before it is read.
	if (earlier.region.start >= copy.end ||
	    (earlier.file_offset && earlier.region.end <= copy.start))
		return;
	resolve(space->files, &earlier);
	const struct binary *binary = earlier.file->binary;
	if (!binary)
		return;
	array_for_each (segment, &binary->segments) {
		uint64_t first = earlier.region.bias + segment->p_vaddr;
		uint64_t start = MAX(first, copy.start);
		uint64_t end = MIN(first + segment->p_filesz, copy.end);
		if (segment->p_type != PT_LOAD || start >= end)
			continue;
		struct cursor code = binary_code_at(binary, start - earlier.region.bias);
		if (process_has_code(space->pid, start,
				     cursor_over(code.at, MIN(cursor_left(&code), end - start))))
			address_space_map(space, start, end, segment->p_offset + start - first,
					  earlier.file);
	}
}

static struct mapping *mapping_at(const struct address_space *space, uint64_t address)
{
	size_t index = first_above(space, address);
	if (index == space->mappings.count || space->mappings.items[index].region.start > address)
		return NULL;
	return &space->mappings.items[index];
}

const struct code_region *address_space_find(void *context, uint64_t address)
{
	struct address_space *space = context;
	struct mapping *mapping = mapping_at(space, address);
	if (mapping && !mapping->region.module && may_be_copy(space, mapping->file)) {
		struct code_region copy = mapping->region;
		for (size_t i = 0; i < space->earlier.count; i++)
			restore_file(space, space->earlier.items[i], copy);
		mapping = mapping_at(space, address);
	}
	if (!mapping)
		return NULL;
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
