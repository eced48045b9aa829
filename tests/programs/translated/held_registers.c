// What a program on AArch64 or RISC-V sees of itself, in the way that its argument names.
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

enum { SIGNALS = 200, REGISTERS = 32, VECTOR_ROOM = 34 * 256 };

// hold() loads `held` and the vectors, runs much new code, and then loops from `loop`. There each
// register in turn is one higher for two instructions. From `release` it stores the vectors.
void hold(void);
__attribute__((visibility("hidden"))) extern const char loop[], after_call[], loop_end[], release[];
unsigned long held[REGISTERS], has_long_vectors;
unsigned char vectors_before[VECTOR_ROOM], vectors_after[VECTOR_ROOM];

#if defined(__aarch64__)
#define ALL "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30"
#define VECTORS(move, buffer)                                                              \
	"adr x0, " buffer "; ldr x1, has_long_vectors; cbnz x1, 1f\n"                      \
	".irp n," ALL ",31; " move " q\\n, [x0, 16 * \\n]; .endr; b 2f\n"                  \
	"1: .irp n," ALL ",31; " move " z\\n, [x0, \\n, mul vl]; .endr; addvl x0, x0, 16;" \
	"addvl x0, x0, 16\n.irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; " move            \
	" p\\n, [x0, \\n, mul vl]; .endr; 2:\n"
__asm__(".arch_extension sve\n.text\nhold:" VECTORS("ldr", "vectors_before") //
	"adr x30, held; .irp n," ALL "; ldr x\\n, [x30, 8 * \\n]; .endr\n"
	".rept 3000; b .+4; .endr\n"
	"loop: .irp n," ALL "; add x\\n, x\\n, 1; b .+4; sub x\\n, x\\n, 1; .endr\n"
	"bl 3f; after_call: br x17; 3: ret; loop_end:\n"
	"release:" VECTORS("str", "vectors_after") "b finish");
enum { FIRST = 0, LAST = 30, LINK = 30, JUMP = 17 };
#define REGISTER(context, n) ((context)->uc_mcontext.regs[n])
#define PC(context) ((context)->uc_mcontext.pc)
#define HAS_LONG_VECTORS (getauxval(AT_HWCAP) & HWCAP_SVE)
#define RETURNING(value) { 0xd2800000 | (value) << 5, 0xd65f03c0 }
#elif defined(__riscv)
// The handler needs sp, gp and tp.
#define ALL "5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#define VECTORS(move, buffer)                                                        \
	"lla a0, " buffer "; ld a1, has_long_vectors; beqz a1, 1f; csrr a1, vlenb\n" \
	".irp n,0,1,2,3,4," ALL "; " move " v\\n, (a0); add a0, a0, a1; .endr; 1:\n"
__asm__(".option push; .option arch, +v; .option norvc; .option norelax\n.text\n"
	"hold:" VECTORS("vl1r.v", "vectors_before") //
	"lla ra, held; .irp n," ALL ",1; ld x\\n, 8 * \\n(ra); .endr\n"
	".rept 3000; j .+4; .endr\n"
	"loop: .irp n," ALL "; addi x\\n, x\\n, 1; j .+4; addi x\\n, x\\n, -1; .endr\n"
	"jal 3f; after_call: jr t1; 3: ret; loop_end:\n"
	"release:" VECTORS("vs1r.v", "vectors_after") "j finish; .option pop");
enum { FIRST = 5, LAST = 31, LINK = 1, JUMP = 6 };
#define REGISTER(context, n) ((context)->uc_mcontext.__gregs[n])
#define PC(context) REGISTER(context, 0)
#define HAS_LONG_VECTORS (getauxval(AT_HWCAP) & 1 << ('V' - 'A'))
#define RETURNING(value) { 0x00000513 | (value) << 20, 0x00008067 }
#else
enum { FIRST, LAST, LINK, JUMP };
#define REGISTER(context, n) ((unsigned long *)(context))[n]
#define PC(context) REGISTER(context, 0)
#define HAS_LONG_VECTORS 0
#define RETURNING(value) { value }
#endif

static int signals, wrong_places, wrong_registers;

