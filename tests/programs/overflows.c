// Asks the kernel for a sample every 100,000 cycles, runs for a hundred times as many, and prints
// whether any came. It shares no code with sear's own trial of the counters.
#include <err.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PERIOD = 100000 };

int main(void)
{
	struct perf_event_attr cycles = { .size = sizeof(cycles),
					  .type = PERF_TYPE_HARDWARE,
					  .config = PERF_COUNT_HW_CPU_CYCLES,
					  .sample_period = PERIOD,
					  .exclude_kernel = 1,
					  .exclude_hv = 1 };
	int fd = (int)syscall(SYS_perf_event_open, &cycles, 0, -1, -1, 0);
	if (fd < 0)
		err(1, "perf_event_open");
	volatile struct perf_event_mmap_page *ring =
		mmap(NULL, 2 * sysconf(_SC_PAGESIZE), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		err(1, "mmap");
	for (uint64_t count = 0; count < 100ULL * PERIOD;) {
		for (unsigned i = 0; i < PERIOD; i++)
			__asm__ volatile("" : "+r"(i));
		if (read(fd, &count, sizeof(count)) != sizeof(count))
			err(1, "read");
	}
	puts(ring->data_head ? "true" : "false");
	return 0;
}
