#include "translator/linux/signals.h"

#include "translator/base/vm_areas.h"
#include "translator/engine/blocks.h"
#include "translator/engine/cache.h"
#include "translator/engine/call_flow.h"
#include "translator/engine/os.h"
#include "translator/linux/abi.h"
#include "translator/linux/threads.h"
#include "translator/linux/vdso.h"

#define BIT(number) (1UL << ((number) - 1))
// These are caught even without a handler, so that the count of a program that crashes is exact.
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP))
#define IGNORED_BY_DEFAULT (BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH))
// No real mask has this bit.
#define NO_MASK BIT(SIGKILL)

enum { DEFAULT_ACTION, IGNORE };

static struct signal_action process_actions[SIGNAL_COUNT + 1];
// The kernel has them, as the process has detached.
static bool are_handed_over;

static bool is_caught(int number, uint64_t handler)
{
	return handler > IGNORE || (handler == DEFAULT_ACTION && (BIT(number) & FAULTS));
}

// The kernel drops these as they are sent, unless they are blocked. Then it would wake another
// thread for them, and cut its system call short. So the translator does not block them.
static uint64_t ignored_signals(const struct thread *thread)
{
	uint64_t ignored = 0;
	for (int number = 1; number <= SIGNAL_COUNT; number++) {
		uint64_t handler = thread->actions[number].handler;
		if (!is_caught(number, handler) &&
		    (handler == IGNORE || (BIT(number) & IGNORED_BY_DEFAULT)))
			ignored |= BIT(number);
	}
	return ignored;
}

static void change_mask(int how, uint64_t mask, volatile uint64_t *before)
{
	system_call(SYS_rt_sigprocmask, how, &mask, before, sizeof(mask));
}

bool signals_hold(struct thread *thread)
{
	thread->mask_at_hold = NO_MASK;
	thread->mask_at_release = NO_MASK;
	change_mask(SIG_BLOCK, ~ignored_signals(thread), &thread->mask_at_hold);
	return !thread->pending;
}

void signals_hold_ignored_too(void)
{
	change_mask(SIG_BLOCK, ~0UL, NULL);
}

void signals_release(struct thread *thread, uint64_t mask)
{
	change_mask(SIG_SETMASK, mask, &thread->mask_at_release);
}

// A signal that was ignored when the others were blocked may have got a handler since.
static bool should_be_blocked(const struct thread *thread, int number,
			      struct signal_context *context)
{
	return context_is_on_signal_stack(context) ||
	       (thread->pending && !(BIT(number) & FAULTS)) ||
	       (thread->mask_at_hold != NO_MASK && thread->mask_at_release == NO_MASK);
}

static bool lies_in(uint64_t address, const char *start, const char *end)
{
	return address >= (uint64_t)start && address < (uint64_t)end;
}

// Sends the thread to dispatch(). One that takes a step is on its way there, unless that faults.
static void bring_to_dispatcher(struct thread *thread, struct signal_context *context,
				bool has_faulted)
{
	uint64_t *pc = context_pc(context);
	if (cache_holds(*pc) && (!thread->is_stepping || has_faulted)) {
		if (!thread->is_stepping)
			thread->stopped_at = *pc;
		thread->has_faulted = has_faulted;
		*pc = (uint64_t)leave_cache;
	} else if (lies_in(*pc, resume_start, resume_end)) {
		context_restart_resume(context);
	} else if (lies_in(*pc, program_call_start, program_call_instruction + 1)) {
		*pc = (uint64_t)program_call_restart;
	}
}

