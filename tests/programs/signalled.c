// Prints the number of each signal that it gets, and ends when its input does. With "dies" it
// handles none, and with "leaves" it first makes a process group of its own.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void say(int number, siginfo_t *info, void *context)
{
	(void)context;
	char line[] = { (char)('0' + number / 10), (char)('0' + number % 10), ' ',
			(char)(info->si_code == SI_QUEUE ? info->si_value.sival_int : '-'), '\n' };
	if (write(STDOUT_FILENO, line, sizeof(line)) < 0)
		_exit(1);
}

int main(int count, char **words)
{
	const char *mode = count > 1 ? words[1] : "";
	if (strcmp(mode, "leaves") == 0)
		setpgid(0, 0);
	struct sigaction action = { .sa_sigaction = say, .sa_flags = SA_SIGINFO | SA_RESTART };
	for (int number = 1; number < SIGRTMAX && strcmp(mode, "dies") != 0; number++)
		if (number != SIGCONT)
			sigaction(number, &action, NULL);
	printf("ready %d\n", getpid());
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	return 3;
}
