// Once stripped, only `exported` keeps its name, and `hidden` lies right behind it.
#include "work.h"

void exported(long ms);
static void hidden(long ms);

void exported(long ms)
{
	hidden(ms);
}

KEEP static void hidden(long ms)
{
	for (long end = thread_cpu_ms() + ms; thread_cpu_ms() < end;)
		for (volatile int i = 0; i < 1000000; i++)
			continue;
}
