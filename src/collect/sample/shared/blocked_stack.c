// /proc gives only the stack pointer and the program counter of such a thread. That is enough until
// a frame is known by its frame pointer, and no callee has saved that register.
#include "collect/sample/shared/blocked_stack.h"

#include <fcntl.h>

#include "elf/unwind_entries.h"
#include "process/proc.h"

enum { MAX_FRAME_SIZE = 256 << 10, MAX_TRIALS = 8, CALL_OPCODE = 0xe8, CALL_SIZE = 5 };

struct search {
	pid_t tid;
	struct address_space *space;
	struct registers registers;
	struct stack_memory memory;
	struct walk *walk;
	struct map *offset_in_function;
};

// The line is "running", or ends with the two.
static bool read_position(pid_t tid, const struct arch *arch, struct registers *out)
{
	AUTO_FREE char *path = string_format("/proc/%d/task/%d/syscall", tid, tid);
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char line[256] = { 0 };
	char *pc = read(fd, line, sizeof(line) - 1) > 0 ? strrchr(line, ' ') : NULL;
	char *sp = pc ? memrchr(line, ' ', pc - line) : NULL;
	if (!sp)
		return false;
	out->value[arch->dwarf_sp] = strtoull(sp, NULL, 16);
	out->value[arch->dwarf_pc] = strtoull(pc, NULL, 16);
	return true;
}

static bool reaches_root(struct search *search, uint64_t frame_pointer)
{
	search->registers.value[arch_host()->dwarf_fp] = frame_pointer;
	walk_stack(arch_host(), &search->registers, &search->memory, address_space_find,
		   search->space, search->walk);
	return search->walk->end == STACK_COMPLETE || search->walk->end == STACK_INFERRED;
}

struct entry_search {
	uint64_t address;
	uint32_t *offset;
};

static void consider_entry(void *context, uint64_t start, uint64_t size)
{
	const struct entry_search *search = context;
	if (search->address - start < size)
		*search->offset = search->address - start + 2;
}

// Where the function that holds this location starts in the process, or 0.
static uint64_t function_start(const struct search *search, struct location location)
{
	array_for_each (mapping, &search->space->mappings) {
		if (mapping->region.module != location.module || !mapping->region.rules)
			continue;
		uint32_t *offset = map_slot(search->offset_in_function,
					    map_pair(location.module, location.address));
		if (!*offset) {
			*offset = 1;
			unwind_entries_visit(mapping->file->binary, consider_entry,
					     &(struct entry_search){ location.address, offset });
		}
		return *offset > 1 ? mapping->region.bias + location.address - (*offset - 2) : 0;
	}
	return 0;
}

// Its frame record lies above its locals, which may hold stale ones. The true one returns to a call
// of this very function; or, failing that, to a call that does not name its target.
static bool find_frame_record(struct search *search, uint64_t from, struct location last,
			      bool is_direct)
{
	uint64_t function = function_start(search, last);
	size_t trials = 0;
	uint64_t word;
	for (uint64_t at = from; function && at < from + MAX_FRAME_SIZE && trials < MAX_TRIALS &&
				 stack_memory_read(&search->memory, at + sizeof(word), &word);
	     at += sizeof(word)) {
		const struct code_region *caller = address_space_find(search->space, word);
		struct {
			uint8_t opcode;
			int32_t distance;
		} __attribute__((packed)) call;
		if (!caller ||
		    process_read(search->tid, word - CALL_SIZE, &call, CALL_SIZE) != CALL_SIZE)
			continue;
		bool names_target = call.opcode == CALL_OPCODE && caller->module == last.module;
		if (is_direct ? !names_target || word + call.distance != function : names_target)
			continue;
		trials++;
		if (reaches_root(search, at))
			return true;
	}
	return false;
}

bool walk_blocked_stack(struct blocked_walker *walker, pid_t tid, struct address_space *space)
{
	struct walk *out = &walker->walk;
	struct search search = {
		tid, space, .memory = { .stopped_tid = tid, .room = &walker->room, .tid = tid },
		out, &walker->offset_in_function
	};
	if (!read_position(tid, arch_host(), &search.registers))
		return false;
	if (reaches_root(&search, 0) || !out->frames.count || arch_host() != &arch_x86_64)
		return out->frames.count;
	uint64_t from = out->last_sp;
	struct location last = out->frames.items[out->frames.count - 1];
	if (find_frame_record(&search, from, last, true) ||
	    find_frame_record(&search, from, last, false))
		out->end = STACK_INFERRED;
	else
		reaches_root(&search, 0);
	return out->frames.count;
}

void blocked_walker_release(struct blocked_walker *walker)
{
	free(walker->walk.frames.items);
	free(walker->room.items);
	map_release(&walker->offset_in_function);
}
