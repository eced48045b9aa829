// Prints how many cores there are, by each way to ask.
#include <cpuid.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int count_lines(const char *path, const char *start)
{
	char line[4096];
	int count = 0;
	FILE *file = fopen(path, "r");
	while (file && fgets(line, sizeof(line), file))
		count += strncmp(line, start, strlen(start)) == 0;
	if (file)
		fclose(file);
	return count;
}

int main(void)
{
	cpu_set_t allowed;
	unsigned a, b, c, d;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0 ||
	    sched_setaffinity(0, sizeof(allowed), &allowed) != 0)
		return 1;
	printf("affinity %d\ngetcpu %d\n", CPU_COUNT(&allowed), sched_getcpu() + 1);
	printf("online %ld\nconfigured %ld\n", sysconf(_SC_NPROCESSORS_ONLN),
	       sysconf(_SC_NPROCESSORS_CONF));
	printf("cpuinfo %d\nflags %d\nstat %d\n", count_lines("/proc/cpuinfo", "processor"),
	       count_lines("/proc/cpuinfo", "flags"), count_lines("/proc/stat", "cpu") - 1);
	printf("folders %d\n", 1 + (access("/sys/devices/system/cpu/cpu1", F_OK) == 0));
	__cpuid(1, a, b, c, d);
	printf("package %u\n", b >> 16 & 0xff);
	if (__get_cpuid_count(0xb, 1, &a, &b, &c, &d))
		printf("topology %u\n", b);
	if (__get_cpuid(0x80000008, &a, &b, &c, &d))
		printf("amd %u\n", (c & 0xff) + 1);
	return 0;
}
