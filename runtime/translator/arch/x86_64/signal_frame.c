// The frame that a signal handler finds on its stack, laid out as the kernel does.

#include <cpuid.h>
#include <sys/mman.h>
#include <sys/ucontext.h>

#include "translator/arch/x86_64/cpu.h"
#include "translator/arch/x86_64/vectors.h"
#include "translator/base/vm_areas.h"
#include "translator/engine/detach.h"
#include "translator/linux/abi.h"
#include "translator/linux/signal_stack.h"

enum { RED_ZONE = 128, PROGRAM_FLAGS = 0x40dd5 };

struct signal_context {
	uint64_t flags, link;
	stack_t stack;
	uint64_t registers[NGREG];
	uint64_t vectors;
	uint64_t reserved[8];
	uint64_t mask;
};

struct frame {
	uint64_t return_address;
	struct signal_context context;
	siginfo_t info;
};

// In a part of the XSAVE area that the CPU leaves alone, it says that there is more than FXSAVE's.
enum { DESCRIPTION_AT = 464, FIRST_MAGIC = 0x46505853, SECOND_MAGIC = 0x46505845 };
struct vector_description {
	uint32_t magic, size_with_second_magic;
	uint64_t features;
	uint32_t size, padding[7];
};

static uint64_t *context_register(struct signal_context *context, enum reg reg)
{
	static const uint8_t places[REGISTER_COUNT] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX,
							REG_RSP, REG_RBP, REG_RSI, REG_RDI,
							REG_R8,	 REG_R9,  REG_R10, REG_R11,
							REG_R12, REG_R13, REG_R14, REG_R15 };
	return &context->registers[places[reg]];
}

bool context_accept(struct signal_context *context, int number, const siginfo_t *info)
{
	__builtin_ia32_writeeflags_u64(0);
	// The translator's own accesses are not aligned. Programs that set this flag only probe for
	// it.
	if (number != SIGBUS || info->si_code != BUS_ADRALN ||
	    !(context->registers[REG_EFL] & ALIGNMENT_FLAG))
		return true;
	context->registers[REG_EFL] &= ~ALIGNMENT_FLAG;
	return false;
}

uint64_t *context_pc(struct signal_context *context)
{
	return &context->registers[REG_RIP];
}

uint64_t *context_mask(struct signal_context *context)
{
	return &context->mask;
}

bool context_is_on_signal_stack(const struct signal_context *context)
{
	return context->registers[REG_RSP] - (uint64_t)context->stack.ss_sp <
	       context->stack.ss_size;
}

struct trap_state context_trap(const struct signal_context *context)
{
	return (struct trap_state){ context->registers[REG_ERR], context->registers[REG_TRAPNO],
				    context->registers[REG_CR2] };
}

void context_restart_resume(struct signal_context *context)
{
	context->registers[REG_RIP] = (uint64_t)resume_start;
	context->registers[REG_EFL] &= ~(DIRECTION_FLAG | ALIGNMENT_FLAG);
}

struct trap_state abi_fetch_trap(int number, int code, uint64_t address)
{
	enum { INVALID_OPCODE_TRAP = 6, PAGE_FAULT_TRAP = 14, FETCH_BY_USER = 0x14 };
	if (number != SIGSEGV)
		return (struct trap_state){ .trap = INVALID_OPCODE_TRAP };
	return (struct trap_state){ FETCH_BY_USER | (code == SEGV_ACCERR), PAGE_FAULT_TRAP,
				    address };
}

uint64_t abi_find_restorer(uint64_t start, uint64_t size)
{
	(void)start;
	(void)size;
	return 0;
}

// If the process detaches in a handler, the kernel reads the frame, and takes none that claims more
// than the CPU saves.
static uint32_t vector_size(void)
{
	enum { SAVED_STATE_LEAF = 0xd };
	static _Atomic uint32_t size;
	if (!size) {
		uint32_t eax, ebx, ecx, edx;
		__cpuid_count(SAVED_STATE_LEAF, 0, eax, ebx, ecx, edx);
		size = MIN(ebx, VECTOR_STATE_SIZE);
	}
	return size;
}

