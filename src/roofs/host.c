#include "roofs/host.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"

// The text of a file, or "". It lasts until the buffer is used again.
static const char *text_of(struct buffer *buffer, const char *folder, const char *name)
{
	AUTO_FREE char *path = string_format("%s/%s", folder, name);
	buffer->count = 0;
	if (buffer_read_file(buffer, path))
		buffer->count = 0;
	return buffer_text(buffer);
}

// `list` is like 0-3,8.
static uint32_t count_among(const char *list, const cpu_set_t *cpus)
{
	uint32_t count = 0;
	for (char *end; *list; list = end + (*end != 0)) {
		unsigned long first = strtoul(list, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
		for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
			count += CPU_ISSET(cpu, cpus) != 0;
	}
	return count;
}

static void find_caches(struct host *host, int cpu)
{
	AUTO_BUFFER struct buffer text = { 0 };
	for (int index = 0;; index++) {
		AUTO_FREE char *folder =
			string_format("/sys/devices/system/cpu/cpu%d/cache/index%d", cpu, index);
		unsigned long level = strtoul(text_of(&text, folder, "level"), NULL, 10);
		if (!level)
			return;
		if (level > MAX_CACHE_LEVELS ||
		    text_starts_with(text_of(&text, folder, "type"), "Instruction"))
			continue;
		host->caches[level - 1].size = strtoull(text_of(&text, folder, "size"), NULL, 10)
					       << 10;
		host->caches[level - 1].ways =
			strtoul(text_of(&text, folder, "ways_of_associativity"), NULL, 10);
		host->caches[level - 1].line_size =
			strtoul(text_of(&text, folder, "coherency_line_size"), NULL, 10);
		host->caches[level - 1].sharers =
			count_among(text_of(&text, folder, "shared_cpu_list"), &host->cpus) ?: 1;
	}
}

static uint64_t spare_memory(void)
{
	static const char key[] = "MemAvailable:";
	AUTO_BUFFER struct buffer text = { 0 };
	const char *line = strstr(text_of(&text, "/proc", "meminfo"), key);
	uint64_t spare = line ? strtoull(line + strlen(key), NULL, 10) << 10 : UINT64_MAX;
	uint64_t limit = strtoull(text_of(&text, "/sys/fs/cgroup", "memory.max"), NULL, 10);
	return limit ? MIN(limit, spare) : spare;
}

void host_describe(struct host *host)
{
	*host = (struct host){ .spare_memory = spare_memory() };
	if (sched_getaffinity(0, sizeof(host->cpus), &host->cpus) < 0)
		CPU_SET(0, &host->cpus);
	host->cpu_count = CPU_COUNT(&host->cpus);
	int first = 0;
	while (!CPU_ISSET(first, &host->cpus))
		first++;
	find_caches(host, first);
}

char *host_identity(const struct host *host)
{
	// These lines tell one CPU from another, and do not change while it runs.
	static const char *const keys[] = { "model", "cpu family", "stepping", "flags",
					    "CPU ",  "Features",   "isa",      "uarch" };
	AUTO_BUFFER struct buffer identity = { 0 }, text = { 0 };
	struct utsname system = { 0 };
	uname(&system);
	buffer_format(&identity, "%s %s %ld\n", system.nodename, system.machine,
		      sysconf(_SC_PHYS_PAGES) >> 18);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &host->cpus))
			buffer_format(&identity, "%d,", cpu);
	text_of(&text, "/proc", "cpuinfo");
	for (char *rest = text.items, *line; (line = strsep(&rest, "\n")) && *line;)
		for (size_t i = 0; i < COUNT_OF(keys); i++)
			if (text_starts_with(line, keys[i]))
				buffer_format(&identity, "%s\n", line);
	return buffer_take_text(&identity);
}

double host_foreign_seconds(void)
{
	enum { IDLE = 3, WAITING_FOR_DISK = 4, STOLEN = 7 };
	AUTO_BUFFER struct buffer text = { 0 };
	if (!text_starts_with(text_of(&text, "/proc", "stat"), "cpu "))
		return 0;
	char *at = text.items + strlen("cpu ");
	uint64_t busy = 0;
	for (int column = 0; column <= STOLEN; column++) {
		uint64_t ticks = strtoull(at, &at, 10);
		busy += column == IDLE || column == WAITING_FOR_DISK ? 0 : ticks;
	}
	return (double)busy / (double)sysconf(_SC_CLK_TCK) -
	       (double)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_SECOND;
}
