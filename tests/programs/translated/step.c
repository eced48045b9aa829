// The oracle for counts: single-steps a program, and writes "ADDRESS COMPLETED ITERATIONS" for each
// step to the file `steps`. Its status is the program's.
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static bool repeats(pid_t pid, unsigned long long address)
{
	long word = ptrace(PTRACE_PEEKTEXT, pid, address, NULL);
	bool has_prefix = false;
	for (; word & 0xff && strchr("\xf2\xf3\x66\x67\x48", (char)word);
	     word = (long)((unsigned long)word >> 8))
		has_prefix |= (word & 0xfe) == 0xf2;
	return has_prefix && word & 0xff &&
	       strchr("\xa4\xa5\xa6\xa7\xaa\xab\xac\xad\xae\xaf", (char)word);
}

int main(int count, char **words)
{
	pid_t pid = count > 1 ? fork() : -1;
	if (pid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(words[1], words + 1);
		_exit(127);
	}
	int status = 0;
	FILE *steps = fopen("steps", "w");
	if (pid < 0 || !steps || waitpid(pid, &status, 0) < 0)
		return 125;
	struct user_regs_struct after;
	ptrace(PTRACE_GETREGS, pid, NULL, &after);
	for (long signal_to_pass = 0;;) {
		struct user_regs_struct before = after;
		bool is_repeated = repeats(pid, before.rip);
		ptrace(PTRACE_SINGLESTEP, pid, NULL, signal_to_pass);
		waitpid(pid, &status, 0);
		if (WIFEXITED(status))
			fprintf(steps, "%llu 1 0\n", before.rip);
		if (!WIFSTOPPED(status))
			break;
		siginfo_t info;
		ptrace(PTRACE_GETREGS, pid, NULL, &after);
		ptrace(PTRACE_GETSIGINFO, pid, NULL, &info);
		// A step that delivers a signal stops at the handler, having run nothing.
		bool has_run = !signal_to_pass;
		bool is_trap = info.si_signo == SIGTRAP;
		signal_to_pass = !is_trap || info.si_code == SI_KERNEL ? info.si_signo : 0;
		if (has_run)
			fprintf(steps, "%llu %d %u\n", before.rip,
				is_trap && !(is_repeated && after.rip == before.rip),
				is_repeated ? (unsigned)(before.rcx - after.rcx) : 0);
	}
	fclose(steps);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
