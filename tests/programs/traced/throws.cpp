// 10 times: 4 dives that an exception ends, and then a call of `after` from the function that
// caught it. Each round also leaks 100 bytes from new.
#include "traced.h"

namespace deep
{
CALLED void dive(int depth)
{
	if (depth == 0)
		throw depth;
	if (depth > 0)
		dive(depth - 1);
	STAY();
}
} // namespace deep

char *volatile kept;

CALLED void after()
{
	kept = new char[100];
}

int main() // NOLINT: it catches all
{
	for (int i = 0; i < 10; i++) {
		try {
			deep::dive(3);
		} catch (int) {
			after();
		}
	}
	return 0;
}
