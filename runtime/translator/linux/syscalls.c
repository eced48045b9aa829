// Makes the program's system calls, or does what they would have done.
#include <fcntl.h>
#include <linux/prctl.h>
#include <linux/sched.h>

#include "translator/base/vm_areas.h"
#include "translator/engine/detach.h"
#include "translator/engine/os.h"
#include "translator/linux/abi.h"
#include "translator/linux/clone.h"
#include "translator/linux/exec.h"
#include "translator/linux/hermetic.h"
#include "translator/linux/locked_memory.h"
#include "translator/linux/mappings.h"
#include "translator/linux/memory_file.h"
#include "translator/linux/memory_limits.h"
#include "translator/linux/own_file.h"
#include "translator/linux/signal_stack.h"
#include "translator/linux/signals.h"
#include "translator/linux/threads.h"

static long exit_for_program(struct thread *thread, long number, long status)
{
	if (!signals_hold(thread))
		return RESULT_RESTART;
	thread_exit(thread, number, status);
}

static long control_process(struct thread *thread, const uint64_t arguments[6])
{
	enum { DISPATCH_SYSTEM_CALLS = 59, DENY_WRITABLE_CODE = 65, SET_SHADOW_STACK = 75 };
	// As on a kernel that lacks them.
	if ((int)arguments[0] == DISPATCH_SYSTEM_CALLS || (int)arguments[0] == DENY_WRITABLE_CODE ||
	    (int)arguments[0] == SET_SHADOW_STACK)
		return -EINVAL;
	long result = program_call(SYS_prctl, arguments);
	if ((int)arguments[0] == PR_SET_NAME)
		thread_update_name(thread);
	return result;
}

// For calls that wait with another signal mask, which a handler then starts from.
static void note_waiting_mask(struct thread *thread, long number, const uint64_t arguments[6])
{
	uint64_t mask = 0;
	if (number == SYS_rt_sigsuspend)
		mask = arguments[0];
	else if (number == SYS_ppoll)
		mask = arguments[3];
	else if (number == SYS_epoll_pwait || number == SYS_epoll_pwait2)
		mask = arguments[4];
	else if (number == SYS_pselect6 && !program_read(&mask, arguments[5], sizeof(mask)))
		return;
	thread->has_waiting_mask = mask && program_read(&thread->waiting_mask, mask, sizeof(mask));
}

static long pass_on(struct thread *thread, long number, uint64_t arguments[6])
{
	long result;
	if (own_file_redirect(thread, number, arguments, &result))
		return result;
	thread_set_away(thread, true);
	result = shared->hermetic ? hermetic_call(thread, number, arguments)
				  : program_call(number, arguments);
	thread_set_away(thread, false);
	if (!failed(result))
		memory_file_note_call(number, arguments, result);
	if (!failed(result) && !shared->hermetic)
		hermetic_note_call(number, arguments);
	if (result == -EINTR && thread->pending)
		note_waiting_mask(thread, number, arguments);
	return result;
}

static long carry_out(struct thread *thread, long number, uint64_t arguments[6])
{
	const uint64_t *a = arguments;
	switch (number) {
	case SYS_mmap:
		return mapping_create(a[0], a[1], a[2], a[3], a[4], a[5]);
	case SYS_munmap:
		return mapping_remove(a[0], a[1]);
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		return mapping_protect(a[0], a[1], a[2], number == SYS_mprotect ? -1 : (int)a[3]);
	case SYS_mremap:
		return mapping_move(a);
	case SYS_madvise:
		return mapping_advise(a[0], a[1], a[2]);
	case SYS_brk:
		return mapping_set_break(a[0]);
	case SYS_shmat:
		return mapping_attach_segment(a[0], a[1], a[2]);
	case SYS_shmdt:
		return mapping_detach_segment(a[0]);
	case SYS_mlockall:
		return lock_all_memory(a[0]);
	case SYS_munlockall:
		return unlock_all_memory();
	case SYS_getrlimit:
	case SYS_setrlimit:
	case SYS_prlimit64:
		return memory_limits_call(thread, number, a);
	case SYS_rt_sigaction:
		return signal_set_action(thread, a[0], a[1], a[2], a[3]);
	case SYS_sigaltstack:
		return signal_set_stack(thread, a[0], a[1]);
	case SYS_fork:
		return clone_for_program(thread, (uint64_t[6]){ SIGCHLD });
	case SYS_vfork:
		return clone_for_program(thread, (uint64_t[6]){ CLONE_VM | CLONE_VFORK | SIGCHLD });
	case SYS_clone:
		return clone_for_program(thread, a);
	case SYS_unshare:
	case SYS_setns:
		thread->children_have_foreign_pids |= number == SYS_unshare
							      ? a[0] & CLONE_NEWPID
							      : !a[1] || (a[1] & CLONE_NEWPID);
		return program_call(number, a);
	case SYS_execve:
		return exec_for_program(thread, (uint64_t[6]){ AT_FDCWD, a[0], a[1], a[2] });
	case SYS_execveat:
		return exec_for_program(thread, a);
	case SYS_exit:
	case SYS_exit_group:
		return exit_for_program(thread, number, a[0]);
	case SYS_prctl:
		return control_process(thread, a);
	// C libraries do without these. The ranges of rseq would mean nothing in the cache.
	case SYS_clone3:
	case SYS_rseq:
		return -ENOSYS;
	default:
		return pass_on(thread, number, arguments);
	}
}

bool os_system_call(struct thread *thread)
{
	uint64_t arguments[6];
	long number = abi_read_system_call(thread, arguments);
	if (is_detaching)
		return false;
	if (number == SYS_rt_sigreturn)
		return signal_return(thread) != RESULT_RESTART;
	long result;
	if (!abi_system_call(number, arguments, &result))
		result = carry_out(thread, number, arguments);
	if (result == RESULT_RESTART)
		return false;
	abi_set_result(thread, result);
	return true;
}
