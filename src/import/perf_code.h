// Which code a perf.data file's addresses belong to. A file of this machine gives names only if it
// is known to be the one that ran.
#pragma once

#include "import/missing_files.h"
#include "import/perf_record.h"
#include "unwind/tasks.h"

struct kernel_mapping {
	uint64_t start, end;
	uint64_t text_address; // of the kernel proper, or 0 for one of its modules
	text_id path;
	uint32_t module; // 0 until it is used
};

struct perf_code {
	const struct perf_header *header;
	uint64_t written_ns; // when the perf.data file last changed
	struct code_files files;
	struct map generation_by_inode;
	ARRAY(struct kernel_mapping) kernel;
	uint32_t other_kernel_module;
	struct missing_files missing;
};

// Call perf_code_begin() once the struct is at its final address, since that stores a pointer to
// it.
static inline struct perf_code perf_code_init(const struct perf_header *header, uint64_t written_ns)
{
	return (struct perf_code){ header, written_ns };
}

void perf_code_begin(struct perf_code *code);
// Handles a PERF_RECORD_MMAP or PERF_RECORD_MMAP2 record.
void perf_code_map(struct perf_code *code, struct tasks *tasks, const struct perf_record *record);
uint32_t perf_code_kernel_module(struct perf_code *code, uint64_t address);
// Symbolizes all locations, notes the files that are missing, and releases the rest.
void perf_code_finish(struct perf_code *code);
