// Does what few programs do, and prints what came of it. The argument names one of `ways`.
#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../work.h"

enum { PAGE = 4096, TRAP_FLAG = 0x100, ARITHMETIC_FLAGS = 0x8d5 };

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
	sigaction(number,
		  &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags },
		  NULL);
}

static greg_t *registers_of(void *context)
{
	return ((ucontext_t *)context)->uc_mcontext.gregs;
}

// What the translator cannot follow.

static void use_gs(void)
{
	static long word = 42;
	long seen;
	syscall(SYS_arch_prctl, ARCH_SET_GS, &word);
	__asm__ volatile("mov %%gs:0, %0" : "=r"(seen)::"memory");
	printf("gs gave %ld\n", seen);
}

static void use_unset_gs(void)
{
	static long word = 43;
	long seen;
	__asm__ volatile("mov %%gs:(%1), %0" : "=r"(seen) : "r"(&word) : "memory");
	printf("gs gave %ld\n", seen);
}

// The carry flag and a vector register must outlast it.
static void return_far(void)
{
	double kept = 2.5;
	bool carry;
	__asm__ volatile("sub $128, %%rsp; mov %%cs, %%eax; push %%rax; lea 1f(%%rip), %%rax;"
			 "push %%rax; stc; lretq; 1: lea 128(%%rsp), %%rsp"
			 : "=@ccc"(carry), "+x"(kept)::"rax");
	printf("carry %d, kept %.1f\n", carry, kept);
}

static void call_as_32_bit(void)
{
	enum { GETPID = 20 };
	long result = GETPID;
	__asm__ volatile("int $0x80" : "+a"(result)::"r8", "r9", "r10", "r11");
	printf("own pid %d\n", result == getpid());
}

static volatile int steps;

static void count_step(int number, siginfo_t *info, void *context)
{
	(void)number;
	if (info->si_code != TRAP_TRACE)
		registers_of(context)[REG_EFL] |= TRAP_FLAG;
	else if (++steps == 3)
		registers_of(context)[REG_EFL] &= ~TRAP_FLAG;
}

static void step_by_popf(void)
{
	handle(SIGTRAP, count_step, 0);
	__asm__ volatile("sub $128, %%rsp; pushf; orl %0, (%%rsp); popf; nop; nop; add $128, %%rsp"
			 :
			 : "i"(TRAP_FLAG)
			 : "memory");
	printf("steps %d\n", steps);
}

static void step_by_handler(void)
{
	handle(SIGTRAP, count_step, 0);
	__asm__ volatile("int3; nop; nop; nop" ::: "memory");
	printf("steps %d\n", steps);
}

