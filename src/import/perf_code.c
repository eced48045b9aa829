#include "import/perf_code.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"
#include "elf/search.h"
#include "symbols/kernel_symbols.h"
#include "symbols/symbolize.h"

#define KERNEL_PATH "[kernel.kallsyms]"

enum { BUILD_ID_ROOM = 20 };

// A missing fact counts as a match, because a truncated file has lost its facts.
static bool fact_allows(const struct recording *rec, enum fact_key key, const char *value)
{
	return text_equal(recording_fact(rec, key) ?: value, value);
}

static bool may_be_this_system(const struct recording *rec)
{
	struct utsname system;
	return uname(&system) == 0 && fact_allows(rec, FACT_KERNEL, system.release) &&
	       fact_allows(rec, FACT_ARCHITECTURE, system.machine);
}

static bool is_this_host(const struct recording *rec)
{
	struct utsname system;
	return uname(&system) == 0 && may_be_this_system(rec) &&
	       text_equal(recording_fact(rec, FACT_HOST) ?: "", system.nodename);
}

// An inode's number is used again as soon as its file is deleted, but its generation is not.
static bool is_same_inode(const struct perf_code *code, const struct binary *binary, uint64_t inode)
{
	uint32_t recorded = map_get(&code->generation_by_inode, inode);
	long generation = 0;
	return binary->opened_as.st_ino == inode &&
	       (!recorded || ioctl(binary->fd, FS_IOC_GETVERSION, &generation) != 0 ||
		(uint32_t)generation == recorded);
}

static struct error *judge_without_build_id(const struct perf_code *code,
					    const struct code_file *file,
					    const struct binary *binary)
{
	if (*search_sysroot()) {
		recording_add_note(
			code->files.rec,
			"Some files have no build id in the recording, so their names are "
			"right only if the sysroot holds the very same builds.");
		return NULL;
	}
	if (timespec_to_ns(binary->opened_as.st_mtim) > code->written_ns)
		return error_new("it has changed since the recording");
	if (file->recorded_inode ? is_same_inode(code, binary, file->recorded_inode)
				 : is_this_host(code->files.rec))
		return NULL;
	return error_new("the file here is another one");
}

static struct error *open_recorded(void *context, struct code_file *file)
{
	struct perf_code *code = context;
	struct binary *binary = NULL;
	struct error *err = binary_find(
		file->path, recording_text(code->files.rec, file->recorded_build_id), &binary);
	if (!err && !file->recorded_build_id)
		err = judge_without_build_id(code, file, binary);
	return missing_files_settle(&code->missing, file, binary, err);
}

void perf_code_begin(struct perf_code *code)
{
	code->files = (struct code_files){ .rec = code->header->rec,
					   .open_recorded = open_recorded,
					   .context = code };
}

struct mapping_record {
	struct task_moment at;
	uint64_t start, end, file_offset, inode;
	uint32_t generation;
	text_id build_id;
	const char *path;
};

static bool read_mapping(const struct perf_header *header, const struct perf_record *record,
			 struct mapping_record *out)
{
	struct cursor c = record->body;
	*out = (struct mapping_record){ .at.time_ns = record->time_ns };
	out->at.pid = (pid_t)cursor_u32(&c);
	out->at.tid = (pid_t)cursor_u32(&c);
	out->start = cursor_u64(&c);
	uint64_t size = cursor_u64(&c);
	out->end = out->start + MIN(size, UINT64_MAX - out->start);
	out->file_offset = cursor_u64(&c);
	if (record->type == PERF_RECORD_MMAP2) {
		if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
			uint8_t id_size = cursor_u32(&c);
			out->build_id = perf_intern_build_id(
				header->rec, cursor_bytes(&c, BUILD_ID_ROOM), id_size);
		} else {
			cursor_u64(&c); // the device
			out->inode = cursor_u64(&c);
			out->generation = cursor_u64(&c);
		}
		cursor_u64(&c); // protection and flags
	}
	out->path = cursor_text(&c);
	if (!out->build_id)
		out->build_id = map_get(&header->build_id_by_path,
					recording_intern(header->rec, out->path));
	return !c.overrun;
}

