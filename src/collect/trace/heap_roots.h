// Where a search for lost blocks starts, whichever engine traces the process.
#pragma once

#include "collect/trace/reachability.h"
#include "elf/binary.h"
#include "unwind/code_files.h"
#include "wire/allocators.h"

// Adds the registers and the thread-local data that `roots` has.
void heap_roots_add_exit(struct reachability *search, const struct exit_roots *roots);
// `pointers` has each thread's stack pointer, with the bytes below it that may be in use. With
// `has_kernels_stack`, the stack that the kernel made is the program's. False if /proc cannot be
// read.
bool heap_roots_add_stacks(struct reachability *search, struct keyed_list *pointers,
			   bool has_kernels_stack);
void heap_roots_add_segment(struct reachability *search, const struct binary *binary,
			    const GElf_Phdr *segment, uint64_t bias);
// Adds the blocks that the loader's code in a static program has made for threads.
void heap_roots_add_static_tls(struct reachability *search, const struct recording *rec,
			       const struct code_file *file, const struct process_heap *heap);
// Adds the roots among the heap's own blocks and mappings, and judges all of them.
void heap_roots_finish(struct reachability *search, const struct recording *rec,
		       struct process_heap *heap);