static void map_over_the_cache(void)
{
	enum { SIZE = 4 << 20 };
	char *fixed = mmap((void *)0x40000000, SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	printf("mapped at %p\n", memset(fixed, 0xcc, SIZE));
}

static void use_gs_and_spoil_vectors(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
	use_gs();
	__asm__ volatile("vzeroall");
}

static void use_gs_in_a_handler(void)
{
	static const long lanes[4] = { 1, 2, 3, 4 };
	long kept[4];
	long call = SYS_tkill;
	handle(SIGUSR2, use_gs_and_spoil_vectors, 0);
	__asm__ volatile("vmovdqu %2, %%ymm9; syscall; vmovdqu %%ymm9, %0"
			 : "=m"(kept), "+a"(call)
			 : "m"(lanes), "D"(gettid()), "S"(SIGUSR2)
			 : "rcx", "r11", "xmm9", "memory");
	printf("last lane %ld\n", kept[3]);
}

// What must go on working afterwards.

static char signal_stack[1 << 16];
static atomic_bool is_over;
static atomic_int running;
static _Thread_local volatile int signals_seen;
static volatile bool was_on_signal_stack;
static int wake_up[2];

static void note_signal(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	was_on_signal_stack = (size_t)((char *)context - signal_stack) < sizeof(signal_stack);
	signals_seen++;
}

static void *compute(void *unused)
{
	(void)unused;
	for (running++; !is_over;)
		burn(1000);
	raise(SIGUSR1);
	return (void *)(long)signals_seen;
}

static void *wait_for_byte(void *unused)
{
	char byte;
	(void)unused;
	running++;
	return (void *)read(wake_up[0], &byte, 1);
}

static void churn_heap(void)
{
	enum { COUNT = 64, SIZE = 60000 };
	static char *blocks[COUNT];
	for (int i = COUNT; i--;)
		free(blocks[i]);
	malloc_trim(0);
	for (int i = 0; i < COUNT; i++)
		memset(blocks[i] = malloc(SIZE), i, SIZE);
}

KEEP static void before(void)
{
	churn_heap();
}

KEEP static void afterwards(void)
{
	churn_heap();
	raise(SIGUSR1);
	sigset_t mask;
	sigprocmask(SIG_BLOCK, NULL, &mask);
	printf("signals %d, on their stack %d, blocked %d %d, heap grows %d\n", signals_seen,
	       was_on_signal_stack, sigismember(&mask, SIGHUP), sigismember(&mask, SIGINT),
	       sbrk(PAGE) != (void *)-1);
}

static void amid_threads(void (*action)(void))
{
	pthread_t threads[3];
	sigset_t mask;
	sigemptyset(&mask);
	sigaddset(&mask, SIGHUP);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) }, NULL);
	handle(SIGUSR1, note_signal, SA_ONSTACK);
	if (pipe(wake_up) != 0)
		exit(2);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, i ? compute : wait_for_byte, NULL);
	while (running < 3)
		sched_yield();
	before();
	action();
	afterwards();
	is_over = write(wake_up[1], "x", 1);
	for (int i = 0; i < 3; i++) {
		void *result;
		pthread_join(threads[i], &result);
		printf("thread gave %ld\n", (long)result);
	}
}

// What the translator does follow.

__asm__(".text; patched: mov $1, %eax; ret");
int patched(void);

static void patch_through_proc(void)
{
	int fd = open("/proc/self/mem", O_RDWR);
	off_t place = (off_t)patched + 1;
	for (char value = 2; value < 6; value++) {
		struct iovec part = { &value, 1 };
		int old = patched();
		lseek(fd, value < 4 ? place : 0, SEEK_SET);
		long written = value == 2   ? write(fd, &value, 1)
			       : value == 3 ? writev(fd, &part, 1)
			       : value == 4 ? pwrite(fd, &value, 1, place)
					    : pwritev(fd, &part, 1, place);
		printf("%d, wrote %ld, %d\n", old, written, patched());
	}
}

// From /proc/self/smaps: 1 if the mapping is locked, and 2 if that waits for faults.
static int lock_state(const void *address)
{
	char line[512];
	bool holds = false;
	int state = -1;
	FILE *file = fopen("/proc/self/smaps", "r");
	while (fgets(line, sizeof(line), file)) {
		char *rest;
		unsigned long start = strtoul(line, &rest, 16);
		if (*rest == '-')
			holds = start <= (unsigned long)address &&
				(unsigned long)address < strtoul(rest + 1, NULL, 16);
		else if (holds && strncmp(line, "VmFlags:", 8) == 0)
			state = !!strstr(line, " lo") + !!strstr(line, " lf");
	}
	fclose(file);
	return state;
}

static void print_locks(const char *step, int result)
{
	printf("%s: %s", step, result ? strerrorname_np(errno) : "done");
	char *fresh = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned char is_resident = 0;
	mincore(fresh, PAGE, &is_resident);
	printf(", code %d, stack %d, new mapping %d, filled %d\n", lock_state(printf),
	       lock_state(&fresh), lock_state(fresh), is_resident & 1);
	munmap(fresh, PAGE);
}

static void limit_locks(rlim_t bytes)
{
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, bytes });
}

static void lock_memory(void)
{
	print_locks("no flags", mlockall(MCL_ONFAULT));
	print_locks("current", mlockall(MCL_CURRENT));
	print_locks("future", mlockall(MCL_FUTURE));
	if (fork() == 0) {
		print_locks("child", 0);
		exit(0);
	}
	wait(NULL);
	print_locks("on fault", mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT));
	print_locks("unlocked", munlockall());
	limit_locks(1 << 20);
	print_locks("low limit", mlockall(MCL_CURRENT | MCL_FUTURE));
	limit_locks(0);
	print_locks("no right", mlockall(MCL_FUTURE));
}

