// Calls spin() in the way that its argument names. spin(N) runs 2N + 1 instructions.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "../../../include/sear.h"

#define KEPT __attribute__((noinline, used, visibility("default")))
#define FUNCTION(name, code)                                                          \
	__asm__(".text\n.globl " name "\n.type " name ", @function\n" name ":\n" code \
		"\n.size " name ", . - " name)

void spin(long rounds);
void ping(long turns);
// Ten instructions for each call with N of 2 or more, or 13 on RISC-V, and three for the others.
long tree(long n);
// On x86-64, four instructions for each call but the last, which has three.
void sink_to(long depth);

#if defined(__x86_64__)
FUNCTION("spin", "1: dec %rdi; jnz 1b; ret");
FUNCTION("ping", "dec %rdi; jnz pong; ret");
FUNCTION("pong", "lea ping(%rip), %rax; jmp *%rax");
FUNCTION(
	"tree",
	"cmp $2, %rdi; jb 1f; push %rdi; dec %rdi; call tree; pop %rdi; sub $2, %rdi; call tree; nop; 1: ret");
FUNCTION("sink_to", "dec %rdi; jz 1f; call sink_to; 1: ret");
#define SPIN_SEVEN() __asm__ volatile("mov $7, %%edi; call spin" ::: "rdi", "cc")
#define SPOIL_FLOATS() __asm__ volatile("xorps %%xmm0, %%xmm0" ::: "xmm0")
#define FILL(at, size) __asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(0) : "memory")
#elif defined(__aarch64__)
FUNCTION("spin", "1: subs x0, x0, 1; b.ne 1b; ret");
FUNCTION("ping", "subs x0, x0, 1; b.ne pong; ret");
FUNCTION("pong", "adr x16, ping; br x16");
FUNCTION("tree", "cmp x0, 2; b.lo 1f; stp x0, x30, [sp, -16]!; sub x0, x0, 1; bl tree;"
		 "ldr x0, [sp]; sub x0, x0, 2; bl tree; ldp x0, x30, [sp], 16; 1: ret");
FUNCTION("sink_to",
	 "subs x0, x0, 1; b.eq 1f; str x30, [sp, -16]!; bl sink_to; ldr x30, [sp], 16; 1: ret");
#define SPIN_SEVEN() __asm__ volatile("mov x0, 7; bl spin" ::: "x0", "x30", "cc")
#define SPOIL_FLOATS() __asm__ volatile("movi v0.2d, 0" ::: "v0")
#define FILL(at, size) memset(at, 0, size)
#else
FUNCTION("spin", "1: addi a0, a0, -1; bnez a0, 1b; ret");
FUNCTION("ping", "addi a0, a0, -1; bnez a0, pong; ret");
FUNCTION("pong", ".option push; .option norelax; tail ping; .option pop");
FUNCTION("tree",
	 "li t1, 2; blt a0, t1, 1f; addi sp, sp, -16; sd ra, 8(sp); sd a0, (sp); addi a0, a0, -1;"
	 "jal tree; ld a0, (sp); addi a0, a0, -2; jal tree; ld ra, 8(sp); addi sp, sp, 16; 1: ret");
FUNCTION("sink_to", "addi a0, a0, -1; beqz a0, 1f; addi sp, sp, -16; sd ra, (sp); jal sink_to;"
		    "ld ra, (sp); addi sp, sp, 16; 1: ret");
#define SPIN_SEVEN() __asm__ volatile("li a0, 7; jal spin" ::: "a0", "ra")
#define SPOIL_FLOATS() __asm__ volatile("fmv.d.x fa5, zero" ::: "fa5")
#define FILL(at, size) memset(at, 0, size)
#endif

static char **arguments;
static volatile int signals_seen, sink;

static void *spin_in_thread(void *rounds)
{
	spin((long)rounds);
	return NULL;
}

static void threads(void)
{
	for (int round = 0; round < 10; round++) {
		pthread_t ids[8];
		for (int i = 0; i < 8; i++)
			pthread_create(&ids[i], NULL, spin_in_thread, (void *)100000);
		for (int i = 0; i < 8; i++)
			pthread_join(ids[i], NULL);
	}
}

static void once(void)
{
	spin(1000);
}

KEPT static void forks(void)
{
	spin(1000);
	for (int i = 0; i < 3; i++)
		if (fork() > 0)
			wait(NULL);
	spin(1000);
}

