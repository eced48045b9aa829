#include "tick.h"

#include <sys/resource.h>

#include "channel.h"
#include "handlers.h"
#include "signal_stack.h"
#include "threads.h"

// As the kernel takes it, since the C library refuses to touch this signal.
struct kernel_action {
	signal_handler *handler;
	unsigned long flags;
#if !defined(__riscv)
	void (*restorer)(void);
#endif
	uint64_t mask;
};

static signal_handler *next_handler;
static __thread volatile bool is_in_next_handler;
// The thread's time in user mode that its samples stand for, plus one; or 0 before the first.
static __thread uint64_t counted_ns;

#if defined(__x86_64__)
enum { RESTORER_FLAG = 0x04000000 };
// Unwinders know the way back from a handler by these very instructions, if no rule covers them.
void tick_return(void);
__asm__(".text\n"
	"	nop\n"
	".type tick_return, @function\n"
	"tick_return:\n"
	"	movq $15, %rax\n" // rt_sigreturn
	"	syscall\n"
	".size tick_return, . - tick_return");
#endif

// By DWARF number.
#if defined(__x86_64__)
enum { PC = 16, THIRD_ARGUMENT = 1 };
#elif defined(__aarch64__)
enum { PC = 32, THIRD_ARGUMENT = 2 };
#else
enum { PC = 0, THIRD_ARGUMENT = 12 };
#endif

static void copy_registers(const mcontext_t *from, uint64_t *to)
{
#if defined(__x86_64__)
	static const uint8_t in_dwarf_order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI,
						  REG_RDI, REG_RBP, REG_RSP, REG_R8,  REG_R9,
						  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14,
						  REG_R15, REG_RIP };
	for (size_t i = 0; i < sizeof(in_dwarf_order); i++)
		to[i] = from->gregs[in_dwarf_order[i]];
#elif defined(__aarch64__)
	for (size_t i = 0; i < 31; i++)
		to[i] = from->regs[i];
	to[31] = from->sp;
	to[32] = from->pc;
#else
	for (size_t i = 0; i < 32; i++)
		to[i] = from->__gregs[i];
#endif
}

// The timer's clock gives a thread a whole tick for each one that finds it running. That is right
// on average for its first sample, which also stands for the threads that end before any. But a
// thread that waits for sear after each tick is found too often, so later samples go by the time
// that it has really used.
static uint64_t periods_of(const siginfo_t *info)
{
	struct rusage usage = { 0 };
	system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
	uint64_t user_ns =
		(usage.ru_utime.tv_sec * UINT64_C(1000000) + usage.ru_utime.tv_usec) * 1000;
	if (!counted_ns || user_ns + 1 < counted_ns) {
		counted_ns = user_ns + 1;
		return 1 + (uint64_t)info->si_overrun;
	}
	uint64_t periods = (user_ns + 1 - counted_ns) / control->period_ns;
	counted_ns += periods * control->period_ns;
	return periods;
}

static void take_sample(const ucontext_t *context, uint64_t periods)
{
	if (!periods)
		return;
	struct sampler_request *request = request_claim(SAMPLER_SAMPLE);
	if (request) {
		request->sample.periods = periods;
		uint64_t *registers = request->sample.registers;
		copy_registers(&context->uc_mcontext, registers);
		// Another signal that came with the tick has not run yet. The time is that of the
		// code which it interrupted.
		while (handlers_begin_at(registers[PC]))
			copy_registers(&((ucontext_t *)registers[THIRD_ARGUMENT])->uc_mcontext,
				       registers);
	}
	if (request && request_ask(request))
		request_free(request);
	else
		ADD(&control->lost_periods, periods);
}

static void set_action(const struct kernel_action *action, struct kernel_action *old)
{
	system_call(SYS_rt_sigaction, TICK_SIGNAL, action, old, sizeof(action->mask));
}

static void handle(int number, siginfo_t *info, void *context)
{
	signal_handler *next = LOAD(&next_handler);
	if (info->si_code == SI_TIMER && channel_is_open()) {
		take_sample(context, periods_of(info));
		signal_stack_recover(context);
	} else if (info->si_code == SI_TIMER) {
		threads_stop_timers();
	} else if (!next) {
		// The default action ends the process, once we have returned.
		set_action(&(struct kernel_action){ 0 }, NULL);
		system_call(SYS_tkill, system_call(SYS_gettid), number);
	} else if ((void *)next != (void *)SIG_IGN) {
		// It cancels the thread, and so may run the program's clean-up code and never
		// return.
		uint64_t mask =
			((ucontext_t *)context)->uc_sigmask.__val[0] | UINT64_C(1) << (number - 1);
		is_in_next_handler = true;
		system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
		next(number, info, context);
		is_in_next_handler = false;
	}
}

void tick_take_signal(void)
{
	// While a thread blocks a signal, the kernel gives it to another one, and interrupts that
	// one's wait even if the signal is ignored. So we block only the real-time signals, which
	// would lose their order if they were put off.
	struct kernel_action ours = { handle, SA_SIGINFO | SA_ONSTACK | SA_RESTART,
				      .mask = UINT64_MAX << (TICK_SIGNAL + 1) };
#if defined(__x86_64__)
	ours.flags |= RESTORER_FLAG;
	ours.restorer = tick_return;
#endif
	struct kernel_action found = { 0 };
	set_action(NULL, &found);
	if (found.handler == handle)
		return;
	STORE(&next_handler, found.handler);
	set_action(&ours, NULL);
}

void tick_restart_clock(void)
{
	counted_ns = 0;
}

// Whoever else blocks our signal blocks the next one too, which the C library also keeps.
bool tick_was_interrupted(const ucontext_t *context)
{
	uint64_t blocked = context->uc_sigmask.__val[0];
	return (blocked >> (TICK_SIGNAL - 1) & 3) == 1 && thread_has_timer() &&
	       !is_in_next_handler && signal_stack_was_in_use(context);
}
