// recursion N: makes 2 * fib(N + 1) - 1 calls of a function that does next to nothing.
#include <stdio.h>
#include <stdlib.h>

static __attribute__((noinline)) long fib(long n)
{
	long result = n < 2 ? n : fib(n - 1) + fib(n - 2);
	__asm__ volatile("" : "+r"(result));
	return result;
}

int main(int count, char **words)
{
	printf("%ld\n", fib(count > 1 ? strtol(words[1], NULL, 10) : 0));
	return 0;
}
