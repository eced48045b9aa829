// The files that processes have run code from. Each is parsed, and becomes a module of the
// recording, only when a stack first leads into it.
#pragma once

#include "recording/recording.h"
#include "unwind/inference.h"

struct code_file {
	char *path;
	int fd; // until it is loaded
	struct stat identity;
	const char *root; // as from process_root(), or NULL
	uint32_t module;  // 0 until it is loaded
	struct binary *binary;
	struct rule_table *rules;
	struct inference *inference;
	uint64_t recorded_inode; // of a file that another tool saw, or 0
	text_id recorded_build_id;
	enum { LEAK_CHECKER_UNKNOWN, LEAK_CHECKER_ABSENT, LEAK_CHECKER_PRESENT } leak_checker;
};

struct code_files {
	struct recording *rec;
	ARRAY(struct code_file *) files;
	struct intern_table identities; // an id is an index into `files`
	uint64_t copied_bytes;
	// Only for the files of another tool's recording: sets file->binary, and perhaps
	// file->recorded_build_id.
	struct error *(*open_recorded)(void *context, struct code_file *file);
	void *context;
};

static inline struct code_files code_files_init(struct recording *rec)
{
	return (struct code_files){ rec };
}

// Owns `fd`, which is -1 if there is no file or it could not be opened. The result is borrowed.
struct code_file *code_files_add(struct code_files *files, const char *path, int fd,
				 const struct stat *identity);
// Adds code that has no file. Each `owner` gets an entry of its own, since the contents differ.
struct code_file *code_files_add_memory(struct code_files *files, const char *label,
					uint32_t owner);
// A file that ran at some other time or place, and that `open_recorded` is to find.
struct code_file *code_files_add_recorded(struct code_files *files, const char *path,
					  text_id build_id, uint64_t inode);
void code_file_load(struct code_files *files, struct code_file *file);
// Whether the file contains LeakSanitizer. That uses ptrace on its own process at exit, and fails
// if sear is tracing the process then.
bool code_file_has_leak_checker(struct code_files *files, struct code_file *file, bool is_program);

// Releases everything but the binaries, which it returns in an array with an entry for each module.
struct binary **code_files_finish(struct code_files *files);
