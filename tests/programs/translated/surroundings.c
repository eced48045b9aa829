// Prints what a program can see of the machine.
#include <cpuid.h>
#include <fcntl.h>
#include <immintrin.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static void print_surroundings(void)
{
	unsigned long random = 0;
	unsigned long device = 0;
	struct timespec before;
	struct timespec after;
	FILE *file = fopen("/dev/urandom", "r");
	if (getrandom(&random, sizeof(random), 0) < 0 || !file ||
	    !fread(&device, sizeof(device), 1, file))
		return;
	clock_gettime(CLOCK_MONOTONIC, &before);
	after = before;
	after.tv_sec += (after.tv_nsec + 50000000) / 1000000000;
	after.tv_nsec = (after.tv_nsec + 50000000) % 1000000000;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &after, NULL);
	clock_gettime(CLOCK_MONOTONIC, &after);
	printf("stack %p\ncode %p\nseed %lx\n", (void *)&random, (void *)printf,
	       *(unsigned long *)getauxval(AT_RANDOM));
	printf("getrandom %lx\nurandom %lx\ntime %ld.%ld\nstamp %llu\n", random, device, time(NULL),
	       before.tv_nsec, __rdtsc());
	printf("slept_ms %ld\n",
	       ((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec) /
		       1000000);
	printf("sse4.2 %d\navx2 %d\navx512 %d\n", !!__builtin_cpu_supports("sse4.2"),
	       !!__builtin_cpu_supports("avx2"), !!__builtin_cpu_supports("avx512f"));
}

static int count_false_entries_in_proc(void)
{
	Elf64_auxv_t entries[64] = { 0 };
	if (read(open("/proc/self/auxv", O_RDONLY), entries, sizeof(entries)) <= 0)
		return -1;
	int wrong = 0;
	// The C library has its own idea of AT_HWCAP.
	for (const Elf64_auxv_t *entry = entries; entry->a_type; entry++)
		wrong += entry->a_type != AT_HWCAP && entry->a_un.a_val != getauxval(entry->a_type);
	return wrong;
}

// Whether XSAVE, asked for everything, writes more than CPUID says.
static int xsave_overflows(void)
{
	static _Alignas(64) unsigned char area[1 << 16];
	unsigned features, size, largest, unused;
	__cpuid_count(0xd, 0, features, size, largest, unused);
	memset(area + size, 0xaa, sizeof(area) - size);
	__asm__ volatile("xsave %0" : "+m"(area) : "a"(-1), "d"(-1));
	for (size_t at = size; at < sizeof(area); at++)
		if (area[at] != 0xaa)
			return 1;
	return 0;
}

static long now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void tick(int number)
{
	(void)number;
}

// Returns how many waits it takes for 100 ms to pass, and gives up at 50.
static int count_waits(long wait_ms, long tick_ms)
{
	sigset_t none;
	sigemptyset(&none);
	signal(SIGALRM, tick);
	struct timeval period = { 0, tick_ms * 1000 };
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
	int waits = 0;
	for (long end = now_ms() + 100; now_ms() < end && waits < 50; waits++)
		sigtimedwait(&none, NULL, &(struct timespec){ 0, wait_ms * 1000000 });
	return waits;
}

static void spoil_vectors(int number)
{
	__asm__ volatile("vzeroall" ::"r"(number));
}

// The value must outlast a translation, a system call and a signal. Its address is relative to rip.
static const long lanes[8] = { 1, 2, 3, 4, 5, 6, 7, 8 };
#define KEEP_VECTOR(move, name)                                                   \
	__asm__ volatile(move " %1, %%" name "; syscall; " move " %%" name ", %0" \
			 : "=m"(kept)                                             \
			 : "m"(lanes), "a"(62), "D"(pid), "S"(SIGUSR1)            \
			 : "rcx", "r11")

int main(int count, char **words)
{
	const char *way = count > 1 ? words[1] : "";
	long kept[8] = { 0 };
	int pid = getpid();
	signal(SIGUSR1, spoil_vectors);
	if (strcmp(way, "avx2") == 0)
		KEEP_VECTOR("vmovdqu", "ymm9");
	else if (strcmp(way, "avx512f") == 0)
		KEEP_VECTOR("vmovdqu64", "zmm9");
	else if (strcmp(way, "auxv") == 0)
		return count_false_entries_in_proc();
	else if (strcmp(way, "xsave") == 0)
		return xsave_overflows();
	else if (strcmp(way, "timeouts") == 0)
		return count_waits(25, 0);
	else if (strcmp(way, "ticks") == 0)
		printf("%d\n", count_waits(900, 20));
	else
		print_surroundings();
	return (int)(kept[3] + kept[7]);
}
