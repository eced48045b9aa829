// Threads and system calls as Linux has them on x86-64.
#include "translator/linux/abi.h"

#include <asm/prctl.h>

#include "translator/arch/x86_64/cpu.h"
#include "translator/arch/x86_64/vectors.h"
#include "translator/base/vm_areas.h"
#include "translator/engine/detach.h"

#define AT(field, offset) _Static_assert(offsetof(struct thread, field) == (offset), "see layout.h")
AT(registers, THREAD_REGISTERS);
AT(flags, THREAD_FLAGS);
AT(self, THREAD_SELF);
AT(own_stack, THREAD_OWN_STACK);
AT(resume_at, THREAD_RESUME_AT);
AT(exit, THREAD_EXIT);
AT(pending, THREAD_PENDING);
AT(now, THREAD_NOW);
AT(top, THREAD_TOP);
AT(stopped_at, THREAD_STOPPED_AT);
AT(is_stepping, THREAD_IS_STEPPING);

// The last five are what iretq takes, which sets the flags, the stack and rip at once.
struct native_state {
	uint64_t registers[REGISTER_COUNT];
	uint64_t rip, code_segment, flags, rsp, stack_segment;
};
_Noreturn void run_natively(const struct native_state *state);

bool abi_set_current_thread(struct thread *thread)
{
	return !failed(system_call(SYS_arch_prctl, ARCH_SET_GS, thread));
}

// The kernel does that, and the translator never touches it.
void abi_set_thread_pointer(struct thread *child, uint64_t value)
{
	(void)child;
	(void)value;
}

void abi_reset_registers(struct thread *thread)
{
	enum { INITIAL_FLAGS = 0x202 };
	thread->flags = INITIAL_FLAGS;
	vectors_reset();
}

void abi_run_natively(struct thread *thread, uint64_t mask)
{
	enum { USER_CODE = 0x33, USER_DATA = 0x2b };
	struct native_state state = { .rip = thread->pc,
				      .code_segment = USER_CODE,
				      .flags = thread->flags,
				      .rsp = thread->registers[RSP],
				      .stack_segment = USER_DATA };
	memcpy(state.registers, thread->registers, sizeof(state.registers));
	shared_end_thread(&thread->wire, thread->slot);
	system_call(SYS_arch_prctl, ARCH_SET_GS, 0);
	system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
	run_natively(&state);
}

long abi_read_system_call(const struct thread *thread, uint64_t arguments[6])
{
	static const enum reg order[6] = { RDI, RSI, RDX, R10, R8, R9 };
	for (size_t i = 0; i < COUNT_OF(order); i++)
		arguments[i] = thread->registers[order[i]];
	return (int)thread->registers[RAX];
}

void abi_set_result(struct thread *thread, long result)
{
	thread->registers[RAX] = result;
	thread->registers[RCX] = thread->pc;
	thread->registers[R11] = thread->flags;
}

static long control_architecture(const uint64_t arguments[6])
{
	enum { FIRST_SHADOW_STACK_REQUEST = 0x5001, LAST_SHADOW_STACK_REQUEST = 0x5005 };
	int request = arguments[0];
	if (request == ARCH_SET_GS)
		return detach_because(USES_GS_REASON);
	if (request == ARCH_GET_GS)
		return program_write(arguments[1], &(uint64_t){ 0 }, sizeof(uint64_t)) ? 0
										       : -EFAULT;
	if (request == ARCH_SET_CPUID ||
	    (request >= FIRST_SHADOW_STACK_REQUEST && request <= LAST_SHADOW_STACK_REQUEST))
		return -EINVAL;
	return program_call(SYS_arch_prctl, arguments);
}

bool abi_system_call(long number, const uint64_t arguments[6], long *result)
{
	if (number == SYS_arch_prctl)
		*result = control_architecture(arguments);
	return number == SYS_arch_prctl;
}
