// Starts a program in the way that the first argument names, with the arguments "a" and "b".
#define _GNU_SOURCE
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	if (count != 3)
		return 2;
	const char *way = arguments[1];
	char *program = arguments[2];
	char *words[] = { program, "a", "b", NULL };
	pid_t pid = 0;
	if (strcmp(way, "execve") == 0)
		execve(program, words, environ);
	else if (strcmp(way, "execv") == 0)
		execv(program, words);
	else if (strcmp(way, "execvp") == 0)
		execvp(program, words);
	else if (strcmp(way, "execvpe") == 0)
		execvpe(program, words, environ);
	else if (strcmp(way, "execl") == 0)
		execl(program, program, "a", "b", NULL);
	else if (strcmp(way, "execlp") == 0)
		execlp(program, program, "a", "b", NULL);
	else if (strcmp(way, "execle") == 0)
		execle(program, program, "a", "b", NULL, environ);
	else if (strcmp(way, "posix_spawn") == 0)
		posix_spawn(&pid, program, NULL, NULL, words, environ);
	else if (strcmp(way, "posix_spawnp") == 0)
		posix_spawnp(&pid, program, NULL, NULL, words, environ);
	else if (strcmp(way, "syscall") == 0)
		syscall(SYS_execve, program, words, environ);
	char command[4096];
	snprintf(command, sizeof(command), "%s a b", program);
	if (strcmp(way, "system") == 0)
		return system(command) != 0; // NOLINT: that is the way to be tested
	return !pid || waitpid(pid, NULL, 0) != pid;
}
