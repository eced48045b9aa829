#include "import/perf_stacks.h"

// The chain of user addresses comes in a record of its own, which we do not read.
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

// False if no code is mapped there.
static bool add_user_frame(struct walk *walk, struct address_space *space, uint64_t address)
{
	const struct code_region *region = address_space_find(space, address);
	if (region)
		array_push(&walk->frames,
			   (struct location){ region->module, address - region->bias });
	else if (!walk->frames.count)
		array_push(&walk->frames, (struct location){ 0, address });
	return region;
}

static void add_kernel_frame(struct perf_stacks *stacks, uint64_t address)
{
	array_push(&stacks->kernel_frames,
		   (struct location){ perf_code_kernel_module(stacks->code, address), address });
}

// The kernel followed frame pointers. Nothing tells whether it met all callers, or the root.
static enum stack_end read_chain(struct perf_stacks *stacks, const struct perf_event_attr *attr,
				 struct cursor chain, struct address_space *space)
{
	uint64_t context = PERF_CONTEXT_USER;
	size_t depth = 0;
	for (bool is_caller = false; cursor_left(&chain);) {
		uint64_t address = cursor_u64(&chain);
		if (address == CONTEXT_USER_DEFERRED)
			return STACK_CUT_NO_UNWIND_DATA;
		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			context = address;
			is_caller = false;
			continue;
		}
		if (context == (uint64_t)PERF_CONTEXT_KERNEL)
			add_kernel_frame(stacks, address - is_caller);
		else if (context == (uint64_t)PERF_CONTEXT_USER &&
			 !add_user_frame(&stacks->walk, space, address - is_caller))
			return STACK_CUT_NO_UNWIND_DATA;
		is_caller = true;
		depth++;
	}
	if (depth >= (size_t)(attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH))
		return STACK_CUT_TOO_DEEP;
	if (attr->exclude_callchain_user)
		return STACK_CUT_NO_UNWIND_DATA;
	return stacks->walk.frames.count ? STACK_INFERRED : STACK_COMPLETE;
}

static bool read_registers(const struct arch *arch, uint64_t mask, struct cursor words,
			   struct registers *out)
{
	uint64_t needed = arch_perf_register_mask(arch);
	if ((mask & needed) != needed)
		return false;
	uint64_t packed[ARCH_MAX_REGISTERS];
	size_t count = 0;
	for (; mask; mask &= mask - 1) {
		uint64_t word = cursor_u64(&words);
		if (needed & mask & -mask)
			packed[count++] = word;
	}
	arch_registers_from_perf(arch, packed, out);
	return true;
}

static enum stack_end unwind_copy(struct perf_stacks *stacks, const struct perf_event_attr *attr,
				  const struct perf_sample *sample, struct address_space *space)
{
	const struct arch *arch = stacks->arch;
	struct registers registers = { 0 };
	if (sample->register_abi == PERF_SAMPLE_REGS_ABI_NONE)
		return STACK_COMPLETE; // a thread of the kernel's own
	if (!arch || sample->register_abi != PERF_SAMPLE_REGS_ABI_64 ||
	    !read_registers(arch, attr->sample_regs_user, sample->registers, &registers)) {
		recording_add_note(
			stacks->builder.rec,
			"sear unwinds copies of stacks only for 64-bit x86, Arm and RISC-V "
			"code. Record other code with perf's --call-graph fp.");
		return STACK_CUT_NO_UNWIND_DATA;
	}
	uint64_t sp = registers.value[arch->dwarf_sp];
	struct stack_memory memory = { .address = sp,
				       .bytes = (const char *)sample->stack.at,
				       .size = cursor_left(&sample->stack) };
	walk_stack(arch, &registers, &memory, address_space_find, space, &stacks->walk);
	return stacks->walk.end;
}

uint32_t perf_stacks_add(struct perf_stacks *stacks, const struct perf_record *record,
			 const struct perf_sample *sample, struct address_space *space)
{
	const struct perf_event_attr *attr =
		&stacks->code->header->sources.items[record->source].attr;
	struct walk *walk = &stacks->walk;
	walk->frames.count = stacks->kernel_frames.count = 0;
	enum stack_end end = read_chain(stacks, attr, sample->chain, space);
	if (!walk->frames.count && attr->sample_type & PERF_SAMPLE_STACK_USER)
		end = unwind_copy(stacks, attr, sample, space);
	else if (!walk->frames.count && !stacks->kernel_frames.count)
		end = STACK_CUT_NO_CALLERS;

	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode == PERF_RECORD_MISC_KERNEL && !stacks->kernel_frames.count) {
		add_kernel_frame(stacks, sample->address);
	} else if (!walk->frames.count && !stacks->kernel_frames.count) {
		// A guest's or a hypervisor's address means nothing among the process's mappings.
		if (mode == PERF_RECORD_MISC_USER)
			add_user_frame(walk, space, sample->address);
		else
			array_push(&walk->frames, (struct location){ 0, sample->address });
		end = end == STACK_COMPLETE ? STACK_CUT_NO_CALLERS : end;
	}
	uint32_t stack =
		stack_builder_add(&stacks->builder, end, walk->frames.items, walk->frames.count);
	return stack_builder_add(&stacks->builder, stack, stacks->kernel_frames.items,
				 stacks->kernel_frames.count);
}

void perf_stacks_release(struct perf_stacks *stacks)
{
	stack_builder_release(&stacks->builder);
	free(stacks->kernel_frames.items);
	free(stacks->walk.frames.items);
}
