#include "elf/search.h"

#include <errno.h>
#include <ftw.h>

#include "base/environment.h"
#include "base/text.h"
#include "elf/debuginfod.h"

enum { OPEN_FOLDERS = 16 };

struct indexed_file {
	char *build_id, *path;
};

static char *sysroot;
static struct string_list debug_folders;
static ARRAY(struct indexed_file) indexed_files;

static struct error *resolve_folder(const char *folder, char **out)
{
	AUTO_FREE char *inside = string_format("%s/.", folder);
	*out = realpath(inside, NULL);
	if (*out && access(inside, X_OK) == 0)
		return NULL;
	int os_code = errno;
	free(take(out));
	return error_advise(error_os(os_code, "cannot look in %s", folder), "give a folder");
}

struct error *search_add_debug_folder(const char *folder)
{
	char *real;
	struct error *err = resolve_folder(folder, &real);
	if (!err)
		array_push(&debug_folders, real);
	return err;
}

struct error *search_set_sysroot(const char *folder)
{
	free(sysroot);
	return resolve_folder(folder, &sysroot);
}

const char *search_sysroot(void)
{
	return sysroot ?: "";
}

const struct string_list *search_debug_folders(void)
{
	return &debug_folders;
}

static int index_file(const char *path, const struct stat *info, int type, struct FTW *position)
{
	(void)info, (void)position;
	AUTO(binary_drop) struct binary *binary = NULL;
	if (type == FTW_F || type == FTW_SL)
		error_free(binary_open(path, &binary));
	if (binary && *binary->build_id)
		array_push(&indexed_files, (struct indexed_file){ string_copy(binary->build_id),
								  string_copy(path) });
	return 0;
}

static void index_folders(void)
{
	array_for_each (folder, &debug_folders)
		nftw(*folder, index_file, OPEN_FOLDERS, FTW_PHYS);
}

void search_by_build_id(const char *build_id, struct string_list *paths)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, index_folders);
	array_for_each (file, &indexed_files)
		if (text_equal(file->build_id, build_id))
			array_push(paths, string_copy(file->path));
}

// Old versions of perf pad every id with zeros to 20 bytes.
static bool is_same_build(const char *recorded, const char *found)
{
	return *found && text_starts_with(recorded, found) &&
	       !recorded[strlen(found) + strspn(recorded + strlen(found), "0")];
}

// An id comes from a file that anyone may have written, and goes into paths and URLs.
static bool is_build_id(const char *text)
{
	return strlen(text) > 2 && !text[strspn(text, "0123456789abcdef")];
}

static bool has_code(const struct binary *binary)
{
	struct section text;
	GElf_Ehdr header;
	return binary_find_section(binary, ".text", &text) ||
	       (gelf_getehdr(binary->elf, &header) && !header.e_shoff);
}

static struct binary *open_build(const char *path, const char *build_id, bool needs_code)
{
	AUTO(binary_drop) struct binary *binary = NULL;
	if (path)
		error_free(binary_open(path, &binary));
	return binary && is_same_build(build_id, binary->build_id) &&
			       (!needs_code || has_code(binary))
		       ? take(&binary)
		       : NULL;
}

static struct binary *open_any(struct string_list *paths, const char *build_id,
			       enum debuginfod_file wanted)
{
	search_by_build_id(build_id, paths);
	bool needs_code = wanted == DEBUGINFOD_EXECUTABLE;
	array_for_each (path, paths) {
		struct binary *binary = open_build(*path, build_id, needs_code);
		if (binary)
			return binary;
	}
	AUTO_FREE char *fetched = debuginfod_fetch(wanted, build_id);
	return open_build(fetched, build_id, needs_code);
}

struct error *binary_find(const char *path, const char *build_id, struct binary **out)
{
	AUTO_FREE char *rooted = string_format("%s%s", search_sysroot(), path);
	AUTO(binary_drop) struct binary *binary = NULL;
	AUTO(error_drop) struct error *err = binary_open(rooted, &binary);
	if (!err && (!*build_id || is_same_build(build_id, binary->build_id))) {
		*out = take(&binary);
		return NULL;
	}
	AUTO(string_list_release) struct string_list paths = { 0 };
	if (is_build_id(build_id)) {
		array_push(&paths, string_copy(path));
		// `perf record` keeps a copy of each binary there.
		if (environment_value("HOME"))
			array_push(&paths, string_format("%s/.debug/.build-id/%.2s/%s/elf",
							 getenv("HOME"), build_id, build_id + 2));
		if ((*out = open_any(&paths, build_id, DEBUGINFOD_EXECUTABLE)))
			return NULL;
	}
	return take(&err) ?: error_new("it has changed since the recording");
}

struct binary *binary_find_names(const char *build_id)
{
	if (!is_build_id(build_id))
		return NULL;
	AUTO(string_list_release) struct string_list paths = { 0 };
	array_push(&paths, string_format("%s" SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
					 search_sysroot(), build_id, build_id + 2));
	return open_any(&paths, build_id, DEBUGINFOD_DEBUG_FILE);
}
