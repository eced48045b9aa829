// Two instances of one template and a lambda, each with a third of the time.
#include "work.h"

namespace demo
{
template <typename T> struct Grinder {
	KEEP static void grind(T milliseconds)
	{
		burn_ms(milliseconds);
	}
};

KEEP void run()
{
	auto lambda = []() KEEP { burn_ms(100); };
	Grinder<int>::grind(100);
	Grinder<long>::grind(100);
	lambda();
}
} // namespace demo

int main()
{
	demo::run();
	return 0;
}
