// Threads, system calls and signals, as far as Linux has them alike on both architectures.
#include "translator/arch/risc/abi.h"

#include <sys/mman.h>

#include "translator/base/vm_areas.h"
#include "translator/linux/signal_stack.h"
#include "translator/linux/threads.h"

#define AT(field, offset) _Static_assert(offsetof(struct thread, field) == (offset), "see layout.h")
AT(registers, THREAD_REGISTERS);
AT(flags, THREAD_FLAGS);
AT(own_stack, THREAD_OWN_STACK);
AT(resume_at, THREAD_RESUME_AT);
AT(pending, THREAD_PENDING);
AT(now, THREAD_NOW);
AT(top, THREAD_TOP);
AT(stopped_at, THREAD_STOPPED_AT);
AT(is_stepping, THREAD_IS_STEPPING);
AT(scratch_slots[0], THREAD_ADDRESS);
AT(scratch_slots[1], THREAD_VALUE);
AT(spill_slots[0], THREAD_TARGET);

enum { STACK_ALIGNMENT = 16 };

_Atomic bool vectors_are_used;

void vectors_leave_cache(struct thread *thread)
{
	thread->arch.has_vectors = vectors_are_used;
	if (thread->arch.has_vectors)
		vectors_save(thread->arch.vectors);
}

void vectors_enter_cache(const struct thread *thread)
{
	if (thread->arch.has_vectors)
		vectors_restore(thread->arch.vectors);
}

// The kernel has cleared them, and the translator has touched none that it does not switch.
void abi_reset_registers(struct thread *thread)
{
	thread->flags = 0;
}

long abi_read_system_call(const struct thread *thread, uint64_t arguments[6])
{
	memcpy(arguments, &thread->registers[RESULT_REGISTER], sizeof(uint64_t[6]));
	long number = MAX((int)thread->registers[CALL_NUMBER_REGISTER], -1);
	// These take a pointer with a tag even from a program that has not asked for that.
	if (number == SYS_munmap || number == SYS_mprotect || number == SYS_pkey_mprotect ||
	    number == SYS_mremap || number == SYS_madvise)
		arguments[0] &= POINTER_MASK;
	return number;
}

// The program's own call has given up its vector state, and may have changed the length.
void abi_set_result(struct thread *thread, long result)
{
	thread->registers[RESULT_REGISTER] = result;
	thread->arch.has_vectors = false;
}

// No jump could set every register, but the kernel can.
void abi_run_natively(struct thread *thread, uint64_t mask)
{
	_Alignas(STACK_ALIGNMENT) uint8_t frame[SIGNAL_FRAME_ROOM];
	thread->caught = (struct caught_signal){ .mask = mask };
	signal_frame_write(thread, (uint64_t)frame);
	shared_end_thread(&thread->wire, thread->slot);
	return_through_frame((uint64_t)frame);
}

bool context_is_on_signal_stack(const struct signal_context *context)
{
	const stack_t *stack = context_signal_stack(context);
	return context_stack_pointer(context) - (uint64_t)stack->ss_sp < stack->ss_size;
}

// During the program's own system call, THREAD_REGISTER may have the program's value.
bool context_accept(struct signal_context *context, int number, const siginfo_t *info)
{
	(void)number;
	(void)info;
	return abi_set_current_thread(thread_on_signal_stack(context_signal_stack(context)));
}

void context_restart_resume(struct signal_context *context)
{
	*context_pc(context) = (uint64_t)resume_start;
}

uint64_t abi_find_restorer(uint64_t start, uint64_t size)
{
	const size_t length = sizeof(uint32_t[2]);
	for (uint64_t at = start; at + length <= start + size; at += sizeof(uint16_t))
		if (memcmp((const void *)at, (const void *)return_from_signal, length) == 0)
			return at;
	return 0;
}

bool signal_frame_push(struct thread *thread, const struct signal_action *action)
{
	uint64_t *registers = thread->registers;
	stack_t stack = signal_stack_describe(thread);
	bool switches =
		(action->flags & SA_ONSTACK) && !(stack.ss_flags & (SS_DISABLE | SS_ONSTACK));
	uint64_t top = switches ? (uint64_t)stack.ss_sp + stack.ss_size : registers[STACK_POINTER];
	uint64_t address = (top - signal_frame_size(thread)) & -STACK_ALIGNMENT;
	if (((switches || (stack.ss_flags & SS_ONSTACK)) && address < (uint64_t)stack.ss_sp) ||
	    !program_may_access(address, top - address, PROT_WRITE))
		return false;
	signal_frame_write(thread, address);
	if (stack.ss_flags & DISARMS_ITSELF)
		thread->signal_stack = (stack_t){ 0 };

	thread->pc = action->handler & TARGET_MASK;
	registers[STACK_POINTER] = address;
	registers[LINK_REGISTER] = action->restorer;
	registers[RESULT_REGISTER] = thread->caught.info.si_signo;
	registers[RESULT_REGISTER + 1] = address;
	registers[RESULT_REGISTER + 2] = address + sizeof(siginfo_t);
	signal_frame_enter(thread, address);
	return true;
}
