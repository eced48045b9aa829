#include "signal_stack.h"

#include "channel.h"
#include "common/context.h"
#include "real.h"
#include "sandbox.h"
#include "threads.h"

// A stack of this size has room for a tick on top of the program's handler.
enum { ROOMY_SIZE = 32 << 10, STACK_ALIGNMENT = 16 };

static __thread stack_t ours, programs; // of size 0 if there is none

void call_on_stack(void *argument, void (*function)(void *), void *top);

static bool holds(const stack_t *stack, uintptr_t address)
{
	return address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

static bool is_ours(const stack_t *stack)
{
	return ours.ss_size && stack->ss_sp == ours.ss_sp;
}

// Puts ours in place of whichever the kernel has.
static bool take_over(void)
{
	stack_t found = { .ss_flags = SS_DISABLE };
	system_call(SYS_sigaltstack, NULL, &found);
	if (is_ours(&found))
		return true;
	// With SS_AUTODISARM the program switches stacks inside its handlers, where we cannot
	// follow.
	if (found.ss_flags & ~SS_DISABLE || system_call(SYS_sigaltstack, &ours, NULL) != 0)
		return false;
	programs = found;
	return true;
}

bool signal_stack_begin(char *memory)
{
	ours = (stack_t){ .ss_sp = memory, .ss_size = SIGNAL_STACK_SIZE };
	return take_over();
}

bool signal_stack_end(void)
{
	stack_t found = { 0 };
	system_call(SYS_sigaltstack, NULL, &found);
	if (is_ours(&found) && system_call(SYS_sigaltstack, &programs, NULL) != 0)
		return false;
	ours = (stack_t){ 0 };
	return true;
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
	bool changes = stack && ours.ss_size && !sandbox_is_entered() && channel_is_own_process();
	if (changes)
		thread_stop_timer();
	int result = real()->sigaltstack(stack, old);
	if (result == 0 && old && is_ours(old))
		*old = programs;
	if (changes && channel_is_open() && take_over())
		thread_start_timer();
	return result;
}

bool signal_stack_was_in_use(const ucontext_t *context)
{
	uintptr_t interrupted = context_stack_pointer(context);
	return holds(&ours, interrupted) || holds(&programs, interrupted);
}

void signal_stack_recover(ucontext_t *context)
{
	if (holds(&programs, (uintptr_t)context) && !signal_stack_was_in_use(context))
		context->uc_stack = ours;
}

bool signal_stack_must_change(const ucontext_t *context)
{
	return programs.ss_size && holds(&ours, (uintptr_t)context) &&
	       !signal_stack_was_in_use(context) && !sandbox_is_entered();
}

struct handler_call {
	signal_handler *handler;
	int number;
	siginfo_t *info;
	void *context;
	uint64_t mask;
};

// From here on the kernel has the program's stack, so that further signals go where they would. The
// return from the signal brings ours back.
static void call_handler(void *argument)
{
	const struct handler_call *call = argument;
	system_call(SYS_sigaltstack, &programs, NULL);
	system_call(SYS_rt_sigprocmask, SIG_SETMASK, &call->mask, NULL, sizeof(call->mask));
	ucontext_t *context = call->context;
	context->uc_stack = programs;
	call->handler(call->number, call->info, context);
	context->uc_stack = ours;
}

void signal_stack_run_on_programs(signal_handler *handler, int number, siginfo_t *info,
				  void *context)
{
	// A handler that leaves by longjmp leaves the timer off, and the thread without samples.
	bool pauses = programs.ss_size < ROOMY_SIZE && thread_has_timer();
	if (pauses)
		thread_stop_timer();
	// Off our stack, and before the kernel has the other, a signal would overwrite this one's
	// frame.
	struct handler_call call = { handler, number, info, context };
	system_call(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){ UINT64_MAX }, &call.mask,
		    sizeof(call.mask));
	uintptr_t top = (uintptr_t)programs.ss_sp + programs.ss_size;
	call_on_stack(&call, call_handler, (void *)(top - top % STACK_ALIGNMENT));
	if (pauses && channel_is_open())
		thread_start_timer();
}