static void on_signal(int number, siginfo_t *info, struct signal_context *context)
{
	if (!context_accept(context, number, info))
		return;
	struct thread *thread = current_thread();
	uint64_t *mask = context_mask(context);
	bool is_from_cpu = (BIT(number) & FAULTS) && info->si_code > 0;
	if (!is_from_cpu && should_be_blocked(thread, number, context)) {
		*mask |= BIT(number);
		system_call(SYS_rt_tgsigqueueinfo, thread->wire.pid, thread->wire.tid, number,
			    info);
		return;
	}
	bool has_faulted = is_from_cpu && (number != SIGTRAP || BREAKPOINTS_FAULT);
	if (has_faulted && !cache_holds(*context_pc(context)))
		refuse("the translator got signal %lu at 0x%lx, for address 0x%lx",
		       (uint64_t)number, *context_pc(context), (uint64_t)info->si_addr);
	if (!thread->pending) {
		thread->caught =
			(struct caught_signal){ *info, *mask, context_trap(context), is_from_cpu };
		thread->pending = true;
		*mask = (*mask | ~ignored_signals(thread)) & ~FAULTS;
	} else if (!is_from_cpu) {
		// A fault needs no such care, as its instruction will run again.
		thread->postponed_signals |= BIT(number);
	}
	bring_to_dispatcher(thread, context, has_faulted);
}

static long install(const struct thread *thread, int number, struct signal_action action)
{
	enum { EXPOSES_TAG = 0x800 }; // of a fault's address; C libraries do not name it
	enum { KEPT_FLAGS = SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT | EXPOSES_TAG };
	if (is_caught(number, action.handler) &&
	    !(are_handed_over && thread->actions == process_actions))
		action = (struct signal_action){
			.handler = (uint64_t)on_signal,
			.flags = (action.flags & KEPT_FLAGS) | SA_SIGINFO | SA_ONSTACK |
				 HAS_RESTORER,
			.restorer = (uint64_t)return_from_signal,
			.mask = ~ignored_signals(thread),
		};
	return system_call(SYS_rt_sigaction, number, &action, NULL, sizeof(action.mask));
}

// The handlers' masks depend on which signals are ignored.
static void install_caught(const struct thread *thread)
{
	for (int number = 1; number <= SIGNAL_COUNT; number++)
		if (is_caught(number, thread->actions[number].handler))
			install(thread, number, thread->actions[number]);
}

// The translator's lock must be held.
static long change_action(struct thread *thread, int number, struct signal_action action)
{
	uint64_t ignored = ignored_signals(thread);
	long result = install(thread, number, action);
	if (failed(result))
		return result;
	thread->actions[number] = action;
	if (ignored != ignored_signals(thread))
		install_caught(thread);
	if (action.handler > IGNORE && (BIT(number) & FAULTS) && !faults_show_flags) {
		faults_show_flags = true;
		blocks_invalidate(0, UINT64_MAX);
	}
	return result;
}

void signals_start(struct thread *thread)
{
	thread->actions = process_actions;
	for (int number = 1; number <= SIGNAL_COUNT; number++)
		system_call(SYS_rt_sigaction, number, NULL, &process_actions[number],
			    sizeof(uint64_t));
	install_caught(thread);
}

void signals_hand_over(const struct thread *thread)
{
	// Threads that detach later must not undo what the first ones have changed since.
	if (thread->actions == process_actions && are_handed_over)
		return;
	are_handed_over |= thread->actions == process_actions;
	for (int number = 1; number <= SIGNAL_COUNT; number++)
		if (is_caught(number, thread->actions[number].handler))
			system_call(SYS_rt_sigaction, number, &thread->actions[number], NULL,
				    sizeof(uint64_t));
}

void signals_keep_after_fork(struct thread *thread)
{
	if (thread->actions != process_actions)
		memcpy(process_actions, thread->own_actions, sizeof(process_actions));
	thread->actions = process_actions;
}

long signal_set_action(struct thread *thread, uint64_t number, uint64_t action, uint64_t old_action,
		       uint64_t mask_size)
{
	struct signal_action wanted = { 0 };
	number = (uint32_t)number;
	if (number < 1 || number > SIGNAL_COUNT || mask_size != sizeof(wanted.mask))
		return -EINVAL;
	if (action && !program_read(&wanted, action, SIGNAL_ACTION_SIZE))
		return -EFAULT;
	translator_lock();
	struct signal_action old = thread->actions[number];
	wanted.mask &= ~(BIT(SIGKILL) | BIT(SIGSTOP));
	long result = action ? change_action(thread, number, wanted) : 0;
	translator_unlock();
	return !failed(result) && old_action && !program_write(old_action, &old, SIGNAL_ACTION_SIZE)
		       ? -EFAULT
		       : result;
}

