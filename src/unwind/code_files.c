#include "unwind/code_files.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "base/clock.h"
#include "base/text.h"
#include "elf/dwarf.h"

enum { MAX_COPIED_FILE = 32 << 20, MAX_COPIED_TOTAL = 256 << 20 };

struct code_file *code_files_add(struct code_files *files, const char *path, int fd,
				 const struct stat *identity)
{
	AUTO(fd_close) int owned = fd;
	uint64_t key[] = { identity->st_dev, identity->st_ino, identity->st_size,
			   timespec_to_ns(identity->st_mtim) };
	uint32_t id = fd >= 0 ? intern_bytes(&files->identities, key, sizeof(key))
			      : intern_text(&files->identities, path);
	array_extend(&files->files, (size_t)id + 1);
	if (!files->files.items[id]) {
		struct code_file *file = files->files.items[id] = NEW(struct code_file);
		*file = (struct code_file){ string_copy(path), fd_take(&owned), *identity };
	}
	return files->files.items[id];
}

struct code_file *code_files_add_recorded(struct code_files *files, const char *path,
					  text_id build_id, uint64_t inode)
{
	uint64_t key[] = { recording_intern(files->rec, path), build_id, inode };
	uint32_t id = intern_bytes(&files->identities, key, sizeof(key));
	array_extend(&files->files, (size_t)id + 1);
	if (!files->files.items[id]) {
		struct code_file *file = files->files.items[id] = NEW(struct code_file);
		*file = (struct code_file){ string_copy(path), -1, .recorded_inode = inode,
					    .recorded_build_id = build_id };
	}
	return files->files.items[id];
}

struct code_file *code_files_add_memory(struct code_files *files, const char *label, uint32_t owner)
{
	return code_files_add_recorded(files, label, 0, owner);
}

// Package managers replace a file by renaming, and our descriptor keeps the old one.
static bool is_packaged(const char *path)
{
	return text_starts_with(path, "/usr/") || text_starts_with(path, "/lib") ||
	       text_starts_with(path, "/nix/");
}

// Returns an in-memory copy of the file, or -1. `cp` and some build steps overwrite a file in
// place, and then an open descriptor no longer gives the old contents.
static int private_copy(struct code_files *files, const struct code_file *file)
{
	off_t size = file->identity.st_size;
	if (is_packaged(file->path) || size > MAX_COPIED_FILE ||
	    files->copied_bytes + size > MAX_COPIED_TOTAL)
		return -1;
	AUTO(fd_close) int copy = memfd_create("sear", MFD_CLOEXEC);
	for (off_t offset = 0; copy >= 0 && offset < size;)
		if (sendfile(copy, file->fd, &offset, size - offset) <= 0)
			return -1;
	files->copied_bytes += size;
	return fd_take(&copy);
}

static struct error *open_file(struct code_files *files, struct code_file *file)
{
	AUTO(fd_close) int original = file->fd;
	if (original < 0)
		return error_new(
			"it is unreadable, or was deleted or replaced as soon as it was loaded");
	AUTO(fd_close) int copy = private_copy(files, file);
	file->fd = -1;
	struct stat now;
	if (fstat(original, &now) != 0 || !same_file_contents(&file->identity, &now))
		return error_new("it was overwritten during the run");
	return binary_adopt_fd(fd_take(copy >= 0 ? &copy : &original), file->path, &file->binary);
}

// The vdso has no file, but ours is the same as that of every other 64-bit process.
static struct error *open_vdso(struct recording *rec, struct code_file *file, struct module *module)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return error_new("this process has none to compare");
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	module->image = intern_bytes(&rec->strings, header, size);
	return binary_adopt_image(memcpy(must_alloc(size), header, size), size, file->path,
				  &file->binary);
}

void code_file_load(struct code_files *files, struct code_file *file)
{
	if (file->module)
		return;
	struct recording *rec = files->rec;
	struct module module = { .kind = MODULE_MEMORY, .path = recording_intern(rec, file->path) };
	AUTO(error_drop) struct error *err = NULL;
	if (text_equal(file->path, "[vdso]"))
		err = open_vdso(rec, file, &module);
	else if (file->path[0] == '/')
		err = files->open_recorded ? files->open_recorded(files->context, file)
					   : open_file(files, file);
	if (err) {
		module.build_id = file->recorded_build_id;
		module.kind = MODULE_UNREADABLE;
		// An importer may lack hundreds of files, and reports them together.
		if (!files->open_recorded)
			recording_add_note(rec, "%s has no names, and stacks are cut there: %s.",
					   file->path, err->message);
	} else if (file->binary) {
		module.kind = MODULE_ELF;
		file->binary->root = file->root && *file->root ? file->root : NULL;
		module.build_id = recording_intern(rec, file->binary->build_id);
		module.size = file->binary->size;
		module.mtime_ns = timespec_to_ns(file->identity.st_mtim);
		file->rules = rule_table_new(file->binary);
		file->inference = inference_new(file->binary->arch, file->binary);
		binary_expand_dwarf_ahead(file->binary);
		if (!file->rules && !files->open_recorded)
			recording_add_note(
				rec, "Stacks are cut in 32-bit code, which sear cannot unwind.");
	} else {
		file->inference = inference_new(arch_host(), NULL);
	}
	file->module = array_push(&rec->modules, module);
}

static bool holds_text(const struct binary *binary, const char *text)
{
	return memmem(binary->image, binary->size, text, strlen(text));
}

bool code_file_has_leak_checker(struct code_files *files, struct code_file *file, bool is_program)
{
	static const char *const libraries[] = { "libasan.", "liblsan.", "libhwasan.",
						 "libclang_rt.asan" };
	for (size_t i = 0; i < COUNT_OF(libraries); i++)
		if (text_starts_with(path_base_name(file->path), libraries[i]))
			return true;
	if (is_program && file->leak_checker == LEAK_CHECKER_UNKNOWN) {
		code_file_load(files, file);
		// A linked-in sanitizer starts from .preinit_array, which few other programs have.
		struct section section;
		bool present = file->binary &&
			       binary_find_section(file->binary, ".preinit_array", &section) &&
			       holds_text(file->binary, "LeakSanitizer");
		file->leak_checker = present ? LEAK_CHECKER_PRESENT : LEAK_CHECKER_ABSENT;
	}
	return file->leak_checker == LEAK_CHECKER_PRESENT;
}

struct binary **code_files_finish(struct code_files *files)
{
	struct binary **binaries = must_zalloc(files->rec->modules.count, sizeof(struct binary *));
	array_for_each (entry, &files->files) {
		struct code_file *file = *entry;
		if (!file)
			continue;
		rule_table_free(file->rules);
		inference_free(file->inference);
		// Naming reads other parts of the file than unwinding did.
		if (file->binary)
			binary_release_pages(file->binary);
		binaries[file->module] = file->binary;
		fd_close(&file->fd);
		free(file->path);
		free(file);
	}
	free(files->files.items);
	intern_release(&files->identities);
	*files = (struct code_files){ .rec = files->rec };
	return binaries;
}