// Each of these faults just before it would have overwritten the flags.
__asm__(".text\n"
	".type faults_at_once, @function; faults_at_once: cmpl $0, (%rdi); ret\n"
	".size faults_at_once, . - faults_at_once\n"
	".type faults_first, @function; faults_first: mov (%rdi), %eax; add $1, %eax; ret\n"
	".size faults_first, . - faults_first\n"
	"call_with_flags: push %rdx; popf; call *%rsi; ret");
void faults_at_once(const int *address), faults_first(const int *address);
void call_with_flags(const int *address, void (*function)(const int *), long flags);

static const int readable;

static void print_flags(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	printf("flags %llx\n", registers_of(context)[REG_EFL] & ARITHMETIC_FLAGS);
	registers_of(context)[REG_RDI] = (greg_t)&readable;
}

static void show_flags_to_a_handler(void)
{
	// They are translated before there is a handler.
	call_with_flags(&readable, faults_at_once, 0);
	call_with_flags(&readable, faults_first, 0);
	handle(SIGSEGV, print_flags, 0);
	for (int round = 0; round < 2; round++) {
		call_with_flags(NULL, faults_at_once, ARITHMETIC_FLAGS);
		call_with_flags(NULL, faults_first, ARITHMETIC_FLAGS);
	}
}

// What follows a branch is translated along with it, also if it never runs.
static void skip_gs(void)
{
	long sum;
	__asm__ volatile(
		"mov $5, %%r10d; mov $7, %%r11d; test %%esp, %%esp; jnz 1f; mov %%gs:(%%r11), %%r10\n"
		"1: lea (%%r10, %%r11), %0"
		: "=r"(sum)
		:
		: "r10", "r11", "cc");
	printf("sum %ld\n", sum);
}

static unsigned char *generated;
static bool should_rewrite;

__attribute__((used)) static void rewrite_caller(void)
{
	if (!should_rewrite)
		return;
	mprotect(generated, PAGE, PROT_READ | PROT_WRITE);
	// setc al; pop rcx; ret
	memcpy(generated + 3, (unsigned char[]){ 0x0f, 0x92, 0xc0, 0x59, 0xc3 }, 5);
	mprotect(generated, PAGE, PROT_READ | PROT_EXEC);
}

void returns_carry(void);
__asm__(".text\nreturns_carry: push %rax; call rewrite_caller; pop %rax; stc; ret");

static void read_flags_after_a_rewrite(void)
{
	generated = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	// push rcx; call rdi; xor eax, eax; pop rcx; ret
	memcpy(generated, (unsigned char[]){ 0x51, 0xff, 0xd7, 0x31, 0xc0, 0x59, 0xc3 }, 7);
	mprotect(generated, PAGE, PROT_READ | PROT_EXEC);
	for (int round = 0; round < 4; round++) {
		should_rewrite = round == 3;
		printf("%d", ((char (*)(void (*)(void)))generated)(returns_carry));
	}
	puts(" carries");
}

static const struct {
	const char *name;
	void (*action)(void);
	bool needs_company;
} ways[] = {
	{ "gs", use_gs, true },
	{ "unset_gs", use_unset_gs, true },
	{ "gs_in_handler", use_gs_in_a_handler, true },
	{ "far", return_far, true },
	{ "int80", call_as_32_bit, true },
	{ "popf", step_by_popf, true },
	{ "stepping_handler", step_by_handler, true },
	{ "fixed", map_over_the_cache, true },
	{ "patch", patch_through_proc, false },
	{ "lock", lock_memory, false },
	{ "skip_gs", skip_gs, false },
	{ "rewrite", read_flags_after_a_rewrite, false },
	{ "flags", show_flags_to_a_handler, false },
};

int main(int count, char **words)
{
	setlinebuf(stdout);
	for (size_t i = 0; count == 2 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (strcmp(words[1], ways[i].name) != 0)
			continue;
		if (ways[i].needs_company)
			amid_threads(ways[i].action);
		else
			ways[i].action();
		return 0;
	}
	return 2;
}