void os_raise_fault(struct thread *thread, int number, int code, uint64_t address)
{
	if (!signals_hold(thread))
		return;
	thread->caught = (struct caught_signal){ .mask = thread->mask_at_hold,
						 .trap = abi_fetch_trap(number, code, address),
						 .is_fault = true };
	thread->caught.info.si_signo = number;
	thread->caught.info.si_code = code;
	thread->caught.info.si_addr = (void *)address;
	thread->pending = true;
}

static void raise_again(const struct thread *thread, int number)
{
	system_call(SYS_tgkill, thread->wire.pid, thread->wire.tid, number);
}

static _Noreturn void die_of(struct thread *thread, int number)
{
	// Only the time is told. The kernel takes milliseconds to end a process, or seconds with a
	// core dump, and those do not belong to the function that crashed.
	shared_end_thread(&thread->wire, NO_SLOT);
	system_call(SYS_rt_sigaction, number, &(struct signal_action){ DEFAULT_ACTION }, NULL,
		    sizeof(uint64_t));
	raise_again(thread, number);
	signals_release(thread, ~BIT(number));
	thread_exit(thread, SYS_exit_group, 128 + number);
}

static struct signal_action take_action(struct thread *thread, int number)
{
	translator_lock();
	struct signal_action action = thread->actions[number];
	if (action.handler > IGNORE && (action.flags & SA_RESETHAND)) {
		struct signal_action reset = action;
		reset.handler = DEFAULT_ACTION;
		change_action(thread, number, reset);
	}
	translator_unlock();
	return action;
}

// Returns the mask that the handler runs with.
static uint64_t enter_handler(struct thread *thread, int number, struct signal_action *action)
{
	uint64_t mask = thread->has_waiting_mask ? thread->waiting_mask : thread->caught.mask;
	if (!(action->flags & HAS_RESTORER))
		action->restorer = vdso_restorer();
	if ((!(action->flags & HAS_RESTORER) && !action->restorer) ||
	    !signal_frame_push(thread, action)) {
		if (number == SIGSEGV)
			die_of(thread, number);
		raise_again(thread, SIGSEGV);
		return thread->caught.mask;
	}
	flow_signal(thread, action->restorer);
	return mask | action->mask | (action->flags & SA_NODEFER ? 0 : BIT(number));
}

void os_deliver_signal(struct thread *thread)
{
	// With SIGSEGV blocked, a frame that does not fit ends the program as it would natively.
	signals_hold(thread);
	struct caught_signal *caught = &thread->caught;
	int number = caught->info.si_signo;
	uint64_t mask = caught->mask;
	struct signal_action action = take_action(thread, number);
	if (caught->is_fault && cache_holds((uint64_t)caught->info.si_addr) && number != SIGSEGV)
		caught->info.si_addr = (void *)thread->pc;
	if ((caught->is_fault && (action.handler <= IGNORE || (mask & BIT(number)))) ||
	    (action.handler == DEFAULT_ACTION && (BIT(number) & FAULTS)))
		die_of(thread, number);
	if (action.handler > IGNORE)
		mask = enter_handler(thread, number, &action);
	else if (action.handler == DEFAULT_ACTION)
		raise_again(thread, number);
	for (; thread->postponed_signals;
	     thread->postponed_signals &= thread->postponed_signals - 1)
		raise_again(thread, __builtin_ctzl(thread->postponed_signals) + 1);
	thread->has_waiting_mask = false;
	thread->pending = false;
	signals_release(thread, mask);
}

long signal_return(struct thread *thread)
{
	uint64_t mask;
	if (!signals_hold(thread))
		return RESULT_RESTART;
	flow_signal_return(thread);
	if (!signal_frame_pop(thread, &mask))
		die_of(thread, SIGSEGV);
	signals_release(thread, mask);
	return 0;
}