static void set_timer(void)
{
	static unsigned turn;
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 100 + turn++ % 23 }, NULL);
}

static void on_timer(int number, siginfo_t *info, void *data)
{
	(void)number, (void)info;
	ucontext_t *context = data;
	uintptr_t pc = PC(context), step = (pc - (uintptr_t)loop) / 4;
	if (pc < (uintptr_t)loop || pc >= (uintptr_t)loop_end) {
		wrong_places += signals > 0;
	} else {
		signals++;
		for (unsigned n = FIRST; n <= LAST; n++)
			wrong_registers += REGISTER(context, n) !=
					   held[n] + (step / 3 == n - FIRST && step % 3);
		wrong_registers += LINK < FIRST && REGISTER(context, LINK) != held[LINK];
	}
	if (signals + wrong_places < SIGNALS)
		set_timer();
	else
		PC(context) = (uintptr_t)release;
}

__attribute__((used)) static void finish(void)
{
	size_t kept = 0;
	while (kept < VECTOR_ROOM && vectors_before[kept] == vectors_after[kept])
		kept++;
	printf("%d signals, %d wrong places, %d wrong registers, %zu bytes of vectors\n", signals,
	       wrong_places, wrong_registers, kept);
	exit(0);
}

static void interrupted(void)
{
	for (int n = 0; n < REGISTERS; n++)
		held[n] = 0x0101010101010101UL * (n + 1);
	held[LINK] = (uintptr_t)after_call;
	held[JUMP] = (uintptr_t)loop;
	for (int i = 0; i < VECTOR_ROOM; i++)
		vectors_before[i] = 1 + i % 251;
	has_long_vectors = HAS_LONG_VECTORS;
	sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = on_timer, .sa_flags = SA_SIGINFO },
		  NULL);
	set_timer();
	hold();
}

static void write_and_run(char *writable, char *executable)
{
	int sum = 0;
	for (uint32_t value = 1; value <= 20; value++) {
		const uint32_t code[] = RETURNING(value);
		memcpy(writable, code, sizeof(code));
		__builtin___clear_cache(executable, executable + sizeof(code));
		sum += ((int (*)(void))executable)();
	}
	printf("%d\n", sum);
}

static void generated(void)
{
	char *page = mmap(NULL, 64, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	write_and_run(page, page);
	int fd = memfd_create("code", 0);
	if (ftruncate(fd, 64) == 0)
		write_and_run(mmap(NULL, 64, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0),
			      mmap(NULL, 64, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0));
}

static uintptr_t bad_target;

static void on_bad_call(int number, siginfo_t *info, void *data)
{
	ucontext_t *context = data;
	printf("signal %d, code %d, address %+ld, pc %+ld\n", number, info->si_code,
	       (long)((uintptr_t)info->si_addr - bad_target), (long)(PC(context) - bad_target));
	PC(context) = REGISTER(context, LINK);
}

// To nothing, to data, to words that are no instructions, and to an odd address.
static void bad_calls(void)
{
	struct sigaction action = { .sa_sigaction = on_bad_call, .sa_flags = SA_SIGINFO };
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGILL, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
	char *zeros = mmap(NULL, 64, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const uintptr_t targets[] = { 16, (uintptr_t)held, (uintptr_t)zeros, (uintptr_t)zeros + 2 };
	for (size_t i = 0; i < sizeof(targets) / sizeof(*targets); i++)
		((void (*)(void))(bad_target = targets[i]))();
}

static void forged(void)
{
#ifdef __aarch64__
	// PACIASP, another signature, and RETAA.
	__asm__ volatile("adr x30, 1f; hint 25; eor x30, x30, 1 << 50; .inst 0xd65f0bff; 1:" ::
				 : "x30");
#endif
}

int main(int count, char **words)
{
	const char *way = count > 1 ? words[1] : "";
	if (strcmp(way, "interrupted") == 0)
		interrupted();
	else if (strcmp(way, "generated") == 0)
		generated();
	else if (strcmp(way, "bad_calls") == 0)
		bad_calls();
	else if (strcmp(way, "forged") == 0)
		forged();
	return 0;
}
