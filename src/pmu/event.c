#include "pmu/event.h"

#include <ctype.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/buffer.h"

void online_cpus(struct cpu_list *out)
{
	AUTO_BUFFER struct buffer list = { 0 };
	buffer_read_file(&list, "/sys/devices/system/cpu/online");
	// For example "0-3,6".
	for (char *at = buffer_text(&list); isdigit((uint8_t)*at); at += *at == ',') {
		long first = strtol(at, &at, 10);
		long last = *at == '-' ? strtol(at + 1, &at, 10) : first;
		for (long cpu = first; cpu <= last; cpu++)
			array_push(out, (int)cpu);
	}
	for (int cpu = 0, count = out->count ? 0 : (int)sysconf(_SC_NPROCESSORS_ONLN); cpu < count;
	     cpu++)
		array_push(out, cpu);
}

struct perf_event_attr cpu_clock_attributes(uint64_t period_ns)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_ns,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

long perf_event_setting(const char *name, long fallback)
{
	AUTO_FREE char *path = string_format("/proc/sys/kernel/perf_event_%s", name);
	AUTO_BUFFER struct buffer value = { 0 };
	return buffer_read_file(&value, path) == 0 ? strtol(buffer_text(&value), NULL, 10)
						   : fallback;
}
