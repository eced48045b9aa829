// For an emulated machine, whose kernel knows no caches: makes it say 4 KB, 16 KB and 64 KB.
#include <err.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

static void put(const char *name, int number, const char *unit)
{
	FILE *file = fopen(name, "w");
	if (!file || fprintf(file, "%d%s\n", number, unit) < 0 || fclose(file))
		err(1, "%s", name);
}

int main(void)
{
	const char *cpu = "/sys/devices/system/cpu/cpu0";
	if (mount("none", cpu, "tmpfs", 0, NULL) || chdir(cpu) || mkdir("cache", 0755) ||
	    chdir("cache"))
		err(1, "%s", cpu);
	for (int level = 1; level <= 3; level++) {
		char name[] = { 'i', 'n', 'd', 'e', 'x', '0' + level - 1, 0 };
		if (mkdir(name, 0755) || chdir(name))
			err(1, "%s", name);
		put("level", level, "");
		put("size", 1 << 2 * level, "K");
		if (chdir(".."))
			err(1, "..");
	}
}
