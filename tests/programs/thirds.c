// Expect: caller_three() has three times the samples of caller_one(), all of them in burn().
// It prints nothing, so that perf can write to standard output.
#include "work.h"

KEEP static void caller_three(void)
{
	burn(3000000);
}

KEEP static void caller_one(void)
{
	burn(1000000);
}

int main(void)
{
	while (thread_cpu_ms() < 150) {
		caller_three();
		caller_one();
	}
	return 0;
}
