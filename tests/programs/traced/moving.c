// Exits while another thread is in a slow realloc of the only block that points to a second one.
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIZE = 64 };

static sem_t is_moving;
static void **volatile table;

__attribute__((noinline)) void *mi_malloc(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

__attribute__((noinline)) void *mi_realloc(void *old, size_t size)
{
	void *block = mi_malloc(size);
	memcpy(block, old, SIZE);
	memset(old, 0, SIZE);
	sem_post(&is_moving);
	usleep(100000);
	return block;
}

static void *move(void *unused)
{
	table = mi_realloc(table, SIZE + SIZE);
	pause();
	return unused;
}

int main(void)
{
	table = mi_malloc(SIZE);
	*table = mi_malloc(7);
	sem_init(&is_moving, 0, 0);
	pthread_t thread;
	pthread_create(&thread, NULL, move, NULL);
	sem_wait(&is_moving);
}
