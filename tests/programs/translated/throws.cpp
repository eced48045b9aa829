// An exception passes through four calls and their destructors. The work after it is the catcher's.
#include <stdexcept>

static volatile int sink;

struct Guard {
	~Guard()
	{
		sink = sink + 1;
	}
};

__attribute__((noinline)) void thrower(int depth)
{
	Guard guard;
	if (!depth)
		throw std::runtime_error("thrown");
	thrower(depth - 1);
}

__attribute__((noinline)) void afterwards()
{
	sink = sink + 100;
}

__attribute__((noinline)) void catcher()
{
	try {
		thrower(3);
	} catch (const std::exception &) {
		sink = sink + 10;
	}
	afterwards();
}

int main() // NOLINT(bugprone-exception-escape): catcher() catches it
{
	catcher();
	return sink;
}
