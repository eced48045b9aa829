#include "collect/count/callgrind_engine_copies.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/text.h"
#include "elf/binary.h"
#include "process/helper.h"

enum { FIRST_GOOD_MINOR_VERSION = 20 };
// The sticky bit tells our copies and folders from what the program has written.
enum { OUR_MODE = S_ISVTX | S_IRWXU };

static bool valgrind_is_old(void)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int status;
	error_free(helper_run(&(struct launch){ (char *const[]){ "valgrind", "--version", NULL } },
			      &text, NULL, &status));
	const char *version = buffer_text(&text);
	return text_starts_with(version, "valgrind-3.") &&
	       strtol(version + strlen("valgrind-3."), NULL, 10) < FIRST_GOOD_MINOR_VERSION;
}

// Replaces the link at root/folder, if there is one, by a folder of links.
static bool mirror_folder(const char *root, const char *folder)
{
	AUTO_FREE char *mirrored = string_format("%s%s", root, folder);
	unlink(mirrored);
	if (mkdir(mirrored, OUR_MODE) != 0)
		return errno == EEXIST;
	DIR *entries = opendir(*folder ? folder : "/");
	for (struct dirent *entry; entries && (entry = readdir(entries));) {
		AUTO_FREE char *link = string_format("%s%s/%s", root, folder, entry->d_name);
		if (symlink(link + strlen(root), link) != 0 && errno != EEXIST)
			break;
	}
	if (entries)
		closedir(entries);
	return true;
}

static bool write_without_dwarf(const struct binary *binary, const char *path)
{
	size_t names;
	GElf_Shdr table;
	struct section info;
	if (!binary_find_section(binary, ".debug_info", &info) ||
	    elf_getshdrstrndx(binary->elf, &names) != 0 ||
	    !gelf_getshdr(elf_getscn(binary->elf, names), &table))
		return false;
	unlink(path);
	AUTO(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OUR_MODE);
	for (size_t done = 0; done < binary->size;) {
		ssize_t written = write(fd, binary->image + done, binary->size - done);
		if (written <= 0)
			return false;
		done += written;
	}
	// Only the section's name changes, so every address and byte of code stays.
	return pwrite(fd, "_", 1, (off_t)(table.sh_offset + info.header.sh_name)) == 1;
}

// Leaves *copy NULL if valgrind can read the file as it is.
static struct error *copy_if_needed(const char *root, const char *path, char **copy)
{
	AUTO_FREE char *real = realpath(path, NULL);
	AUTO(binary_drop) struct binary *binary = NULL;
	struct section section;
	if (real)
		error_free(binary_open(real, &binary));
	if (!binary || !binary_find_section(binary, ".debug_str_offsets", &section) ||
	    !binary_find_section(binary, ".debug_info", &section))
		return NULL;
	bool done = true;
	for (char *slash = real; slash && done; slash = strchr(slash + 1, '/')) {
		AUTO_FREE char *folder = string_copy_n(real, slash - real);
		done = mirror_folder(root, folder);
	}
	AUTO_FREE char *mirrored = string_format("%s%s", root, real);
	// The name by which it was asked for may be a link's.
	*copy = string_format("%.*s%s", (int)(path_base_name(mirrored) - mirrored), mirrored,
			      path_base_name(path));
	// After a failure the path may still lead through a link to the original.
	done = done && write_without_dwarf(binary, mirrored);
	if (done && !text_equal(*copy, mirrored)) {
		unlink(*copy);
		done = symlink(mirrored, *copy) == 0;
	}
	if (done)
		return NULL;
	return error_advise(error_os(errno, "cannot copy %s for valgrind", path),
			    "set TMPDIR to a folder with room");
}

// A relative path is one from the folder that the program runs in.
static char *seen_from_here(const struct launch *launch, const char *path)
{
	return *path == '/' ? string_copy(path)
			    : string_format("%s/%s", launch->folder ?: ".", path);
}

static const char *library_path_of(const struct launch *launch)
{
	for (char *const *variable = launch->variables; variable && *variable; variable++)
		if (text_starts_with(*variable, "LD_LIBRARY_PATH="))
			return strchr(*variable, '=') + 1;
	return getenv("LD_LIBRARY_PATH") ?: "";
}