static void spawns(void)
{
	char *words[] = { "/proc/self/exe", "once", NULL };
	pid_t pid;
	if (posix_spawn(&pid, "/no/such/program", NULL, NULL, words, NULL) == 0 ||
	    posix_spawn(&pid, words[0], NULL, NULL, words, NULL) != 0)
		abort();
	wait(NULL);
	if (vfork() == 0) { // NOLINT(clang-analyzer-security.*): it is under test
		execv(words[0], words);
		_exit(1);
	}
	wait(NULL);
	spin(1000);
}

static void *exec_in_thread(void *unused)
{
	spin(1000);
	execl(arguments[0], arguments[0], "once", NULL);
	return unused;
}

static void execs(void)
{
	pthread_t id;
	spin(1000);
	pthread_create(&id, NULL, exec_in_thread, NULL);
	pause();
}

KEPT static void on_signal(int number)
{
	signals_seen += number == SIGALRM;
	spin(10);
	SPOIL_FLOATS();
}

static void storm(void)
{
	static char stack[1 << 16];
	sigaltstack(&(stack_t){ stack, 0, sizeof(stack) }, NULL);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 300 }, { 0, 300 } }, NULL);
	static char bytes[1 << 16];
	int rounds = 0;
	for (; signals_seen < 500; rounds++) {
		volatile double sum = 0;
		for (int i = 0; i < 1000; i++)
			sum += 0.5;
		char *at = bytes;
		size_t size = sizeof(bytes);
		FILL(at, size);
		tree(15);
		ping(100);
		spin(10001);
		if (sum != 500)
			abort();
	}
	signal(SIGALRM, SIG_IGN);
	printf("%d %d\n", rounds, signals_seen);
}

// A read that is interrupted once and started again, then a wait with another mask.
static int pipe_ends[2];

static void fill_pipe(int number)
{
	sink = (int)write(pipe_ends[1], &number, 1);
	spin(1000);
}

static void interrupted(void)
{
	sigset_t alarm_only;
	sigset_t none;
	char byte;
	sigemptyset(&none);
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = fill_pipe, .sa_flags = SA_RESTART },
		  NULL);
	if (pipe(pipe_ends) != 0 || ualarm(20000, 0) != 0 || read(pipe_ends[0], &byte, 1) != 1)
		abort();
	sigprocmask(SIG_BLOCK, &alarm_only, NULL);
	raise(SIGALRM);
	sigsuspend(&none);
	sigprocmask(SIG_BLOCK, NULL, &none);
	if (!sigismember(&none, SIGALRM))
		abort();
}

static void killed(void)
{
	spin(1000);
	raise(SIGKILL);
}

static sigjmp_buf escape;

KEPT static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		siglongjmp(escape, 1);
	sink++;
}

KEPT static void jumps(void)
{
	if (!sigsetjmp(escape, 1))
		descend(5);
	spin(1000);
}

static void leave_handler(int number)
{
	siglongjmp(escape, number);
}

KEPT static void overflow(int depth)
{
	if (depth >= 0)
		overflow(depth + 1);
	sink++;
}

KEPT static void overflows(void)
{
	static char stack[1 << 16];
	sigaltstack(&(stack_t){ stack, 0, sizeof(stack) }, NULL);
	sigaction(SIGSEGV,
		  &(struct sigaction){ .sa_handler = leave_handler, .sa_flags = SA_ONSTACK }, NULL);
	if (!sigsetjmp(escape, 1))
		overflow(0);
	spin(1000);
}

static ucontext_t resumer, coroutine;

KEPT static void in_coroutine(void)
{
	for (int i = 0; i < 3; i++) {
		spin(100);
		swapcontext(&coroutine, &resumer);
	}
}

KEPT static void switches(void)
{
	char stack[1 << 16];
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ stack, 0, sizeof(stack) };
	coroutine.uc_link = &resumer;
	makecontext(&coroutine, in_coroutine, 0);
	for (int i = 0; i < 4; i++) {
		swapcontext(&resumer, &coroutine);
		spin(1000);
	}
}

KEPT static void recursion(void)
{
	tree(20);
	ping(1000);
}

// Each library takes the place of the one before.
static void libraries(void)
{
	for (char **path = arguments + 2; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);
		int (*answer)(void) = (int (*)(void))dlsym(library, "answer");
		printf("%d %p\n", answer(), (void *)answer);
		dlclose(library);
	}
}

KEPT static void inner(void)
{
	spin(100);
}

