#include "symbols/lean_modules.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/json.h"
#include "base/text.h"
#include "symbols/source_files.h"

#define LAKE_BUILD "/.lake/build/"
#define LIBRARY "/lib/lean"
#define PACKAGE_LIBRARY "/.lake/build" LIBRARY

enum { MAX_BUILD_FILE_SIZE = 16 << 20 };

void lean_folders_add(struct lean_folders *folders, const char *path)
{
	char *real = realpath(path, NULL);
	if (real)
		string_list_add_once(&folders->paths, real);
}

static void add_package_around(struct lean_folders *folders, const char *path)
{
	const char *build = strstr(path, LAKE_BUILD);
	AUTO_FREE char *folder =
		build ? string_format("%.*s" PACKAGE_LIBRARY, (int)(build - path), path) : NULL;
	if (folder)
		lean_folders_add(folders, folder);
}

static void add_dependencies(struct lean_folders *folders, const char *binary_path)
{
	int workspace = (int)(strstr(binary_path, "/.lake/") - binary_path);
	AUTO_FREE char *parent = string_format("%.*s/.lake/packages", workspace, binary_path);
	DIR *packages = opendir(parent);
	if (!packages)
		return;
	for (struct dirent *entry; (entry = readdir(packages));) {
		AUTO_FREE char *folder =
			string_format("%s/%s" PACKAGE_LIBRARY, parent, entry->d_name);
		lean_folders_add(folders, folder);
	}
	closedir(packages);
}

static bool read_build_file(const char *path, struct buffer *out)
{
	struct stat info;
	return stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
	       info.st_size <= MAX_BUILD_FILE_SIZE && buffer_read_file(out, path) == 0;
}

// Lake leaves the linker's arguments beside a binary, one on each line and in quotes. They name the
// toolchain, and the packages that lie outside the workspace.
static void add_linked_folders(struct lean_folders *folders, const char *binary_path)
{
	AUTO_FREE char *path = string_format("%s.rsp", binary_path);
	AUTO_BUFFER struct buffer arguments = { 0 };
	if (!read_build_file(path, &arguments))
		return;
	for (char *rest = buffer_text(&arguments), *line; (line = strsep(&rest, "\n"));) {
		json_auto_t *unquoted = json_loads(line, JSON_DECODE_ANY, NULL);
		const char *word = json_string_value(unquoted) ?: "";
		word += text_starts_with(word, "-L") ? strlen("-L") : 0;
		if (word[0] == '/' && text_ends_with(word, LIBRARY))
			lean_folders_add(folders, word);
		else if (word[0] == '/')
			add_package_around(folders, word);
	}
}

void lean_folders_add_for_binary(struct lean_folders *folders, const char *binary_path)
{
	const char *slash = strrchr(binary_path, '/');
	AUTO_FREE char *folder = string_copy_n(binary_path, slash ? slash - binary_path : 0);
	if (strstr(binary_path, LAKE_BUILD)) {
		add_package_around(folders, binary_path);
		add_dependencies(folders, binary_path);
		add_linked_folders(folders, binary_path);
	} else if (text_ends_with(folder, LIBRARY)) {
		lean_folders_add(folders, folder);
	}
}

void lean_folders_release(struct lean_folders *folders)
{
	string_list_release(&folders->paths);
}

// A package may keep its sources in any folder. Lake's trace of a module lists the file among its
// inputs, by the path that it had at the time.
static char *traced_source(const char *folder, const char *module)
{
	AUTO_FREE char *path = string_format("%s/%s.trace", folder, module);
	AUTO_FREE char *ending = string_format("/%s.lean", module);
	AUTO_BUFFER struct buffer text = { 0 };
	json_auto_t *trace =
		read_build_file(path, &text) ? json_loads(buffer_text(&text), 0, NULL) : NULL;
	const json_t *inputs = json_object_get(trace, "inputs");
	for (size_t i = 0; i < json_array_size(inputs); i++) {
		const char *input = json_string_value(json_array_get(json_array_get(inputs, i), 0));
		if (input && text_ends_with(input, ending))
			return string_copy(input);
	}
	return NULL;
}

static bool confirm_in(const char *path, struct lean_definitions *definitions)
{
	AUTO_BUFFER struct buffer source = { 0 };
	if (!path || !source_file_read_unchecked(path, &source))
		return false;
	lean_definitions_confirm(definitions, path, buffer_text(&source));
	return true;
}

static void confirm_module(const char *folder, const char *module,
			   struct lean_definitions *definitions)
{
	bool is_package = text_ends_with(folder, PACKAGE_LIBRARY);
	if (!is_package && !text_ends_with(folder, LIBRARY))
		return;
	int root = (int)(strlen(folder) - strlen(is_package ? PACKAGE_LIBRARY : LIBRARY));
	const char *sources = is_package			 ? ""
			      : text_starts_with(module, "Lake") ? "/src/lean/lake"
								 : "/src/lean";
	AUTO_FREE char *usual = string_format("%.*s%s/%s.lean", root, folder, sources, module);
	if (confirm_in(usual, definitions) || !is_package)
		return;
	AUTO_FREE char *traced = traced_source(folder, module);
	confirm_in(traced, definitions);
}

bool lean_module_search(struct lean_folders *folders, const char *module,
			struct lean_definitions *definitions)
{
	// The next module is likely to be in the same folder.
	for (size_t i = 0; i < folders->paths.count; i++) {
		size_t index = (folders->last_used + i) % folders->paths.count;
		const char *folder = folders->paths.items[index];
		AUTO_FREE char *path = string_format("%s/%s.ilean", folder, module);
		if (access(path, F_OK) != 0)
			continue;
		folders->last_used = index;
		if (lean_definitions_read(definitions, path))
			confirm_module(folder, module, definitions);
		return true;
	}
	return false;
}
