// main() returns while another thread "spins" or "sleeps", or after that thread "is joined".
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic int tid;

static void *work(void *ending)
{
	bool spins = strcmp(ending, "spins") == 0, sleeps = strcmp(ending, "sleeps") == 0;
	tid = gettid();
	for (volatile bool goes_on = spins; goes_on;) {
	}
	if (sleeps)
		syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
	return NULL;
}

static bool is_paused(void)
{
	char path[64];
	int number = -1;
	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", tid);
	FILE *file = fopen(path, "r");
	bool is_in_call = fscanf(file, "%d", &number) == 1;
	fclose(file);
	return is_in_call && number == SYS_ppoll;
}

int main(int count, char **words)
{
	pthread_t thread;
	pthread_create(&thread, NULL, work, words[count - 1]);
	while (!tid || (strcmp(words[count - 1], "sleeps") == 0 && !is_paused()))
		usleep(1000);
	return strcmp(words[count - 1], "is joined") == 0 && pthread_join(thread, NULL);
}