KEPT static void regions(void)
{
	spin(5);
	for (int i = 0; i < 2; i++)
		inner();
	SEAR_REGION_BEGIN("outer part");
	__asm__ volatile("nop");
	SEAR_REGION_BEGIN("loop");
	SPIN_SEVEN();
	SEAR_REGION_END("loop");
	SEAR_REGION_END("outer part");
}

// The child ends inside a region that its parent goes on to end.
static void leaves_open(void)
{
	SEAR_REGION_BEGIN("closed");
	if (fork() == 0)
		_exit(0);
	wait(NULL);
	SEAR_REGION_END("closed");
	SEAR_REGION_BEGIN("open");
	exit(0);
}

// Every path through these is a context of its own.
static void left(int depth);
KEPT static void right(int depth)
{
	if (depth) {
		left(depth - 1);
		right(depth - 1);
	}
	sink++;
}

KEPT static void left(int depth)
{
	if (depth) {
		left(depth - 1);
		right(depth - 1);
	}
	sink--;
}

KEPT static void contexts(void)
{
	left((int)strtol(arguments[2], NULL, 10));
	spin(1000000);
}

// Three contexts of spin() take turns in a fixed rhythm, which samples must not fall in step with.
KEPT static void turn(long rounds)
{
	spin(rounds);
	sink++;
}

#define PLAYER(name, rounds)        \
	KEPT static void name(void) \
	{                           \
		turn(rounds);       \
		sink++;             \
	}
PLAYER(first, 10)
PLAYER(second, 30)
PLAYER(third, 60)

KEPT static void turns(void)
{
	for (long round = strtol(arguments[2], NULL, 10); round--;)
		first(), second(), third();
}

KEPT static void *few_contexts(void *unused)
{
	left(8);
	return unused;
}

KEPT static void turns_beside_thread(void)
{
	pthread_t thread;
	turns();
	pthread_create(&thread, NULL, few_contexts, NULL);
	pthread_join(thread, NULL);
}

KEPT static void turns_until_killed(void)
{
	timer_t timer;
	timer_create(CLOCK_PROCESS_CPUTIME_ID,
		     &(struct sigevent){ .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL },
		     &timer);
	turns();
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 20000000 }, NULL);
	for (;;)
		turns();
}

KEPT static void hang_at(int depth);

KEPT static void pass_on(int depth)
{
	if (depth < 4)
		hang_at(depth + 1);
	sink++;
}

// It runs long, and dies, after deeper calls along the same edges have returned.
KEPT static void hang_at(int depth)
{
	pass_on(depth);
	for (int round = 0; depth == 3 && round < 50000000; round++)
		__asm__ volatile("");
	if (depth == 3)
		__builtin_trap();
}

static void turns_then_hang(void)
{
	turns();
	hang_at(0);
}

static void *take_turns(void *unused)
{
	turns();
	return unused;
}

static void turns_in_threads(void)
{
	for (int i = 0; i < 32; i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, take_turns, NULL);
		pthread_join(thread, NULL);
	}
}

static void *sink_and_spin(void *unused)
{
	sink_to(1500000);
	spin(1000);
	return unused;
}

static void very_deep(void)
{
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 32 << 20);
	pthread_create(&thread, &attributes, sink_and_spin, NULL);
	pthread_join(thread, NULL);
}

// The kernel would rather put a mapping of this size where huge pages fit.
static void maps_much(void)
{
	int fd = open(arguments[0], O_RDONLY);
	for (int i = 0; i < 3; i++)
		printf("%p\n", mmap(NULL, 5 << 20, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0));
}

static void lingers(void)
{
	if (fork() == 0)
		sleep(10);
}

int main(int count, char **words)
{
#define WAY(name) { #name, name }
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = { WAY(once),
		     WAY(threads),
		     WAY(forks),
		     WAY(spawns),
		     WAY(execs),
		     WAY(storm),
		     WAY(interrupted),
		     WAY(killed),
		     WAY(jumps),
		     WAY(overflows),
		     WAY(switches),
		     WAY(recursion),
		     WAY(libraries),
		     WAY(regions),
		     WAY(contexts),
		     WAY(lingers),
		     WAY(leaves_open),
		     WAY(turns),
		     WAY(very_deep),
		     WAY(turns_then_hang),
		     WAY(turns_in_threads),
		     WAY(maps_much),
		     WAY(turns_beside_thread),
		     WAY(turns_until_killed) };
	arguments = words;
	for (size_t i = 0; count > 1 && i < sizeof(ways) / sizeof(ways[0]); i++)
		if (strcmp(words[1], ways[i].name) == 0)
			ways[i].run();
	return 0;
}
