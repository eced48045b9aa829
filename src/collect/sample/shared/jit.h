// Gives each process's code without a file a module of its own, and finds what its JIT compiler has
// published about it: /tmp/perf-PID.map, or a jitdump, which it makes known by mapping it.
#pragma once

#include "collect/sample/shared/message.h"
#include "symbols/jit_symbols.h"

struct jit_process {
	struct code_file *code; // NULL if the process has none
	const char *root;
	pid_t own_pid; // as it sees itself
	uid_t owner;
	uint64_t start_unix_ns;
	bool has_dump;
	int dump_fd;
};

// A zeroed one is empty.
struct jit {
	ARRAY(struct jit_process) processes; // by row
};

// Takes the mapping if it is of that kind.
bool jit_take_mapping(struct jit *jit, struct tasks *tasks, struct message *mapping);
// Fills the entries of those modules in an array that has one for each, and releases the rest.
void jit_finish(struct jit *jit, struct tasks *tasks, struct jit_symbols *by_module);
