#include "process/ptrace_stop.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

// The kernel's internal error codes that ask for a system call to be restarted.
enum { FIRST_RESTART_CODE = 512, ERESTARTNOINTR = 513, LAST_RESTART_CODE = 516 };

int ptrace_stop_begin(struct ptrace_stop *stop, pid_t tid)
{
	*stop = (struct ptrace_stop){ { arch_host(), tid } };
	int os_code = tracee_seize(&stop->tracee);
	if (!os_code)
		ptrace_stop_hurry(stop);
	return os_code;
}

void ptrace_stop_hurry(const struct ptrace_stop *stop)
{
	ptrace(PTRACE_INTERRUPT, stop->tracee.tid, NULL, NULL);
}

pid_t ptrace_stop_next(pid_t own_child, enum tracee_event *event, siginfo_t *signal)
{
	struct tracee tracee = { arch_host() };
	*event = tracee_wait(&tracee, false);
	*signal = tracee.signal;
	if (*event != TRACEE_GONE)
		return tracee.tid;
	// The parent of a traced thread learns of its end only after the tracer has waited for it.
	siginfo_t info = { 0 };
	int options = WEXITED | WNOHANG | __WALL | __WNOTHREAD;
	if (waitid(P_ALL, 0, &info, options | WNOWAIT) != 0 || info.si_code == CLD_TRAPPED ||
	    !info.si_pid || info.si_pid == own_child)
		return 0;
	waitid(P_PID, info.si_pid, &info, options);
	return info.si_pid;
}

// The number of the system call that the stop came in, or -1.
static int64_t call_in_progress(const struct tracee *tracee, uint64_t *words)
{
	const struct syscall_convention *call = &tracee->arch->syscall;
	return call->tracer_can_restart && tracee_read_words(tracee, words)
		       ? (int64_t)words[call->entered_word]
		       : -1;
}

enum ptrace_stop_finding ptrace_stop_look(const struct ptrace_stop *stop)
{
	uint64_t words[ARCH_MAX_PTRACE_WORDS];
	if (call_in_progress(&stop->tracee, words) < 0)
		return FOUND_AT_WORK;
	int64_t code = -(int64_t)words[stop->tracee.arch->syscall.result_word];
	bool would_restart =
		code >= FIRST_RESTART_CODE && code <= LAST_RESTART_CODE && code != ERESTARTNOINTR;
	return code == EINTR || would_restart ? FOUND_FALLING_ASLEEP : FOUND_IN_CALL;
}

static bool write_the_rest(struct ptrace_stop *stop)
{
	const struct syscall_convention *call = &stop->tracee.arch->syscall;
	int64_t number = call_in_progress(&stop->tracee, stop->words);
	int64_t done = (int64_t)stop->words[call->result_word];
	if ((number != SYS_write && number != SYS_sendto) || done <= 0 ||
	    (uint64_t)done >= stop->words[call->argument_words[2]])
		return false;
	uint64_t words[ARCH_MAX_PTRACE_WORDS];
	memcpy(words, stop->words, sizeof(words));
	words[call->argument_words[1]] += done;
	words[call->argument_words[2]] -= done;
	words[call->result_word] = -ERESTARTNOINTR;
	stop->is_writing = tracee_write_words(&stop->tracee, words) &&
			   ptrace(PTRACE_SYSCALL, stop->tracee.tid, NULL, NULL) == 0;
	return stop->is_writing;
}

// Follows the second part of a split write. At its end the program gets its registers back, with
// the sum of both parts as the result. Returns whether the thread has been let go.
static bool follow_write(struct ptrace_stop *stop, enum tracee_event event)
{
	const struct tracee *tracee = &stop->tracee;
	bool is_at_call = event == TRACEE_SIGNAL && tracee_is_at_call(tracee);
	if (is_at_call && !stop->is_in_call) {
		stop->is_in_call = true;
		ptrace(PTRACE_SYSCALL, tracee->tid, NULL, NULL);
		return false;
	}
	uint64_t words[ARCH_MAX_PTRACE_WORDS];
	uint8_t result = tracee->arch->syscall.result_word;
	if (stop->is_in_call && tracee_read_words(tracee, words) && (int64_t)words[result] > 0)
		stop->words[result] += words[result];
	tracee_write_words(tracee, stop->words);
	tracee_detach(tracee, is_at_call ? TRACEE_CONTINUED : event);
	return true;
}

bool ptrace_stop_end(struct ptrace_stop *stop, enum tracee_event event)
{
	if (event == TRACEE_GONE)
		return true;
	if (event == TRACEE_EXEC) {
		tracee_restore_privileges(&stop->tracee);
		return true;
	}
	if (stop->is_writing)
		return follow_write(stop, event);
	if (event == TRACEE_CONTINUED && write_the_rest(stop))
		return false;
	tracee_detach(&stop->tracee, event);
	return true;
}
