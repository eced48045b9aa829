// secluded [proc]: two children, each the first process of a PID namespace, call leaf() 1000 times
// while both are alive, and then 1000 times more. With `proc`, they first mount their own /proc.
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

CALLED void leaf(void)
{
	STAY();
}

UNTRACED static void leaves(void)
{
	for (int i = 0; i < 1000; i++)
		leaf();
}

UNTRACED static int await_children(void)
{
	for (int status; wait(&status) > 0;)
		CHECK(status == 0);
	return 0;
}

UNTRACED int main(int count, char **words)
{
	(void)words;
	int meeting[2];
	char byte;
	CHECK(pipe(meeting) == 0);
	int is_parent = 1;
	for (int i = 0; i < 2 && is_parent; i++)
		is_parent = fork() != 0;
	if (!is_parent)
		CHECK(unshare(CLONE_NEWPID | CLONE_NEWNS) == 0);
	if (is_parent || fork()) {
		close(meeting[1]);
		return await_children();
	}
	CHECK(getpid() == 1 && (count == 1 || mount("proc", "/proc", "proc", 0, NULL) == 0));
	leaves();
	close(meeting[1]);
	CHECK(read(meeting[0], &byte, 1) == 0);
	leaves();
	return 0;
}
