// The frame that a signal handler finds on its stack, laid out as the kernel does.

#include <sys/mman.h>

#include "translator/arch/risc/abi.h"
#include "translator/arch/riscv64/cpu.h"
#include "translator/base/vm_areas.h"
#include "translator/linux/signal_stack.h"

enum { VECTOR_COUNT = 32, VECTORS_MAGIC = 0x53465457 };

struct float_state {
	uint64_t registers[32];
	uint32_t control;
};

// It stands before each further kind of state. One of zeros ends the list.
struct header {
	uint32_t magic, size;
};

// The registers follow it.
struct vector_state {
	uint64_t start, count, type, control, length;
	const uint8_t *registers;
};

struct signal_context {
	uint64_t flags, link;
	stack_t stack;
	uint64_t mask, room_for_mask[15];
	_Alignas(16) uint64_t registers[REGISTER_COUNT]; // with the pc in place of x0
	union {
		struct float_state floats;
		uint32_t room_for_floats[130];
	};
	struct header first;
};

struct frame {
	siginfo_t info;
	struct signal_context context;
	struct vector_state vectors[]; // if the header says so
};

void floats_save(struct float_state *to);
void floats_restore(const struct float_state *from);

uint64_t *context_pc(struct signal_context *context)
{
	return &context->registers[0];
}

uint64_t *context_mask(struct signal_context *context)
{
	return &context->mask;
}

uint64_t context_stack_pointer(const struct signal_context *context)
{
	return context->registers[STACK_POINTER];
}

const stack_t *context_signal_stack(const struct signal_context *context)
{
	return &context->stack;
}

// The kernel tells a handler nothing beyond its siginfo_t.
struct trap_state context_trap(const struct signal_context *context)
{
	(void)context;
	return (struct trap_state){ 0 };
}

struct trap_state abi_fetch_trap(int number, int code, uint64_t address)
{
	(void)number;
	(void)code;
	(void)address;
	return (struct trap_state){ 0 };
}

static size_t vector_state_size(void)
{
	return sizeof(struct vector_state) + VECTOR_COUNT * vector_length();
}

size_t signal_frame_size(const struct thread *thread)
{
	return sizeof(struct frame) +
	       (thread->arch.has_vectors ? vector_state_size() + sizeof(struct header) : 0);
}

void signal_frame_write(const struct thread *thread, uint64_t address)
{
	struct frame *frame = (struct frame *)address;
	struct signal_context *context = &frame->context;
	memset(frame, 0, signal_frame_size(thread));
	frame->info = thread->caught.info;
	context->stack = signal_stack_describe(thread);
	context->mask = thread->caught.mask;
	memcpy(context->registers, thread->registers, sizeof(context->registers));
	*context_pc(context) = thread->pc;
	floats_save(&context->floats);
	if (!thread->arch.has_vectors)
		return;
	context->first =
		(struct header){ VECTORS_MAGIC, sizeof(struct header) + vector_state_size() };
	memcpy(frame->vectors, thread->arch.vectors, vector_state_size());
	frame->vectors->registers = (const uint8_t *)(frame->vectors + 1);
}

// A handler starts at the first lane, whatever it has interrupted.
void signal_frame_enter(struct thread *thread, uint64_t address)
{
	(void)address;
	memset(thread->arch.vectors + offsetof(struct vector_state, start), 0, sizeof(uint64_t));
}

static bool read_vectors(struct thread *thread, const struct frame *frame)
{
	struct vector_state state;
	thread->arch.has_vectors = frame->context.first.magic;
	if (!thread->arch.has_vectors)
		return true;
	return frame->context.first.magic == VECTORS_MAGIC && cpu_has_vectors() &&
	       program_read(&state, (uint64_t)frame->vectors, sizeof(state)) &&
	       memcpy(thread->arch.vectors, &state, sizeof(state)) &&
	       program_read(thread->arch.vectors + sizeof(state), (uint64_t)state.registers,
			    VECTOR_COUNT * vector_length());
}

bool signal_frame_pop(struct thread *thread, uint64_t *mask)
{
	const struct frame *frame = (const struct frame *)thread->registers[STACK_POINTER];
	if (!program_may_access((uint64_t)frame, sizeof(*frame), PROT_READ) ||
	    !read_vectors(thread, frame))
		return false;
	const struct signal_context *context = &frame->context;
	floats_restore(&context->floats);
	memcpy(thread->registers, context->registers, sizeof(thread->registers));
	thread->pc = context->registers[0] & TARGET_MASK;
	thread->registers[ZERO_REGISTER] = 0;
	thread->arch.exclusive_address = 0;
	signal_stack_change(thread, context->stack);
	*mask = context->mask;
	return true;
}
