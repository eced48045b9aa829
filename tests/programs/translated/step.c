// The oracle for counts. `step FUNCTION COMMAND...` single-steps the first call of the function at
// that address, or with 0 the whole program. Its status is the program's. The file `steps` gets:
//     step ADDRESS STACK_POINTER COMPLETED ITERATIONS FIRST_EIGHT_BYTES
//     signal ADDRESS STACK_POINTER RESTORER      where a signal interrupted the program
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned long peek(pid_t pid, unsigned long long address)
{
	return ptrace(PTRACE_PEEKTEXT, pid, address, NULL);
}

static bool repeats(unsigned long code)
{
	bool has_prefix = false;
	for (; code & 0xff && strchr("\xf2\xf3\x66\x67\x48", (char)code); code >>= 8)
		has_prefix |= (code & 0xfe) == 0xf2;
	return has_prefix && code & 0xff &&
	       strchr("\xa4\xa5\xa6\xa7\xaa\xab\xac\xad\xae\xaf", (char)code);
}

static void run_to(pid_t pid, unsigned long address)
{
	enum { BREAKPOINT = 0xcc };
	unsigned long code = peek(pid, address);
	ptrace(PTRACE_POKETEXT, pid, address, (code & ~0xffUL) | BREAKPOINT);
	ptrace(PTRACE_CONT, pid, NULL, NULL);
	waitpid(pid, NULL, 0);
	ptrace(PTRACE_POKETEXT, pid, address, code);
	ptrace(PTRACE_POKEUSER, pid, offsetof(struct user_regs_struct, rip), address);
}

// Returns the status of the program's end.
static int step(pid_t pid, bool ends_at_return, FILE *steps)
{
	int status = 0;
	struct user_regs_struct after;
	ptrace(PTRACE_GETREGS, pid, NULL, &after);
	unsigned long long first_stack = after.rsp;
	for (long signal_to_pass = 0; !ends_at_return || after.rsp <= first_stack;) {
		struct user_regs_struct before = after;
		unsigned long code = peek(pid, before.rip);
		ptrace(PTRACE_SINGLESTEP, pid, NULL, signal_to_pass);
		waitpid(pid, &status, 0);
		if (WIFEXITED(status))
			fprintf(steps, "step %llu %llu 1 0 %lu\n", before.rip, before.rsp, code);
		if (!WIFSTOPPED(status))
			return status;
		siginfo_t info;
		ptrace(PTRACE_GETREGS, pid, NULL, &after);
		ptrace(PTRACE_GETSIGINFO, pid, NULL, &info);
		bool is_trap = info.si_signo == SIGTRAP;
		// A step that delivers a signal stops at the handler, having run nothing.
		if (signal_to_pass)
			fprintf(steps, "signal %llu %llu %lu\n", before.rip, before.rsp,
				peek(pid, after.rsp));
		else
			fprintf(steps, "step %llu %llu %d %u %lu\n", before.rip, before.rsp,
				is_trap && !(repeats(code) && after.rip == before.rip),
				repeats(code) ? (unsigned)(before.rcx - after.rcx) : 0, code);
		signal_to_pass = !is_trap || info.si_code == SI_KERNEL ? info.si_signo : 0;
	}
	ptrace(PTRACE_DETACH, pid, NULL, NULL);
	waitpid(pid, &status, 0);
	return status;
}

int main(int count, char **words)
{
	pid_t pid = count > 2 ? fork() : -1;
	if (pid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(words[2], words + 2);
		_exit(127);
	}
	FILE *steps = fopen("steps", "w");
	if (pid < 0 || !steps || waitpid(pid, NULL, 0) < 0)
		return 125;
	unsigned long function = strtoul(words[1], NULL, 0);
	if (function)
		run_to(pid, function);
	int status = step(pid, function, steps);
	fclose(steps);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
