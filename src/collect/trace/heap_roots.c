#include "collect/trace/heap_roots.h"

#include "base/text.h"
#include "elf/symtab.h"
#include "process/proc.h"
#include "wire/tracer.h"

void heap_roots_add_exit(struct reachability *search, const struct exit_roots *roots)
{
	for (size_t i = 0; i < COUNT_OF(roots->registers); i++)
		reachability_add_word(search, roots->registers[i]);
	reachability_add_range(search, roots->first_tls_start, roots->first_tls_size);
}

// A stack is live from its pointer to the end of its mapping, where the thread-local data of all
// threads but the first lies too.
bool heap_roots_add_stacks(struct reachability *search, struct keyed_list *pointers,
			   bool has_kernels_stack)
{
	AUTO_FREE char *path = string_format("/proc/%d/maps", search->tid);
	AUTO_BUFFER struct buffer maps = { 0 };
	if (buffer_read_file(&maps, path) != 0)
		return false;
	keyed_sort(pointers);
	const struct keyed *next = pointers->items, *end = next + pointers->count;
	for (char *rest = (char *)buffer_text(&maps), *line;
	     (line = strsep(&rest, "\n")) && *line;) {
		struct mapped_range range = mapped_range_parse(line);
		// If no thread is on the first stack, its owner is on a coroutine's or has ended.
		bool is_first = has_kernels_stack && text_equal(range.path, "[stack]");
		uint64_t start = is_first ? range.start : range.end;
		if (next < end && next->key < range.end)
			start = MAX(range.start, next->key - next->value);
		while (next < end && next->key < range.end)
			next++;
		reachability_add_range(search, start, range.end - start);
	}
	return true;
}

// The addresses in the file that may hold the state of glibc's allocator.
static GElf_Sym find_arena(const struct binary *binary)
{
	const char *name = path_base_name(binary->path);
	if (text_starts_with(name, "libc.") || text_starts_with(name, "libc-"))
		return (GElf_Sym){ .st_size = UINT64_MAX };
	struct section unused;
	if (binary_find_section(binary, ".gnu.version_r", &unused)) // so it is not static
		return (GElf_Sym){ 0 };
	for (struct symbol_walk walk = symbol_walk_init(binary); symbol_walk_next(&walk);)
		if (GELF_ST_TYPE(walk.symbol.st_info) == STT_OBJECT &&
		    text_equal(symbol_walk_name(&walk), "main_arena"))
			return walk.symbol;
	return (GElf_Sym){ 0 };
}

void heap_roots_add_segment(struct reachability *search, const struct binary *binary,
			    const GElf_Phdr *segment, uint64_t bias)
{
	if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
		return;
	GElf_Sym arena = find_arena(binary);
	uint64_t start = segment->p_vaddr, end = start + segment->p_memsz;
	uint64_t arena_start = MIN(MAX(arena.st_value, start), end);
	uint64_t arena_end = MIN(MAX(arena.st_value + arena.st_size, arena_start), end);
	reachability_add_range(search, bias + start, arena_start - start);
	if (arena_start < arena_end)
		reachability_add_libc_data(search, bias + arena_start, arena_end - arena_start);
	reachability_add_range(search, bias + arena_end, end - arena_end);
}

// A static program has the loader's code in it. That makes each thread's table of thread-local
// data, which stays with the thread's stack when the C library keeps that for the next thread.
void heap_roots_add_static_tls(struct reachability *search, const struct recording *rec,
			       const struct code_file *file, const struct process_heap *heap)
{
	struct section unused;
	if (binary_find_section(file->binary, ".gnu.version_r", &unused))
		return;
	for (struct symbol_walk walk = symbol_walk_init(file->binary); symbol_walk_next(&walk);) {
		const char *name = symbol_walk_name(&walk);
		if (!text_starts_with(name, "_dl_allocate_tls") &&
		    !text_starts_with(name, "_dl_resize_dtv") &&
		    !text_starts_with(name, "allocate_dtv"))
			continue;
		array_for_each (block, &heap->blocks) {
			if (!block->is_live)
				continue;
			struct location site =
				rec->locations.items[rec->stacks.items[block->stack].location];
			if (site.module == file->module &&
			    site.address - walk.symbol.st_value < walk.symbol.st_size)
				reachability_add_word(search, block->address);
		}
	}
}

// The loader keeps the pointers to its blocks, such as those for thread-local data, in memory that
// is no root. A pool that the program reports itself may lie in such memory too.
void heap_roots_finish(struct reachability *search, const struct recording *rec,
		       struct process_heap *heap)
{
	AUTO_FREE bool *is_loader = must_zalloc(rec->modules.count, sizeof(bool));
	for (size_t module = 1; module < rec->modules.count; module++)
		is_loader[module] = text_starts_with(recording_module_name(rec, module), "ld-");
	array_for_each (block, &heap->blocks) {
		if (!block->is_live)
			continue;
		uint32_t location = rec->stacks.items[block->stack].location;
		if (block->address & TRACE_CUSTOM_BLOCK)
			reachability_add_range(search, block->address & ~TRACE_CUSTOM_BLOCK,
					       block->size);
		else if (is_loader[rec->locations.items[location].module])
			reachability_add_word(search, block->address);
	}
	array_for_each (mapping, &heap->mappings)
		reachability_add_range(search, mapping->address, mapping->size);
	reachability_spread(search);
	array_for_each (mapping, &heap->mappings)
		mapping->left_as = search->is_refused ? HEAP_LEFT : HEAP_REACHABLE;
}
