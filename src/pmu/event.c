#include "pmu/event.h"

#include <ctype.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/buffer.h"

void cpu_list_parse(const char *text, struct cpu_list *out)
{
	for (char *at = (char *)text; isdigit((uint8_t)*at); at += *at == ',') {
		long first = strtol(at, &at, 10);
		long last = *at == '-' ? strtol(at + 1, &at, 10) : first;
		for (long cpu = first; cpu <= last; cpu++)
			array_push(out, (int)cpu);
	}
}

void online_cpus(struct cpu_list *out)
{
	AUTO_BUFFER struct buffer list = { 0 };
	buffer_read_file(&list, "/sys/devices/system/cpu/online");
	cpu_list_parse(buffer_text(&list), out);
	for (int cpu = 0, count = out->count ? 0 : (int)sysconf(_SC_NPROCESSORS_ONLN); cpu < count;
	     cpu++)
		array_push(out, cpu);
}

void set_event(struct perf_event_attr *attributes, const struct event_code *code,
	       enum cpu_modes modes)
{
	attributes->size = sizeof(*attributes);
	attributes->type = code->type;
	attributes->config = code->config[0];
	attributes->config1 = code->config[1];
	attributes->config2 = code->config[2];
	attributes->exclude_guest = code->excludes_guests;
	attributes->exclude_user = modes == MODES_KERNEL;
	attributes->exclude_kernel = modes == MODES_USER;
	attributes->exclude_hv = modes != MODES_ALL;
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
	return perf_event_open_in_group(attributes, tid, cpu, -1);
}

int perf_event_open_in_group(struct perf_event_attr *attributes, pid_t tid, int cpu, int leader)
{
	return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, leader,
			    PERF_FLAG_FD_CLOEXEC);
}

long perf_event_setting(const char *name, long fallback)
{
	AUTO_FREE char *path = string_format("/proc/sys/kernel/perf_event_%s", name);
	AUTO_BUFFER struct buffer value = { 0 };
	return buffer_read_file(&value, path) == 0 ? strtol(buffer_text(&value), NULL, 10)
						   : fallback;
}