static struct error *copy_libraries(const struct launch *launch, char *program, const char *root,
				    struct copies *out)
{
	// Lines are "NAME => PATH (ADDRESS)". A script or a static program has none.
	char *const words[] = { "/bin/sh", "-c", "ldd -- \"$0\" 2>/dev/null", program, NULL };
	AUTO_BUFFER struct buffer list = { 0 };
	AUTO_BUFFER struct buffer folders = { 0 };
	int status;
	struct error *err = helper_run(&(struct launch){ words, launch->variables, launch->folder },
				       &list, NULL, &status);
	for (char *rest = buffer_text(&list), *line; !err && (line = strsep(&rest, "\n"));) {
		char *start = strstr(line, " => ");
		char *end = start ? strrchr(start, '(') : NULL;
		if (!end)
			continue;
		end[-1] = '\0';
		AUTO_FREE char *path = seen_from_here(launch, start + strlen(" => "));
		AUTO_FREE char *copy = NULL;
		err = copy_if_needed(root, path, &copy);
		if (copy)
			buffer_format(&folders, "%s%.*s", folders.count ? ":" : "",
				      (int)(path_base_name(copy) - copy), copy);
	}
	const char *given = library_path_of(launch);
	if (folders.count)
		out->library_path = string_format("LD_LIBRARY_PATH=%s%s%s", buffer_text(&folders),
						  *given ? ":" : "", given);
	return err;
}

struct error *copies_make(const struct launch *launch, const char *root, struct copies *out)
{
	AUTO_FREE char *program = find_program(launch->command[0]);
	if (!program || !valgrind_is_old())
		return NULL;
	AUTO_FREE char *path = seen_from_here(launch, program);
	return copy_if_needed(root, path, &out->program)
		       ?: copy_libraries(launch, program, root, out);
}

enum entry_kind { OURS, OUR_FOLDER, RENAMED_LINK, WRITTEN };

static enum entry_kind kind_of_entry(const char *path, const char *root)
{
	char target[PATH_MAX] = "";
	struct stat info;
	if (readlink(path, target, sizeof(target) - 1) > 0 && *target == '/')
		return text_equal(target, path + strlen(root)) || text_starts_with(target, root)
			       ? OURS
			       : RENAMED_LINK;
	if (lstat(path, &info) != 0 || !(info.st_mode & S_ISVTX))
		return WRITTEN;
	return S_ISDIR(info.st_mode) ? OUR_FOLDER : OURS;
}

// $TMPDIR is often another file system.
static void move_to_original(const char *path, const char *original)
{
	if (rename(path, original) == 0)
		return;
	const char *words[] = { "mv", "-fT", "--", path, original, NULL };
	int status;
	error_free(helper_run(&(struct launch){ (char *const *)words }, NULL, NULL, &status));
}

// NOLINTNEXTLINE(misc-no-recursion): only as deep as the copied files' paths
static void dissolve(const char *folder, const char *root)
{
	AUTO(string_list_release) struct string_list inside = { 0 };
	DIR *entries = opendir(folder);
	if (!entries)
		return;
	for (struct dirent *entry; (entry = readdir(entries));)
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			array_push(&inside, string_format("%s/%s", folder, entry->d_name));
	closedir(entries);
	// The program then believes that it has a backup of the original, which we must not
	// replace.
	bool has_renamed = false;
	array_for_each (path, &inside)
		has_renamed |= kind_of_entry(*path, root) == RENAMED_LINK;
	array_for_each (path, &inside) {
		enum entry_kind kind = kind_of_entry(*path, root);
		if (kind == OUR_FOLDER)
			dissolve(*path, root);
		else if (kind == OURS)
			unlink(*path);
		else if (!has_renamed)
			move_to_original(*path, *path + strlen(root));
	}
	rmdir(folder);
}

bool copies_remove(const char *root)
{
	dissolve(root, root);
	return access(root, F_OK) != 0;
}

void copies_release(struct copies *copies)
{
	free(copies->program);
	free(copies->library_path);
}
