// All time goes to the line marked "hot", inlined twice over into `outer`.
#include "work.h"

#define INLINE static inline __attribute__((always_inline))

INLINE void inner(void) // declares inner
{
	__asm__ volatile("mov $1000000, %%ecx; 1: dec %%ecx; jnz 1b" : : : "ecx"); // hot
}

INLINE void middle(void)
{
	inner(); // calls inner
}

KEEP static void outer(void) // declares outer
{
	while (thread_cpu_ms() < 200)
		middle(); // calls middle
}

int main(void)
{
	outer();
	return 0;
}