static const char *user_path(const struct recording *rec, const struct mapping_record *mapping)
{
	// Only this kernel's own vdso is at hand.
	if (text_equal(mapping->path, "[vdso]") &&
	    (mapping->start <= UINT32_MAX || !recording_fact(rec, FACT_KERNEL) ||
	     !may_be_this_system(rec)))
		return "[other vdso]";
	if (text_starts_with(mapping->path, "//") || text_starts_with(mapping->path, "/dev/zero"))
		return "[anonymous]";
	return mapping->path;
}

void perf_code_map(struct perf_code *code, struct tasks *tasks, const struct perf_record *record)
{
	struct recording *rec = code->files.rec;
	struct mapping_record mapping;
	if (record->misc & PERF_RECORD_MISC_MMAP_DATA ||
	    !read_mapping(code->header, record, &mapping))
		return;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode == PERF_RECORD_MISC_KERNEL) {
		// The kernel's path has the name of a symbol after it, whose address is the offset.
		bool is_proper = text_starts_with(mapping.path, KERNEL_PATH);
		array_push(&code->kernel,
			   (struct kernel_mapping){ mapping.start, mapping.end,
						    is_proper ? mapping.file_offset : 0,
						    recording_intern(rec, mapping.path) });
	} else if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER) {
		if (mapping.generation)
			*map_slot(&code->generation_by_inode, mapping.inode) = mapping.generation;
		struct code_file *file = code_files_add_recorded(
			&code->files, user_path(rec, &mapping), mapping.build_id,
			mapping.build_id ? 0 : mapping.inode);
		address_space_map(
			&tasks_process_of(tasks, tasks_thread_at(tasks, mapping.at))->space,
			mapping.start, mapping.end, mapping.file_offset, file);
	}
}

static bool has_line_with(const char *path, const char *wanted)
{
	AUTO(file_close) FILE *file = fopen(path, "re");
	char line[1024];
	while (file && fgets(line, sizeof(line), file))
		if (strstr(line, wanted))
			return true;
	return false;
}

// The running kernel's list of symbols serves only if the code still lies where it lay.
static bool is_still_loaded(const struct recording *rec, const struct kernel_mapping *mapping)
{
	if (!is_this_host(rec))
		return false;
	AUTO_FREE char *line =
		mapping->text_address
			? string_format("%" PRIx64 " T %s\n", mapping->text_address,
					recording_text(rec, mapping->path) + strlen(KERNEL_PATH))
			: string_format(" Live 0x%" PRIx64, mapping->start);
	return has_line_with(mapping->text_address ? "/proc/kallsyms" : "/proc/modules", line);
}

static uint32_t add_kernel_module(struct recording *rec, const char *path, bool is_loaded)
{
	AUTO_FREE char *boot_id = is_loaded ? kernel_boot_id() : NULL;
	struct module module = { MODULE_KERNEL, recording_intern(rec, path) };
	module.build_id = recording_intern(rec, boot_id);
	if (is_loaded)
		kernel_symbols_read_ahead();
	return array_push(&rec->modules, module);
}

uint32_t perf_code_kernel_module(struct perf_code *code, uint64_t address)
{
	struct recording *rec = code->files.rec;
	// In old files the mapping of the kernel proper covers all addresses, so the smallest
	// mapping wins, which is that of a kernel module.
	struct kernel_mapping *found = NULL;
	array_for_each (mapping, &code->kernel) {
		if (address < mapping->start || address >= mapping->end ||
		    (found && mapping->end - mapping->start > found->end - found->start))
			continue;
		found = mapping;
	}
	if (!found) {
		if (!code->other_kernel_module)
			code->other_kernel_module = add_kernel_module(rec, "[kernel]", false);
		return code->other_kernel_module;
	}
	if (!found->module) {
		const char *path = recording_text(rec, found->path);
		bool is_proper = text_starts_with(path, KERNEL_PATH);
		bool is_loaded = is_still_loaded(rec, found);
		found->module = add_kernel_module(rec, is_proper ? "[kernel]" : path, is_loaded);
		if (!is_loaded)
			recording_add_note(rec,
					   "Kernel frames have no names: that kernel is not the "
					   "running one, or /proc/kallsyms hides its addresses.");
	}
	return found->module;
}

void perf_code_finish(struct perf_code *code)
{
	missing_files_finish(&code->missing, &code->files);
	map_release(&code->generation_by_inode);
	free(code->kernel.items);
}
