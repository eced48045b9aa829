// The fixed part of the programs of random_compiled.py. `stepped` runs their functions.
#include "random_calls.h"

#include <cstdio>

unsigned long state = 1;
int allowance, throws_left;
bool can_throw;
sigjmp_buf *catcher;

FUNCTION void cleanup()
{
	state += 5;
}

// No exception may leave a handler, or the C library.
FUNCTION void on_signal(int)
{
	bool could_throw = can_throw;
	can_throw = false;
	functions[next() % FUNCTIONS]();
	can_throw = could_throw;
}

FUNCTION int compare(const void *, const void *)
{
	on_signal(0);
	return next() % 2 ? 1 : -1;
}

FUNCTION void stepped()
{
	for (Function *function : functions) {
		allowance = 20;
#ifdef THROWS
		can_throw = true;
		throws_left = THROWS;
		try {
			function();
		} catch (int) {
			state++;
		}
#else
		function();
#endif
	}
}

int main()
{
	struct sigaction action = {};
	action.sa_handler = on_signal;
	action.sa_flags = SA_NODEFER;
	sigaction(SIGUSR1, &action, nullptr);
#ifdef THROWS
	// The first exception of a static program sorts its unwind data, which is too long to step.
	try {
		throw 0;
	} catch (int) {
		state++;
	}
#endif
	stepped();
	printf("%lu\n", state);
}
