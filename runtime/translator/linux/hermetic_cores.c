#include "translator/linux/hermetic_cores.h"

#include <fcntl.h>
#include <linux/memfd.h>
#include <sys/resource.h>

#include "translator/base/vm_areas.h"
#include "translator/linux/own_file.h"

#define CORES_FOLDER "/sys/devices/system/cpu"

enum { DESCRIPTION_SIZE = 8192, SHORT_PATH_SIZE = 64 };

static bool is_within(const char *path, const char *folder)
{
	const char *rest = text_after(path, folder);
	return rest && (!*rest || *rest == '/');
}

// Programs must do without these in a chroot too. Rust, Go and Java look for a quota of CPU time by
// the last one.
static bool is_hidden(const char *path)
{
	return is_within(path, CORES_FOLDER) || is_within(path, "/sys/devices/system/node") ||
	       text_equal(path, "/proc/self/cgroup");
}

static const char *fixed_text(const char *path)
{
	static const char *const files[][2] = {
		{ CORES_FOLDER "/online", "0\n" },
		{ CORES_FOLDER "/possible", "0\n" },
		{ CORES_FOLDER "/present", "0\n" },
		{ "/proc/stat",
		  "cpu  0 0 0 0 0 0 0 0 0 0\ncpu0 0 0 0 0 0 0 0 0 0 0\nintr 0\nctxt 0\n"
		  "btime 1893455000\nprocesses 1\nprocs_running 1\nprocs_blocked 0\n" },
	};
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (text_equal(path, files[i][0]))
			return files[i][1];
	return NULL;
}

static const char *fixed_line(const char *line)
{
	static const char *const lines[][2] = { { "siblings", "siblings\t: 1" },
						{ "cpu cores", "cpu cores\t: 1" },
						{ "cpu MHz", "cpu MHz\t\t: 1000.000" },
						{ "bogomips", "bogomips\t: 2000.00" } };
	for (size_t i = 0; i < COUNT_OF(lines); i++)
		if (text_after(line, lines[i][0]))
			return lines[i][1];
	return line;
}

// The first core's part of /proc/cpuinfo, whose features programs go by.
static void describe_first_core(char out[DESCRIPTION_SIZE])
{
	char real[DESCRIPTION_SIZE] = "";
	long fd = system_call(SYS_openat, AT_FDCWD, "/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	long length = system_call(SYS_read, fd, real, DESCRIPTION_SIZE - 1);
	system_call(SYS_close, fd);
	size_t used = 0;
	*out = '\0';
	for (char *line = real, *at = real; at < real + length; at++) {
		if (*at != '\n')
			continue;
		*at = '\0';
		text_format(out + used, DESCRIPTION_SIZE - used, "%s\n", fixed_line(line));
		used += strlen(out + used);
		if (!*line)
			break;
		line = at + 1;
	}
}

// Fails if the text cannot be written to a file, which the kernel would answer with a signal.
static bool open_text(const char *text, int flags, long *fd)
{
	struct rlimit limit = { 0 };
	system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	if (!*text || strlen(text) > limit.rlim_cur)
		return false;
	*fd = system_call(SYS_memfd_create, "hermetic", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	if (!failed(*fd))
		system_call(SYS_pwrite64, *fd, text, strlen(text), 0);
	return true;
}

// Joins a path to the folder that it is relative to, if the program has opened that.
static const char *whole_path(int folder, const char *path, char out[SHORT_PATH_SIZE])
{
	if (*path == '/' || !*path || folder == AT_FDCWD)
		return path;
	char link[sizeof("/proc/self/fd/4294967295")];
	text_format(link, sizeof(link), "/proc/self/fd/%lu", (uint64_t)(uint32_t)folder);
	long length = system_call(SYS_readlinkat, AT_FDCWD, link, out, SHORT_PATH_SIZE - 1);
	if (failed(length))
		return path;
	text_format(out + length, SHORT_PATH_SIZE - length, "/%s", path);
	return out;
}

static bool use_file(long number, uint64_t arguments[6], long *result)
{
	const uint64_t *argument = followed_path(number, arguments);
	const char *path = argument ? program_text(*argument) : NULL;
	if (!path)
		return false;
	bool opens = number == SYS_open || number == SYS_openat;
	char joined[SHORT_PATH_SIZE];
	if (argument != arguments)
		path = whole_path(arguments[0], path, joined);
	// lscpu opens the folder to find files in it. A listing of it would show every core.
	if (opens && text_equal(path, CORES_FOLDER) && !(argument[1] & O_DIRECTORY))
		return false;
	char description[DESCRIPTION_SIZE];
	const char *text = fixed_text(path);
	if (opens && text_equal(path, "/proc/cpuinfo")) {
		describe_first_core(description);
		text = description;
	}
	if (text)
		return opens && (argument[1] & O_ACCMODE) == O_RDONLY &&
		       open_text(text, argument[1], result);
	*result = -ENOENT;
	return is_hidden(path);
}

static long use_affinity(long number, int tid, uint32_t size, uint64_t mask_at)
{
	uint64_t mask = 1;
	if (system_call(SYS_sched_getscheduler, tid) == -ESRCH)
		return -ESRCH;
	if (number == SYS_sched_setaffinity)
		return !program_read(&mask, mask_at, 1) ? -EFAULT
		       : size && (mask & 1)		? 0
							: -EINVAL;
	if (!size || size % sizeof(mask))
		return -EINVAL;
	return program_write(mask_at, &mask, sizeof(mask)) ? (long)sizeof(mask) : -EFAULT;
}

static bool write_zero(uint64_t address)
{
	return !address || program_write(address, &(uint32_t){ 0 }, sizeof(uint32_t));
}

bool hermetic_cores_call(long number, uint64_t arguments[6], long *result)
{
	if (number == SYS_sched_getaffinity || number == SYS_sched_setaffinity)
		*result = use_affinity(number, arguments[0], arguments[1], arguments[2]);
	else if (number == SYS_getcpu)
		*result = write_zero(arguments[0]) && write_zero(arguments[1]) ? 0 : -EFAULT;
	else
		return use_file(number, arguments, result);
	return true;
}
