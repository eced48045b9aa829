// What sear asks of each interpreter that it knows. To add one, fill in a `struct interpreter` and
// add it to the table in interpreters.c.
//
// The native stack of a sample is a copy, but the heap is not, and the unwinder comes milliseconds
// late. So objects that live long are read by `rewrite`, and those that may be gone by then by
// `probe`, while the thread is known to stand still.
#pragma once

#include "symbols/interpreted_symbols.h"
#include "unwind/walk.h"

// What a probe has read, in a layout of the interpreter's own.
struct findings {
	uint64_t words[64];
};

// A module of the recording for frames that no binary holds.
struct interpreted_module {
	const char *path;
	uint32_t id;
	struct interpreted_symbols symbols;
};

enum { MAX_INTERPRETED_MODULES = 4 };

struct interpreted_modules {
	struct recording *rec;
	struct interpreted_module items[MAX_INTERPRETED_MODULES];
	size_t count;
};

// Adds it to the recording on first use. `path` must last for ever.
struct interpreted_module *interpreted_module(struct interpreted_modules *modules,
					      const char *path);

// A process that has loaded an interpreter. It never changes.
struct interpreted_process {
	const struct interpreter *interpreter;
	void *library; // from its open()
	pid_t pid;
	uint32_t row;	 // in the recording
	uint32_t module; // of the library
	uint64_t bias;	 // a process address less this is an address of the library
};

struct probed_thread {
	pid_t tid;
	const struct registers *registers;
	struct stack_memory *stack;
	uint64_t top; // where its stack ends, or 0 if that is not known
};

struct interpreted_sample {
	struct walk *walk; // with the registers of its frames
	struct stack_memory *stack;
	const struct findings *findings; // or NULL if there was no probe
};

struct interpreter {
	// Returns what the others need to know of this binary, or NULL unless it holds the
	// interpreter. It is asked about every binary, and must decline quickly.
	void *(*open)(struct binary *binary, struct interpreted_modules *modules);
	// Runs on any thread, while the program's waits. The findings start as zeros.
	void (*probe)(const struct interpreted_process *process, const struct probed_thread *thread,
		      struct findings *out);
	// Changes the frames of the walk, and returns whether the findings gave any.
	bool (*rewrite)(const struct interpreted_process *process,
			const struct interpreted_sample *sample);
	// Adds notes on what could not be read, and frees the library.
	void (*close)(void *library, struct recording *rec);
};

extern const struct interpreter lean_interpreter;

// The stack pointer of a frame, followed by its preserved registers.
static inline const uint64_t *frame_registers_at(const struct walk *walk, size_t frame)
{
	return walk->registers->words.items + frame * walk->registers->stride;
}
