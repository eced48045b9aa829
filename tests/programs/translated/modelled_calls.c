// Calls of many shapes, whose events differ from caller to caller. It is built without a C library,
// and has its own stack, so that its addresses are the same under any tool.
#define KEPT __attribute__((noipa))
enum { LINE = 64, LINES = 16384 };

static volatile char bytes[4][LINES * LINE] __attribute__((aligned(4096)));
char stack[65536] __attribute__((aligned(4096)));
// Valgrind 3.24 reads no symbols from a file without initialised data.
char initialised = 1;

// Valgrind leaves out a read whose value is not used.
KEPT int walk(volatile char *at, int step, int count)
{
	int sum = 0;
	for (int i = 0; i < count; i++)
		sum += at[i * step];
	return sum;
}

KEPT void relay(volatile char *at, int step, int count)
{
	walk(at, step, count);
	at[0] = 1;
}

// Expect: nearly all instructions of `walk`, and none of its misses but the first.
KEPT void hits(void)
{
	relay(bytes[0], 0, 50 * LINES);
	bytes[0][0] = 1;
}

// Expect: a miss for each line.
KEPT void misses(void)
{
	relay(bytes[1], LINE, LINES);
	bytes[0][0] = 1;
}

KEPT void by_tail_call(int count)
{
	walk(bytes[2], LINE, count);
}

KEPT int odd(int n);

KEPT int even(int n)
{
	bytes[3][n * 4096]++;
	return n ? odd(n - 1) * 3 + n : 1;
}

KEPT int odd(int n)
{
	by_tail_call(n);
	return n ? even(n - 1) * 5 + n : 0;
}

KEPT int tree(int n)
{
	int sum = n < 2 ? n : tree(n - 1) ^ tree(n - 2);
	bytes[3][n * 8192] = (char)sum;
	return sum + bytes[2][n * 4096 + 5 * LINE] + 1;
}

// Expect: its call is still open at the end.
KEPT void leaves(void)
{
	walk(bytes[0], LINE, 100);
	__asm__ volatile("syscall" : : "a"(231), "D"(0));
}

KEPT void run(void)
{
	static int (*volatile const targets[])(int) = { even, tree, tree, odd };
	hits();
	misses();
	for (int i = 0; i < 400; i++)
		targets[i % 4](i % 13);
	leaves();
	bytes[0][0] = 1;
}

__asm__(".globl _start; .type _start, @function; _start: lea stack + 65536(%rip), %rsp; call run\n"
	".size _start, . - _start");
