#include "collect/trace/preflight.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>

#include "base/text.h"
#include "collect/trace/trigger.h"
#include "elf/function_names.h"
#include "elf/go_table.h"
#include "elf/symtab.h"

static bool has_segment(const struct binary *binary, uint32_t type)
{
	array_for_each (segment, &binary->segments)
		if (segment->p_type == type)
			return true;
	return false;
}

static bool is_system_library(const char *name)
{
	static const char *const prefixes[] = { "libc.",     "libm.",	    "libdl.",	  "librt.",
						"libgcc_s.", "libpthread.", "libstdc++.", "ld-" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return false;
}

// Whether one of its dynamic entries with this tag names something that `is_usual` does not accept.
static bool names_unusual(const struct binary *binary, int64_t tag, bool (*is_usual)(const char *))
{
	int position = 0;
	for (const char *name; (name = binary_next_dynamic_name(binary, tag, &position));)
		if (!is_usual(name))
			return true;
	return false;
}

static bool may_run_other_code(const struct binary *binary)
{
	static const char *const ways[] = { "dlopen",  "execve",      "execv",	      "execvp",
					    "execl",   "execlp",      "execle",	      "execvpe",
					    "system",  "posix_spawn", "posix_spawnp", "popen",
					    "fexecve", NULL };
	// Go starts programs without the C library.
	struct go_table table;
	return *(getenv("LD_PRELOAD") ?: "") ||
	       names_unusual(binary, DT_NEEDED, is_system_library) ||
	       binary_links(binary, ways, false) || go_table_open(binary, &table);
}

static bool is_no_loader(const char *name)
{
	return !text_starts_with(name, "ld-");
}

static bool is_static(const struct binary *binary)
{
	return !has_segment(binary, PT_INTERP) && !names_unusual(binary, DT_SONAME, is_no_loader);
}

static bool changes_owner(const char *path, const struct stat *info)
{
	struct statvfs mount;
	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
	    (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID))
		return false;
	return (info->st_mode & S_ISUID && info->st_uid != getuid()) ||
	       (info->st_mode & S_ISGID && info->st_gid != getgid());
}

static bool has_other_c_library(const struct binary *binary)
{
	static const char *const loaders[] = { "/ld-musl-", "-uClibc", "/linker" };
	array_for_each (segment, &binary->segments) {
		if (segment->p_type != PT_INTERP || segment->p_offset > binary->size)
			continue;
		size_t size = MIN(segment->p_filesz, binary->size - segment->p_offset);
		for (size_t i = 0; i < COUNT_OF(loaders); i++)
			if (memmem(binary->image + segment->p_offset, size, loaders[i],
				   strlen(loaders[i])))
				return true;
	}
	return false;
}

static struct obstacle obstacle_in(const struct binary *binary)
{
	GElf_Ehdr header;
	if (is_static(binary))
		return (struct obstacle){ "is linked statically" };
	if (has_other_c_library(binary))
		return (struct obstacle){ "does not use the GNU C library" };
	if (binary->arch != arch_host() && gelf_getehdr(binary->elf, &header))
		return (struct obstacle){ header.e_ident[EI_CLASS] == ELFCLASS32
						  ? "is a 32-bit program"
						  : "is built for another architecture",
					  header.e_machine };
	return (struct obstacle){ changes_owner(binary->path, &binary->opened_as)
					  ? "changes its user or group"
					  : NULL };
}

// NULL if the file is no script.
static char *interpreter_of(const char *path)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char line[256] = "";
	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0 || !text_starts_with(line, "#!"))
		return NULL;
	const char *start = line + 2 + strspn(line + 2, " \t");
	return string_format("%.*s", (int)strcspn(start, " \t\n"), start);
}

struct obstacle find_obstacle(const char *path)
{
	struct stat info;
	if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
		return (struct obstacle){ 0 };
	AUTO_FREE char *interpreter = interpreter_of(path);
	AUTO(binary_drop) struct binary *binary = NULL;
	error_free(binary_open(interpreter ?: path, &binary));
	if (binary)
		return obstacle_in(binary);
	bool is_unreadable = access(path, R_OK) != 0;
	return (struct obstacle){ is_unreadable && changes_owner(path, &info)
					  ? "changes its user or group"
					  : NULL };
}

bool heap_needs_translator(const char *command)
{
	AUTO_FREE char *path = find_program(command);
	AUTO(binary_drop) struct binary *binary = NULL;
	if (path && access(path, X_OK) == 0)
		error_free(binary_open(path, &binary));
	return binary && binary->arch == arch_host() && is_static(binary);
}

