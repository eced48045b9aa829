// Inlined functions that share their short names. Each loop runs a number of rounds of its own.
volatile long sink;

#define INLINE __attribute__((always_inline))
#define SPIN(rounds)                       \
	for (int i = 0; i < (rounds); i++) \
	(sink = sink + i)

// clang-format off
namespace {
struct Cell {
	INLINE void run(int n) const { SPIN(n); } // 1
	INLINE void run(const char *, unsigned long n) { SPIN((int)n); } // 2
};
}

namespace geo {
struct Grid {
	INLINE Grid(int n) { SPIN(n); } // 7
	INLINE void run(int n) { SPIN(n); } // 3
};
template <class F> INLINE inline void call(F f, int (*)(char), int n) { f(n); SPIN(n); }
static inline INLINE void both(int n) { SPIN(n); } // 8
}

__attribute__((noinline)) void first(int n)
{
	[](int k) INLINE { SPIN(k); }(4 * n); // 4
}

__attribute__((noinline)) void second(int n)
{
	geo::call([](int k) INLINE { SPIN(k); }, 0, 5 * n); geo::call([](int k) INLINE { SPIN(k); }, 0, 6 * n); // 5
}
// clang-format on

int main(int count, char **words)
{
	int n = 100000 * count;
	Cell().run(n);
	Cell().run(*words, 2 * n);
	geo::Grid(7 * n).run(3 * n);
	first(n);
	second(n);
	// Once inlined, and once not.
	void (*volatile both)(int) = geo::both;
	geo::both(4 * n);
	both(4 * n);
}
