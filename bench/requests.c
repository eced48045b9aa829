// requests COUNT SLOW: a server whose request number SLOW waits for 50 ms. Each makes three calls.
// requests clock COUNT: only reads the clock twice for each of so many calls.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../runtime/wire/trace_event.h"

#define CALLED __attribute__((noinline, weak))

long parse(long number);
void stall(void);
long reply(long key);
long handle(long number, long slow);

CALLED long parse(long number)
{
	return number * 7919 % 100003;
}

CALLED void stall(void)
{
	usleep(50000);
}

CALLED long reply(long key)
{
	return key + 1;
}

CALLED long handle(long number, long slow)
{
	long key = parse(number);
	if (number == slow)
		stall();
	return reply(key) + 1;
}

int main(int count, char **words)
{
	if (count != 3)
		return 2;
	long first = strtol(words[1], NULL, 10), second = strtol(words[2], NULL, 10);
	volatile uint64_t sum = 0;
	long reads = strcmp(words[1], "clock") == 0 ? 2 * second : 0;
	for (long read = 0; read < reads; read++)
		sum = trace_ticks();
	for (long number = 0; number < first; number++)
		sum = handle(number, second);
	(void)sum;
	return 0;
}
