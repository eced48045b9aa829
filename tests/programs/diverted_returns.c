// Small functions that do not always return to where they were called from, that fault inside
// their frame, or that a pointer takes turns with. For x86-64. The status is 0 if all went as on
// the CPU.
#include <signal.h>
#include <sys/mman.h>

#include "work.h"

enum { CALLS = 1000, PAGE_SIZE = 4096 };

// If rcx is odd, it skips the three bytes after its call. It tells that by the carry flag.
__asm__(".text\n"
	".type skip_if_odd, @function\n"
	"skip_if_odd:\n"
	"	mov %ecx, %eax\n"
	"	and $1, %eax\n"
	"	lea (%rax,%rax,2), %rax\n"
	"	add %rax, (%rsp)\n"
	"	bt $0, %ecx\n"
	"	ret\n"
	".size skip_if_odd, . - skip_if_odd\n");

static volatile double sink;
static double page[PAGE_SIZE / sizeof(double)] __attribute__((aligned(PAGE_SIZE)));

KEEP static int with_skips(void)
{
	long even = 0, odd = 0, sum = 0;
	for (long i = 0; i < CALLS; i++) {
		long turn = i;
		__asm__ volatile("lea -128(%%rsp), %%rsp; call skip_if_odd; inc %0; adc $0, %1;"
				 "lea 128(%%rsp), %%rsp"
				 : "+d"(even), "+S"(odd), "+c"(turn)
				 :
				 : "rax", "cc");
		sum += turn;
		sink = sink + 1;
	}
	return even == CALLS / 2 && odd == CALLS / 2 && sum == CALLS * (CALLS - 1) / 2;
}

KEEP static void add_in_frame(double x)
{
	__asm__ volatile("" ::: "rbx", "r12");
	page[0] += x;
}

KEEP static int with_faults(void)
{
	for (long i = 0; i < CALLS; i++) {
		if (i % 10 == 0)
			mprotect(page, PAGE_SIZE, PROT_READ);
		add_in_frame(1);
	}
	return page[0] == CALLS;
}

KEEP static double once(double x)
{
	return x + 1;
}

KEEP static double thrice(double x)
{
	return (x + 3) * sink - 1;
}

KEEP static int with_pointers(void)
{
	static double (*volatile const steps[])(double) = { once, thrice };
	double x = 0;
	sink = 1;
	for (long i = 0; i < CALLS; i++)
		x = steps[i % 2](x);
	return x == 1.5 * CALLS;
}

static void on_fault(int number)
{
	(void)number;
	// NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): a bare system call
	mprotect(page, PAGE_SIZE, PROT_READ | PROT_WRITE);
}

int main(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault }, NULL);
	return !with_skips() || !with_faults() || !with_pointers();
}