static void save_vectors(struct vector_state *state)
{
	uint32_t second_magic = SECOND_MAGIC;
	struct vector_description description = { FIRST_MAGIC, vector_size() + sizeof(second_magic),
						  enabled_features() & VECTOR_FEATURES,
						  vector_size() };
	memset(state->bytes + VECTOR_HEADER_AT, 0, VECTOR_HEADER_SIZE);
	vectors_save(state);
	memcpy(state->bytes + DESCRIPTION_AT, &description, sizeof(description));
	memcpy((uint8_t *)state + vector_size(), &second_magic, sizeof(second_magic));
	// A handler may change the x87 and SSE registers without looking at the header.
	state->bytes[VECTOR_HEADER_AT] |= 3;
	vectors_reset();
}

bool signal_frame_push(struct thread *thread, const struct signal_action *action)
{
	enum { CONTEXT_FLAGS = 7 };
	const uint64_t user_segments = 0x33 | 0x2bUL << 48;
	const struct caught_signal *caught = &thread->caught;
	uint64_t *registers = thread->registers;
	stack_t stack = signal_stack_describe(thread);
	bool switches =
		(action->flags & SA_ONSTACK) && !(stack.ss_flags & (SS_DISABLE | SS_ONSTACK));
	uint64_t top = switches ? (uint64_t)stack.ss_sp + stack.ss_size : registers[RSP] - RED_ZONE;
	uint64_t vectors =
		(top - VECTOR_STATE_SIZE - sizeof(uint32_t)) & -_Alignof(struct vector_state);
	uint64_t address = ((vectors - sizeof(struct frame)) & -16UL) - sizeof(uint64_t);
	if (((switches || (stack.ss_flags & SS_ONSTACK)) && address <= (uint64_t)stack.ss_sp) ||
	    !program_may_access(address, top - address, PROT_WRITE))
		return false;

	struct frame *frame = (struct frame *)address;
	*frame = (struct frame){ action->restorer,
				 { .flags = CONTEXT_FLAGS,
				   .stack = stack,
				   .registers = { [REG_RIP] = thread->pc,
						  [REG_EFL] = thread->flags,
						  [REG_CSGSFS] = user_segments,
						  [REG_ERR] = caught->trap.error,
						  [REG_TRAPNO] = caught->trap.trap,
						  [REG_OLDMASK] = caught->mask,
						  [REG_CR2] = caught->trap.fault_address },
				   .vectors = vectors,
				   .mask = caught->mask },
				 caught->info };
	for (enum reg reg = 0; reg < REGISTER_COUNT; reg++)
		*context_register(&frame->context, reg) = registers[reg];
	save_vectors((struct vector_state *)vectors);
	if (stack.ss_flags & DISARMS_ITSELF)
		thread->signal_stack = (stack_t){ 0 };

	thread->pc = action->handler;
	thread->flags &= ~(DIRECTION_FLAG | TRAP_FLAG);
	registers[RSP] = address;
	registers[RAX] = 0;
	registers[RDI] = caught->info.si_signo;
	registers[RSI] = (uint64_t)&frame->info;
	registers[RDX] = (uint64_t)&frame->context;
	return true;
}

bool signal_frame_pop(struct thread *thread, uint64_t *mask)
{
	struct signal_context context;
	if (!program_read(&context, thread->registers[RSP], sizeof(context)) ||
	    (context.vectors && !program_may_access(context.vectors, VECTOR_STATE_SIZE, PROT_READ)))
		return false;
	if (context.registers[REG_EFL] & TRAP_FLAG)
		detach_because(SINGLE_STEP_REASON);
	for (enum reg reg = 0; reg < REGISTER_COUNT; reg++)
		thread->registers[reg] = *context_register(&context, reg);
	thread->pc = context.registers[REG_RIP];
	thread->flags =
		(thread->flags & ~PROGRAM_FLAGS) | (context.registers[REG_EFL] & PROGRAM_FLAGS);
	if (context.vectors)
		vectors_restore((const struct vector_state *)context.vectors);
	else
		vectors_reset();
	signal_stack_change(thread, context.stack);
	*mask = context.mask;
	return true;
}