static struct error *check_entry(const struct binary *binary, const char *command)
{
	if (is_static(binary))
		return error_advise(
			error_new("%s is linked statically, so the tracer cannot enter it",
				  command),
			"use --engine translator, or link it without -static; if it only starts the program to trace, put `env` before it");
	if (changes_owner(binary->path, &binary->opened_as))
		return error_advise(
			error_new("%s changes its user or group, so the tracer cannot enter it",
				  command),
			"trace a copy of it, or run sear as that user");
	return NULL;
}

// They are taken to lie beside sear's own C library. Returns false if that cannot be read.
static bool search_system_libraries(struct trigger_search *search)
{
	static const char *const names[] = { "libc.so.6",	"libm.so.6",
					     "libstdc++.so.6",	"libgcc_s.so.1",
					     "libpthread.so.0", "libdl.so.2",
					     "librt.so.1",	"ld-linux-x86-64.so.2" };
	Dl_info own;
	if (!dladdr(dlsym(RTLD_NEXT, "getpid"), &own))
		return false;
	int folder = (int)(path_base_name(own.dli_fname) - own.dli_fname);
	for (size_t i = 0; i < COUNT_OF(names) && !search->is_found; i++) {
		AUTO_FREE char *path = string_format("%.*s%s", folder, own.dli_fname, names[i]);
		AUTO(binary_drop) struct binary *library = NULL;
		error_free(binary_open(path, &library));
		if (library)
			trigger_search_in(search, library, NULL);
		else if (!i)
			return false;
	}
	return true;
}

struct linked_parts {
	bool start, exec;
};

static void note_c_library_part(void *context, struct function_name name)
{
	struct linked_parts *has = context;
	has->start |= text_equal(name.symbol, "__libc_start_main");
	has->exec |= text_equal(name.symbol, "execve");
}

// A static link takes only what it needs of the C library, which only its symbols can show.
static bool may_static_start_others(struct binary *binary)
{
	struct linked_parts has = { 0 };
	function_names_visit(binary, note_c_library_part, &has);
	return !has.start || has.exec;
}

// `traceable` is NULL for the translator, which also sees the system's libraries and the vdso.
static struct error *check_trigger(struct binary *binary, const struct traceable *traceable,
				   const char *command, const char *trigger, char **warning)
{
	if (!trigger || strstr(trigger, "+0x") || text_starts_with(trigger, "__vdso_"))
		return NULL;
	AUTO(trigger_search_release) struct trigger_search search = { trigger };
	trigger_search_in(&search, binary, traceable);
	bool is_sure =
		is_static(binary) ? !may_static_start_others(binary) : !may_run_other_code(binary);
	if (!traceable && !is_static(binary))
		is_sure &= !has_other_c_library(binary) && search_system_libraries(&search);
	if (search.is_found || binary_links(binary, (const char *const[]){ trigger, NULL }, false))
		return NULL;
	AUTO_FREE char *advice = trigger_search_advice(&search);
	const char *kind = traceable ? "instrumented " : "";
	if (is_sure)
		return error_advise(
			error_new("no %sfunction of %s is named '%s'", kind, command, trigger),
			"%s", advice);
	*warning = string_format(
		"no %sfunction of %s is named '%s', though one of a library or a child may be; %s",
		kind, command, trigger, advice);
	return NULL;
}

struct error *trace_preflight(const char *command, const struct tracer_options *options,
			      char **warning)
{
	AUTO_FREE char *path = find_program(command);
	AUTO(binary_drop) struct binary *binary = NULL;
	if (path && access(path, X_OK) == 0)
		error_free(binary_open(path, &binary));
	// If the file cannot be read as a binary, only running it can show a problem.
	if (!binary)
		return NULL;
	if (options->engine == ENGINE_TRANSLATED)
		return check_trigger(binary, NULL, command, options->filter.trigger, warning);
	struct error *err = check_entry(binary, command);
	if (err || !function_filter_is_set(&options->filter))
		return err;
	AUTO(traceable_release) struct traceable traceable;
	traceable_find(binary, &traceable);
	traceable_judge(&traceable, binary, &options->filter, traceable.calls_hooks);
	if (options->filter.trigger)
		return check_trigger(binary, &traceable, command, options->filter.trigger, warning);
	if (!traceable.functions.count || traceable_kept(&traceable, &options->filter))
		return NULL;
	AUTO_FREE char *problem = string_format("the filter leaves none of the %zu functions of %s",
						traceable.functions.count, command);
	if (!options->traces_heap && !may_run_other_code(binary))
		return error_advise(error_new("%s", problem), "list them with: sear filter -p %s",
				    path);
	*warning = take(&problem);
	return NULL;
}
