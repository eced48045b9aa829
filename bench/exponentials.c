// A loop around a library's function, which the translator cannot copy into the loop.
#include <math.h>

enum { COUNT = 30000000 };

int main(int argc, char **argv)
{
	(void)argv;
	double sum = 0;
	for (int i = 0; i < COUNT; i++)
		sum += exp((double)(argc * i) / COUNT);
	return sum > COUNT ? 0 : 2;
}
