// Closing all descriptors, on kernels with and without close_range().
#include "base/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unit.h"

enum { FIRST = 10, END = 600 };

static bool refuse_close_range(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close_range, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

static bool leaves_only_those_below(void)
{
	int null = open("/dev/null", O_RDONLY);
	for (int fd = 0; fd < END; fd++)
		dup2(null, fd);
	close_descriptors_from(FIRST);
	for (int fd = 0; fd <= END; fd++)
		if ((fcntl(fd, F_GETFD) >= 0) != (fd < FIRST))
			return false;
	return true;
}

TEST(all_from_the_first_are_closed)
{
	for (int is_old_kernel = 0; is_old_kernel <= 1; is_old_kernel++) {
		pid_t child = fork();
		if (child == 0)
			_exit((is_old_kernel && !refuse_close_range()) ||
			      !leaves_only_those_below());
		int status = -1;
		waitpid(child, &status, 0);
		assert_int_equal(status, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(all_from_the_first_are_closed) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
