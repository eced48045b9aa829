#include "translator/loader/executable.h"

#include <fcntl.h>
#include <linux/prctl.h>
#include <unistd.h>

static bool fail(struct executable *executable, int error, const char *obstacle)
{
	executable->error = error;
	executable->obstacle = obstacle;
	return false;
}

static long check_permission(int folder, const char *path, int flags)
{
	struct stat status = { 0 };
	long result = system_call(SYS_newfstatat, folder, path, &status, flags);
	if (failed(result) || !S_ISREG(status.st_mode))
		return failed(result) ? result : -EACCES;
	result = system_call(SYS_faccessat2, folder, path, X_OK, AT_EACCESS | flags);
	return result == -ENOSYS || result == -EPERM
		       ? system_call(SYS_faccessat, folder, path, X_OK)
		       : result;
}

int executable_open(struct executable *executable, int folder, const char *path, int flags)
{
	char link[48];
	if (!*path && (flags & AT_EMPTY_PATH)) {
		text_format(link, sizeof(link), "/proc/thread-self/fd/%lu", (uint64_t)folder);
		path = link;
		flags = 0;
	}
	long result = check_permission(folder, path, flags);
	long fd = failed(result) ? -1 : system_call(SYS_openat, folder, path, O_RDONLY);
	if (failed(result))
		fail(executable, -result, NULL);
	else if (failed(fd))
		fail(executable, 0, "it can be run but not read");
	return failed(fd) ? -1 : fd;
}

static bool gains_privileges(int fd)
{
	struct stat status = { 0 };
	system_call(SYS_fstat, fd, &status);
	uid_t user = system_call(SYS_geteuid);
	return (((status.st_mode & S_ISUID) && status.st_uid != user) ||
		((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) &&
		 status.st_gid != system_call(SYS_getegid)) ||
		(user && system_call(SYS_fgetxattr, fd, "security.capability", NULL, 0) > 0)) &&
	       system_call(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1;
}

static bool resolve_elf(struct executable *executable, int fd)
{
	struct elf_file *program = &executable->program;
	if (!elf_file_read(fd, program)) {
		const Elf64_Ehdr *header = &program->header;
		if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
			return fail(executable, ENOEXEC,
				    "it is neither an ELF program nor a script");
		if (header->e_ident[EI_CLASS] == ELFCLASS32)
			return fail(executable, 0, "it is a 32-bit program");
		if (header->e_machine && header->e_machine != TARGET_ELF_MACHINE)
			return fail(executable, 0, "it is not a program for " TARGET_NAME);
		return fail(executable, ENOEXEC, "its ELF headers are unusual");
	}
	if (gains_privileges(fd))
		return fail(executable, 0, "it is set-uid, set-gid or has file capabilities");
	if (program->header.e_type == ET_EXEC &&
	    (program->start < LOW_AREA_START || program->end > BREAK_START))
		return fail(executable, 0, "it is linked to lie where the translator does");
	const Elf64_Phdr *segment = elf_file_segment(program, PT_INTERP);
	if (!segment)
		return true;
	char path[WIRE_PATH_SIZE] = "";
	system_call(SYS_pread64, fd, path, MIN(segment->p_filesz, sizeof(path) - 1),
		    segment->p_offset);
	int loader = executable_open(executable, AT_FDCWD, path, 0);
	return loader >= 0 && (elf_file_read(loader, &executable->loader) ||
			       fail(executable, ELIBBAD, "its loader is unusual"));
}

static bool is_blank(char letter)
{
	return letter == ' ' || letter == '\t';
}

// Adds the interpreter, and its one argument if there is any.
static bool add_words(struct executable *executable, char *line)
{
	char *end = line;
	while (*end && *end != '\n')
		end++;
	while (end > line && is_blank(end[-1]))
		end--;
	*end = '\0';
	while (is_blank(*line))
		line++;
	char *argument = line;
	while (*argument && !is_blank(*argument))
		argument++;
	while (is_blank(*argument))
		*argument++ = '\0';
	if (*argument)
		executable->words[executable->word_count++] = argument;
	executable->words[executable->word_count++] = line;
	return *line || fail(executable, ENOEXEC, NULL);
}

bool executable_resolve(struct executable *executable, int fd)
{
	executable->program.fd = executable->loader.fd = -1;
	executable->word_count = 0;
	for (int depth = 0; fd >= 0; depth++) {
		char start[2] = "";
		system_call(SYS_pread64, fd, start, sizeof(start), 0);
		if (start[0] != '#' || start[1] != '!')
			return resolve_elf(executable, fd);
		long size = 0;
		if (depth < MAX_SCRIPT_DEPTH)
			size = system_call(SYS_pread64, fd, executable->lines[depth],
					   SCRIPT_LINE_SIZE - sizeof(start) - 1, sizeof(start));
		system_call(SYS_close, fd);
		if (depth == MAX_SCRIPT_DEPTH)
			return fail(executable, ELOOP, NULL);
		executable->lines[depth][MAX(size, 0)] = '\0';
		if (!add_words(executable, executable->lines[depth]))
			return false;
		fd = executable_open(executable, AT_FDCWD,
				     executable->words[executable->word_count - 1], 0);
	}
	return false;
}

void executable_close(struct executable *executable)
{
	if (executable->program.fd >= 0)
		system_call(SYS_close, executable->program.fd);
	if (executable->loader.fd >= 0)
		system_call(SYS_close, executable->loader.fd);
}
