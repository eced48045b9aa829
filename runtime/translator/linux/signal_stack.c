#include "translator/linux/signal_stack.h"

#include "translator/base/vm_areas.h"

static bool is_on_signal_stack(const struct thread *thread, uint64_t pointer)
{
	const stack_t *stack = &thread->signal_stack;
	return !(stack->ss_flags & DISARMS_ITSELF) &&
	       pointer - (uint64_t)stack->ss_sp - 1 < stack->ss_size;
}

stack_t signal_stack_describe(const struct thread *thread)
{
	stack_t stack = thread->signal_stack;
	stack.ss_flags |= !stack.ss_size ? SS_DISABLE
			  : is_on_signal_stack(thread, thread->registers[STACK_POINTER])
				  ? SS_ONSTACK
				  : 0;
	return stack;
}

long signal_stack_change(struct thread *thread, stack_t stack)
{
	int mode = stack.ss_flags & ~DISARMS_ITSELF;
	if (is_on_signal_stack(thread, thread->registers[STACK_POINTER]))
		return -EPERM;
	if (mode && mode != SS_DISABLE && mode != SS_ONSTACK)
		return -EINVAL;
	if (mode != SS_DISABLE && stack.ss_size < SMALLEST_SIGNAL_STACK)
		return -ENOMEM;
	stack.ss_flags &= DISARMS_ITSELF;
	thread->signal_stack = mode == SS_DISABLE ? (stack_t){ 0 } : stack;
	return 0;
}

long signal_set_stack(struct thread *thread, uint64_t stack, uint64_t old_stack)
{
	stack_t old = signal_stack_describe(thread);
	stack_t wanted;
	long result = !stack ? 0
		      : program_read(&wanted, stack, sizeof(wanted))
			      ? signal_stack_change(thread, wanted)
			      : -EFAULT;
	return !result && old_stack && !program_write(old_stack, &old, sizeof(old)) ? -EFAULT
										    : result;
}
