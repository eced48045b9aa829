#include "collect/translator/modules.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/text.h"
#include "symbols/symbolize.h"

static struct code_file *open_file(struct translated_modules *modules, uint32_t module)
{
	if (!module)
		return code_files_add(&modules->files, "[anonymous]", -1, &(struct stat){ 0 });
	struct wire_module *seen = &modules->header->modules[module];
	AUTO_FREE char *path =
		string_copy_n(modules->header->module_paths[module],
			      strnlen(modules->header->module_paths[module], WIRE_PATH_SIZE));
	struct stat identity = { 0 };
	AUTO_FREE char *held = NULL;
	if (seen->holder_tid) {
		held = string_format("/proc/%u/fd/%u", seen->holder_tid, seen->holder_fd);
		if (text_ends_with(path, " (deleted)"))
			path[strlen(path) - strlen(" (deleted)")] = '\0';
	}
	// In another PID namespace the holder's id leads elsewhere, perhaps to a device.
	bool is_file = stat(held ?: path, &identity) == 0 && S_ISREG(identity.st_mode);
	AUTO(fd_close)
	int fd = is_file ? open(held ?: path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	if (fd >= 0 && (fstat(fd, &identity) != 0 || identity.st_ino != seen->inode ||
			(uint64_t)identity.st_size != seen->size ||
			timespec_to_ns(identity.st_mtim) != seen->mtime_ns))
		fd_close(&fd);
	return code_files_add(&modules->files, *path ? path : "[unknown file]", fd_take(&fd),
			      &identity);
}

const struct code_file *translated_module(struct translated_modules *modules, uint32_t index)
{
	array_extend(&modules->by_index, (size_t)index + 1);
	struct code_file **file = &modules->by_index.items[index];
	if (!*file)
		code_file_load(&modules->files, *file = open_file(modules, index));
	return *file;
}

struct location translated_location(struct translated_modules *modules, code_place place)
{
	const struct code_file *file = translated_module(modules, place_module(place));
	uint64_t difference = 0;
	if (file->binary)
		binary_offset_to_address(file->binary, place_offset(place), 1, &difference);
	return (struct location){ file->module, place_offset(place) + difference };
}

void translated_modules_open(struct translated_modules *modules,
			     void (*prepare)(void *context, uint32_t index), void *context)
{
	uint32_t count = modules->header->module_count;
	for (uint32_t index = modules->opened + 1; index <= MIN(count, WIRE_MAX_MODULES - 1);
	     index++) {
		struct wire_module *module = &modules->header->modules[index];
		if (module->is_announced && !module->is_opened) {
			translated_module(modules, index);
			if (prepare)
				prepare(context, index);
			module->is_opened = true;
		}
		modules->opened += module->is_opened && index == modules->opened + 1;
	}
}

void translated_modules_finish(struct translated_modules *modules)
{
	struct recording *rec = modules->files.rec;
	free(modules->by_index.items);
	AUTO_FREE struct binary **binaries = code_files_finish(&modules->files);
	symbolize_collected_code(rec, binaries, NULL);
}
