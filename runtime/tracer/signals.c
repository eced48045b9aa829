#include "signals.h"

#include "common/system.h"

enum { LAST_SIGNAL = 64, CANCEL_SIGNAL = 32, CALLS_FOR_EACH_SCAN = 32 };

static uint64_t last_handled;

static bool has_handler(int number)
{
	uintptr_t action[4] = { 0 }; // the kernel's struct sigaction, which starts with the handler
	system_call(SYS_rt_sigaction, number, NULL, action, sizeof(uint64_t));
	return action[0] != (uintptr_t)SIG_DFL && action[0] != (uintptr_t)SIG_IGN;
}

// The kernel drops an ignored signal, such as SIGCHLD, only if it is not blocked. Otherwise it
// wakes another thread for it, whose system call may then fail or come back short. So only signals
// with a handler are blocked. glibc's cancellation signal is always blocked, since pthread_cancel()
// installs its handler just before sending it.
static uint64_t block_handled(uint64_t candidates)
{
	uint64_t handled = 0, old = 0;
	for (int number = 1; number <= LAST_SIGNAL; number++)
		if (candidates >> (number - 1) & 1 && has_handler(number))
			handled |= UINT64_C(1) << (number - 1);
	if (candidates == UINT64_MAX)
		STORE(&last_handled, handled);
	handled |= UINT64_C(1) << (CANCEL_SIGNAL - 1);
	system_call(SYS_rt_sigprocmask, SIG_BLOCK, &handled, &old, sizeof(old));
	return old;
}

uint64_t signals_block(void)
{
	return block_handled(UINT64_MAX);
}

uint64_t signals_block_quickly(void)
{
	static uint32_t calls;
	return block_handled(ADD(&calls, 1) % CALLS_FOR_EACH_SCAN ? LOAD(&last_handled)
								  : UINT64_MAX);
}

void signals_set_mask(uint64_t mask)
{
	system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}
