// confined FILTER: allocates 100 bytes, sets a seccomp filter that kills the process for one system
// call, and goes on to release them, allocate 200, and run a program. The filter "reboot" forbids
// that call, and "mremap" one that only the tracer needs; "prctl" also goes by an argument.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "traced.h"

static void *volatile block;

CALLED void *after(void *unused)
{
	free(block);
	block = malloc(200);
	return unused;
}

int main(int count, char **words)
{
	CHECK(count == 2);
	int by_argument = strcmp(words[1], "prctl") == 0;
	int forbidden = by_argument			  ? SYS_prctl
			: strcmp(words[1], "mremap") == 0 ? SYS_mremap
							  : SYS_reboot;
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, forbidden, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_GET_NAME, 0, by_argument),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };
	block = malloc(100);
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK((by_argument ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
			   : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter)) == 0);
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, after, NULL) == 0 && pthread_join(thread, NULL) == 0);
	return execl("/bin/echo", "echo", "done", (char *)NULL);
}
