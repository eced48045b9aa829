// cut_short FILE COMMAND...: runs the command until the file holds something, and then kills it
// with all its processes.
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words)
{
	if (count < 3)
		return 2;
	pid_t pid = fork();
	if (pid == 0) {
		setpgid(0, 0);
		execvp(words[2], words + 2);
		_exit(2);
	}
	for (struct stat info; stat(words[1], &info) != 0 || !info.st_size; usleep(10000))
		if (waitpid(pid, NULL, WNOHANG) != 0)
			return 1;
	kill(-pid, SIGKILL);
	return waitpid(pid, NULL, 0) != pid;
}
