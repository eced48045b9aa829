#include "collect/trace/preload.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "base/environment.h"
#include "process/installed.h"
#include "wire/tracer.h"

static const char *value_for_program(const struct launch *launch, const char *name)
{
	const char *value = environment_value(name);
	for (char *const *variable = launch->variables; variable && *variable; variable++)
		if (strncmp(*variable, name, strlen(name)) == 0 && (*variable)[strlen(name)] == '=')
			value = *variable + strlen(name) + 1;
	return value;
}

static void put_first(struct string_list *variables, const struct launch *launch, const char *name,
		      const char *value)
{
	const char *rest = value_for_program(launch, name);
	array_push(variables, string_format("%s=%s%s%s", name, value, rest ? ":" : "", rest ?: ""));
}

// The runtime's CMakeLists.txt explains these folders. NULL if they cannot be used: some sandboxes
// give the loader no name for the CPU.
static char *path_by_platform(const char *runtime)
{
	const char *platform = (const char *)getauxval(AT_PLATFORM);
	const char *name = path_base_name(runtime);
	AUTO_FREE char *folder = string_format("%.*spreload", (int)(name - runtime), runtime);
	AUTO_FREE char *own = string_format("%s/%s/%s", folder, platform ?: "", name);
	return platform && access(own, R_OK) == 0 ? string_format("%s/${PLATFORM}/%s", folder, name)
						  : NULL;
}

struct error *preload_prepare(const struct launch *launch, bool traces_heap, int memory_fd,
			      struct preload *out)
{
	*out = (struct preload){ .runtime_fd = -1 };
	AUTO_FREE char *runtime = NULL;
	struct error *err = installed_file_find(
		traces_heap ? "libsear-heap-tracer.so" : "libsear-tracer.so", &runtime);
	if (err)
		return err;
	AUTO_FREE char *entry = NULL;
	// LD_PRELOAD has no way to quote these characters.
	if (strpbrk(runtime, " :$")) {
		out->runtime_fd = open(runtime, O_RDONLY | O_CLOEXEC);
		entry = string_format("/proc/%d/fd/%d", getpid(), out->runtime_fd);
	} else {
		entry = path_by_platform(runtime);
		out->suits_i386 = entry;
	}
	struct string_list *variables = &out->variables;
	for (char *const *variable = launch->variables; variable && *variable; variable++)
		array_push(variables, string_copy(*variable));
	put_first(variables, launch, "LD_PRELOAD", entry ?: runtime);
	put_first(variables, launch, "ASAN_OPTIONS", TRACE_ASAN_OPTIONS);
	array_push(variables, string_format(TRACE_VARIABLE "=/proc/%d/fd/%d", getpid(), memory_fd));
	array_push(variables, NULL);
	return NULL;
}

void preload_release(struct preload *preload)
{
	string_list_release(&preload->variables);
	fd_close(&preload->runtime_fd);
}
