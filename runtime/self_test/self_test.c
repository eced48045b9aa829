// The program that sear counts before it trusts the translator on a machine. It does what silicon
// is strict about and an emulator forgives: threads contend with exclusive loads and stores, code
// changes in place, and signals and a fault strike in the middle of it all.
//
// It prints how many instructions add_atomically() ran, or fails with the reason.
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ROUNDS = 4, THREADS = 3, ADDITIONS = 2000, ANSWER_SIZE = 8 };
// The instructions of add_atomically().
enum { PER_CALL = 3, PER_ATTEMPT = 5, PER_ADDITION = 2 };

// Adds 1 that many times, and returns the number of attempts that it took.
long add_atomically(long *sum, long times);
// The code of functions that return 1 and 2.
extern const char answer_one[], answer_two[];

static long *sum; // in a page of its own
static char *code;
static size_t page_size;
static long expected_answer;
static atomic_long instructions, additions, working;
static _Thread_local volatile bool is_signalled;

static void add(long times)
{
	long attempts = add_atomically(sum, times);
	instructions += PER_CALL + PER_ATTEMPT * attempts + PER_ADDITION * times;
	additions += times;
}

static void protect(void *page, int rights)
{
	if (mprotect(page, page_size, rights) != 0)
		err(1, "mprotect");
}

static void on_signal(int number)
{
	(void)number;
	add(1);
	is_signalled = true;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	(void)number, (void)context;
	if (info->si_addr != sum)
		errx(1, "a fault came with a wrong address");
	protect(sum, PROT_READ | PROT_WRITE);
}

static void check_code(void)
{
	if (((long (*)(void))code)() != expected_answer)
		errx(1, "code that had changed ran in its old form");
}

static void change_code(long answer)
{
	protect(code, PROT_READ | PROT_WRITE);
	memcpy(code, answer == 1 ? answer_one : answer_two, ANSWER_SIZE);
	__builtin___clear_cache(code, code + ANSWER_SIZE);
	protect(code, PROT_READ | PROT_EXEC);
	expected_answer = answer;
	check_code();
}

static void *work(void *unused)
{
	check_code();
	add(ADDITIONS);
	working++;
	while (!is_signalled)
		add(ADDITIONS);
	return unused;
}

static void contend(void)
{
	pthread_t threads[THREADS];
	working = 0;
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, work, NULL) != 0)
			errx(1, "cannot start a thread");
	while (!working)
		usleep(100);
	for (int i = 0; i < THREADS; i++)
		pthread_kill(threads[i], SIGUSR1);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

int main(void)
{
	page_size = sysconf(_SC_PAGESIZE);
	sum = mmap(NULL, 2 * page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (sum == MAP_FAILED)
		err(1, "mmap");
	code = (char *)sum + page_size;
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO },
		  NULL);
	for (int round = 0; round < ROUNDS; round++) {
		change_code(1 + round % 2);
		protect(sum, PROT_READ);
		contend();
	}
	if (*sum != additions)
		errx(1, "atomic additions were lost");
	printf("%ld\n", (long)instructions);
	return 0;
}
