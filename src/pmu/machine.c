#include "pmu/machine.h"

#include <dirent.h>

#include "base/text.h"

#define SOURCES "/sys/bus/event_source/devices/"

static char *first_line(const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };
	if (buffer_read_file(&text, path) != 0)
		return NULL;
	return string_copy_n(buffer_text(&text), strcspn(buffer_text(&text), "\n"));
}

char *machine_source_file(const struct machine *machine, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *name = string_vformat(format, arguments);
	va_end(arguments);
	AUTO_FREE char *path = string_format("%s" SOURCES "%s", machine->root, name);
	return first_line(path);
}

void machine_source_names(const struct machine *machine, const char *folder,
			  struct string_list *out)
{
	AUTO_FREE char *path = string_format("%s" SOURCES "%s", machine->root, folder);
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, NULL, alphasort);
	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			array_push(out, string_copy(entries[i]->d_name));
		free(entries[i]);
	}
}

static void take_cpuinfo_field(const char *key, const char *value, struct cpu_id *id)
{
	uint64_t number = strtoull(value, NULL, 0);
	if (text_equal(key, "vendor_id")) {
		id->isa = ISA_X86;
		if (strstr(value, "GenuineIntel"))
			id->vendor = VENDOR_INTEL;
		else if (strstr(value, "AuthenticAMD") || strstr(value, "HygonGenuine"))
			id->vendor = VENDOR_AMD;
	} else if (text_equal(key, "CPU implementer") || text_equal(key, "mvendorid")) {
		id->isa = key[0] == 'C' ? ISA_ARM : ISA_RISCV;
		id->vendor = number;
	} else if (text_equal(key, "cpu family")) {
		id->family = number;
	} else if (text_equal(key, "model") || text_equal(key, "CPU part") ||
		   text_equal(key, "marchid")) {
		id->model = number;
	} else if (text_equal(key, "CPU variant")) {
		id->revision |= number << 4;
	} else if (text_equal(key, "CPU revision")) {
		id->revision |= number;
	}
}

// The kernel makes this file as it is read, so stop early. A `cpu` of -1 means the first.
static struct cpu_id read_cpu_id(const char *root, int cpu)
{
	AUTO_FREE char *path = string_format("%s/proc/cpuinfo", root);
	AUTO(file_close) FILE *info = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t room = 0;
	struct cpu_id id = { 0 };
	for (bool found = false; info && getline(&line, &room, info) > 0;) {
		char *value = strchr(line, ':');
		if (!value && found)
			break;
		if (!value)
			continue;
		char *end = value++;
		while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
			end--;
		*end = '\0';
		if (text_equal(line, "processor"))
			found = cpu < 0 || strtol(value, NULL, 10) == cpu;
		else if (found)
			take_cpuinfo_field(line, value, &id);
	}
	return id;
}

static void add_if_core_pmu(struct machine *machine, const char *name)
{
	AUTO_FREE char *cpus = machine_source_file(machine, "%s/cpus", name);
	if (cpus ? !*cpus : !text_equal(name, "cpu"))
		return;
	AUTO_FREE char *type = machine_source_file(machine, "%s/type", name);
	if (!type || machine->pmu_count == MAX_CORE_PMUS)
		return;
	struct core_pmu *pmu = &machine->pmus[machine->pmu_count++];
	*pmu = (struct core_pmu){ string_copy(name), strtoul(type, NULL, 10), .id = machine->id };
	cpu_list_parse(cpus ?: "", &pmu->cpus);
	if (pmu->cpus.count && machine->id.isa == ISA_ARM)
		pmu->id = read_cpu_id(machine->root, pmu->cpus.items[0]);
	pmu->core = core_for(&pmu->id);
}

void machine_read(const char *root, struct machine *out)
{
	*out = (struct machine){ root, read_cpu_id(root, -1) };
	AUTO(string_list_release) struct string_list sources = { 0 };
	machine_source_names(out, "", &sources);
	array_for_each (name, &sources)
		add_if_core_pmu(out, *name);
}

void machine_release(struct machine *machine)
{
	for (size_t i = 0; i < machine->pmu_count; i++) {
		free(machine->pmus[i].name);
		free(machine->pmus[i].cpus.items);
	}
}

size_t machine_pmu_of_cpu(const struct machine *machine, int cpu)
{
	for (size_t i = 0; i < machine->pmu_count; i++)
		array_for_each (served, &machine->pmus[i].cpus)
			if (*served == cpu)
				return i;
	return 0;
}
