// Loops that are hard to count. The argument names one; each comment gives its flops.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

long size = 1000;
static volatile double sink = 1;
static double values[1000];
static int places[1000];
static jmp_buf escape;

// n
APART static void spin(long n)
{
	for (long i = 0; i < n; i++)
		sink = sink + 1;
}

APART static double square_and_add(double x)
{
	return x * x + 1;
}

static double (*volatile indirect)(double) = square_and_add;

// 4 * size, without those of spin(), which are 10 * size
APART static void callees(void)
{
	for (long i = 0; i < size; i++) {
		sink = square_and_add(i);
		spin(size / 100);
		sink = indirect(i);
	}
}

// 2 * size
APART static void small_calls(void)
{
	for (long i = 0; i < size; i++)
		sink = square_and_add(i);
}

// 2 * size
APART static void pointer_calls(void)
{
	for (long i = 0; i < size; i++)
		sink = indirect(i);
}

// None that can be seen.
APART static void library(void)
{
	for (long i = 0; i < size; i++)
		sink = strtod("1.5", NULL);
}

static void *worker(void *n)
{
	spin(*(long *)n);
	return NULL;
}

// spin() has 4 * size.
static void threads(void)
{
	pthread_t ids[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&ids[i], NULL, worker, &size);
	for (int i = 0; i < 4; i++)
		pthread_join(ids[i], NULL);
}

// 4000 * size: two forks, and then all four processes at once
APART static void forks(void)
{
	pid_t first = fork();
	pid_t second = fork();
	for (long i = 0; i < 1000 * size; i++)
		sink = sink + 1;
	while (wait(NULL) > 0)
		;
	if (!first || !second)
		_exit(0);
}

// 500
APART static void leave(const char *how)
{
	for (long i = 1; i < size; i++) {
		sink = sink + 1;
		if (i == 500 && *how == 'e')
			exit(3);
		if (i == 500 && *how == 'k')
			raise(SIGKILL);
		if (i == 500)
			longjmp(escape, 1);
	}
}

// size
APART static void jumps(void)
{
	static void *const volatile labels[] = { &&again, &&done };
	long i = 0;
again:
	sink = sink + 1;
	goto *labels[++i == size];
done:;
}

// count
APART static void variadic(long count, ...)
{
	va_list list;
	va_start(list, count);
	for (long i = 0; i < count; i++)
		sink = sink + va_arg(list, double);
	va_end(list);
}

// size, and 20 bytes for each
APART static void gather(double *restrict out, const double *in, const int *at, long n)
{
#pragma clang loop vectorize(enable)
	for (long i = 0; i < n; i++)
		out[i] = in[at[i]] * 3;
}

// n
APART static void parallel(double *out, long n)
{
#pragma omp parallel for num_threads(3)
	for (long i = 0; i < n; i++)
		out[i] *= 3;
}

// Two loops of equal steps, of which the second takes three times as many.
APART static void halves(long n)
{
	double x = sink;
	for (long i = 0; i < n; i++)
		x = x * 0.5 + 1;
	for (long i = 0; i < 3 * n; i++)
		x = x * 0.25 + 1;
	sink = x;
}

// Runs spin() as often as the input says.
static void input(void)
{
	char line[32];
	while (fgets(line, sizeof(line), stdin)) {
		spin(strtol(line, NULL, 10));
		printf("out %s", line);
		fprintf(stderr, "err %s", line);
	}
}

int main(int argc, char **argv)
{
	static double out[1000];
	const char *name = argc > 1 ? argv[1] : "";
	size = argc > 2 ? strtol(argv[2], NULL, 10) : size;
	if (!strcmp(name, "callees"))
		callees();
	if (!strcmp(name, "small-calls"))
		small_calls();
	if (!strcmp(name, "pointer-calls"))
		pointer_calls();
	if (!strcmp(name, "library"))
		library();
	if (!strcmp(name, "threads"))
		threads();
	if (!strcmp(name, "forks"))
		forks();
	if (!strcmp(name, "exit") || !strcmp(name, "kill") || !strcmp(name, "longjmp"))
		if (!setjmp(escape))
			leave(name);
	if (!strcmp(name, "jumps"))
		jumps();
	if (!strcmp(name, "variadic"))
		variadic(size / 250, 1.0, 2.0, 3.0, 4.0);
	if (!strcmp(name, "gather")) {
		values[argc] = places[argc] = argc;
		gather(out, values, places, size);
	}
	if (!strcmp(name, "parallel"))
		parallel(out, size);
	if (!strcmp(name, "halves"))
		halves(size);
	if (!strcmp(name, "spin"))
		spin(size);
	if (!strcmp(name, "input"))
		input();
	return out[0] != 0;
}
