#include "handlers.h"

#include "channel.h"
#include "real.h"
#include "signal_stack.h"
#include "tick.h"

// What the program asked for, by signal. It holds while the kernel has deliver() in its place.
static struct handler {
	signal_handler *run;
	int flags;
} handlers[NSIG];

static void deliver(int number, siginfo_t *info, void *context);

static void put_off(int number, siginfo_t *info, ucontext_t *interrupted)
{
	uint64_t bit = UINT64_C(1) << (number - 1);
	system_call(SYS_rt_sigprocmask, SIG_BLOCK, &bit, NULL, sizeof(bit));
	interrupted->uc_sigmask.__val[0] |= bit;
	// The kernel has used up a handler that runs only once.
	struct sigaction action;
	if (handlers[number].flags & SA_RESETHAND &&
	    real()->sigaction(number, NULL, &action) == 0) {
		action.sa_sigaction = deliver;
		real()->sigaction(number, &action, NULL);
	}
	system_call(SYS_rt_tgsigqueueinfo, system_call(SYS_getpid), system_call(SYS_gettid), number,
		    info);
}

static void deliver(int number, siginfo_t *info, void *context)
{
	signal_handler *handler = LOAD(&handlers[number].run);
	if (tick_was_interrupted(context))
		put_off(number, info, context);
	else if (signal_stack_must_change(context))
		signal_stack_run_on_programs(handler, number, info, context);
	else
		handler(number, info, context);
}

bool handlers_begin_at(uint64_t address)
{
	return address == (uintptr_t)deliver;
}

static bool is_function(void *handler)
{
	return handler != (void *)SIG_DFL && handler != (void *)SIG_IGN &&
	       handler != (void *)SIG_ERR;
}

static bool is_wrapped(int number)
{
	return number > 0 && number < NSIG;
}

static void unwrap(struct sigaction *action, struct handler handler)
{
	if (action->sa_sigaction != deliver)
		return;
	action->sa_sigaction = handler.run;
	action->sa_flags = (action->sa_flags & ~SA_SIGINFO) | (handler.flags & SA_SIGINFO);
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	if (!is_wrapped(number))
		return real()->sigaction(number, action, old);
	struct handler before = handlers[number];
	struct sigaction wrapped;
	if (action && is_function(action->sa_handler) && action->sa_sigaction != deliver &&
	    channel_is_open() && channel_is_own_process()) {
		handlers[number].flags = action->sa_flags;
		STORE(&handlers[number].run, action->sa_sigaction);
		wrapped = *action;
		wrapped.sa_sigaction = deliver;
		wrapped.sa_flags |= SA_SIGINFO;
		action = &wrapped;
	}
	int result = real()->sigaction(number, action, old);
	if (result == 0 && old)
		unwrap(old, before);
	return result;
}

// The C library chooses the flags, so it installs the handler, and we then wrap it.
static sighandler_t install(__typeof__(signal) *way, int number, sighandler_t handler)
{
	if (!is_wrapped(number))
		return way(number, handler);
	signal_handler *before = LOAD(&handlers[number].run);
	sighandler_t old = way(number, handler);
	struct sigaction action;
	if (old != SIG_ERR && is_function(handler) && real()->sigaction(number, NULL, &action) == 0)
		sigaction(number, &action, NULL);
	return (void *)old == (void *)deliver ? (sighandler_t)(void *)before : old;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
	return install(real()->signal, number, handler);
}

EXPORTED sighandler_t sysv_signal(int number, sighandler_t handler)
{
	return install(real()->sysv_signal, number, handler);
}

// This is `signal` in a program that is compiled as strict ISO C.
EXPORTED sighandler_t __sysv_signal(int number, sighandler_t handler)
{
	return sysv_signal(number, handler);
}

// Older names of `signal`.
EXPORTED sighandler_t ssignal(int number, sighandler_t handler)
{
	return signal(number, handler);
}

EXPORTED sighandler_t bsd_signal(int number, sighandler_t handler);
sighandler_t bsd_signal(int number, sighandler_t handler)
{
	return signal(number, handler);
}
