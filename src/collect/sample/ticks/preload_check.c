#include "collect/sample/ticks/preload_check.h"

#include <sys/xattr.h>

#include "base/text.h"
#include "elf/binary.h"
#include "process/program_file.h"

const char *obstacle_text(enum obstacle obstacle)
{
	static const char *const texts[OBSTACLE_COUNT] = {
		[OBSTACLE_UNREADABLE] = "cannot be read",
		[OBSTACLE_STATIC] = "is linked statically",
		[OBSTACLE_OTHER_LOADER] = "uses another C library than sear",
		[OBSTACLE_SET_UID] = "changes its rights",
	};
	return texts[obstacle % OBSTACLE_COUNT];
}

static char *path_from_outside(pid_t tid, const char *path)
{
	static const char self[] = "/proc/self/";
	if (text_starts_with(path, self))
		return string_format("/proc/%d/%s", tid, path + strlen(self));
	return string_format("/proc/%d/%s/%s", tid, path[0] == '/' ? "root" : "cwd", path);
}

// NULL if it names none.
static char *loader_of(const struct binary *binary)
{
	array_for_each (segment, &binary->segments)
		if (segment->p_type == PT_INTERP && segment->p_offset < binary->size)
			return string_copy_n(
				(const char *)binary->image + segment->p_offset,
				MIN(segment->p_filesz, binary->size - segment->p_offset));
	return NULL;
}

// The runtime was built for the C library that sear runs on.
static bool is_our_loader(const char *outside)
{
	static struct stat ours;
	if (!ours.st_ino) {
		AUTO(binary_drop) struct binary *sear = NULL;
		error_free(binary_open("/proc/self/exe", &sear));
		AUTO_FREE char *path = sear ? loader_of(sear) : NULL;
		if (!path || stat(path, &ours) != 0)
			return false;
	}
	struct stat theirs;
	return stat(outside, &theirs) == 0 && theirs.st_dev == ours.st_dev &&
	       theirs.st_ino == ours.st_ino;
}

// AddressSanitizer refuses to start behind another library.
static void find_first_library(const struct binary *binary, char *out, size_t size)
{
	const char *name = binary_next_dynamic_name(binary, DT_NEEDED, &(int){ 0 });
	if (name && (strstr(name, "libasan.so") || strstr(name, "libclang_rt.asan")))
		snprintf(out, size, "%s", name);
}

static enum obstacle judge_binary(pid_t tid, const struct binary *binary, char *first_library,
				  size_t size)
{
	AUTO_FREE char *loader = loader_of(binary);
	if (!loader)
		return text_starts_with(path_base_name(binary->path), "ld-") ? OBSTACLE_NO_PROGRAM
									     : OBSTACLE_STATIC;
	AUTO_FREE char *outside = path_from_outside(tid, loader);
	if (!is_our_loader(outside))
		return OBSTACLE_OTHER_LOADER;
	if (binary->opened_as.st_mode & (S_ISUID | S_ISGID) ||
	    getxattr(binary->path, "security.capability", NULL, 0) > 0)
		return OBSTACLE_SET_UID;
	find_first_library(binary, first_library, size);
	return NO_OBSTACLE;
}

enum obstacle find_obstacle_to_entry(pid_t tid, const char *path, char *first_library, size_t size)
{
	enum { MAX_INTERPRETERS = 5 }; // the kernel's limit
	*first_library = '\0';
	char start[256];
	for (size_t depth = 0; depth <= MAX_INTERPRETERS; depth++) {
		AUTO_FREE char *outside = path_from_outside(tid, path);
		struct stat info;
		if (stat(outside, &info) != 0 || !S_ISREG(info.st_mode))
			return OBSTACLE_NO_PROGRAM;
		if (access(outside, R_OK) != 0)
			return OBSTACLE_UNREADABLE;
		AUTO(binary_drop) struct binary *binary = NULL;
		error_free(binary_open(outside, &binary));
		if (binary)
			return judge_binary(tid, binary, first_library, size);
		read_script_start(outside, start, sizeof(start));
		if (!text_starts_with(start, "#!"))
			break;
		char *interpreter = start + strlen("#!");
		interpreter += strspn(interpreter, " \t");
		interpreter[strcspn(interpreter, " \t\n")] = '\0';
		path = interpreter;
	}
	return OBSTACLE_NO_PROGRAM;
}
