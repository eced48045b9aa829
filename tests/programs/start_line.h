// Lets a test attach to a program before its work begins.
#pragma once

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "work.h"

// Prints the process id, and computes until a byte of input comes, so that there is work to sample.
KEEP static void await_start(void)
{
	setlinebuf(stdout);
	printf("%d\n", getpid());
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) <= 0)
		burn(1000000);
	if (getchar() == EOF)
		exit(2);
}
