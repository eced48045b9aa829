// Usage: tally ROUNDS [ENDING [family]]. ENDING is an exit status, or "crash".
// Expect: spin() runs two instructions a round and two more. A family calls it once before a fork,
// once in the child, and once after an exec.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void spin(long rounds);
__asm__(".text; .globl spin; .type spin, @function\n"
	"spin: mov %rdi, %rax; 1: dec %rax; jnz 1b; ret\n"
	".size spin, . - spin");

int main(int count, char **words)
{
	long rounds = strtol(words[1], NULL, 10);
	spin(rounds);
	if (count > 3) {
		if (fork() == 0) {
			spin(rounds);
			_exit(0);
		}
		wait(NULL);
		execl(words[0], words[0], words[1], words[2], NULL);
	}
	char folder[4096];
	puts(getcwd(folder, sizeof(folder)));
	if (count > 2 && strcmp(words[2], "crash") == 0)
		raise(SIGSEGV);
	return count > 2 ? (int)strtol(words[2], NULL, 10) : 0;
}
