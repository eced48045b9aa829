// Runs a command while another process, which is no child of that command, keeps a CPU busy.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

KEEP static void in_the_background(void)
{
	for (;;)
		burn(1000000);
}

int main(int count, char **words)
{
	pid_t busy = count > 1 ? fork() : -1;
	if (busy < 0)
		return 2;
	if (busy == 0)
		in_the_background();
	if (fork() == 0) {
		execvp(words[1], words + 1);
		_exit(2);
	}
	int status;
	wait(&status);
	kill(busy, SIGKILL);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 2;
}
