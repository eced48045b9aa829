// Works out what an exec of a file would run: an ELF program, perhaps by way of `#!` lines.
#pragma once

#include "translator/loader/elf_file.h"

enum { MAX_SCRIPT_DEPTH = 4, SCRIPT_LINE_SIZE = 256 };

struct executable {
	struct elf_file program, loader; // an fd of -1 stands for none
	// What the scripts put before the file's path, last word first.
	const char *words[2 * MAX_SCRIPT_DEPTH];
	int word_count;
	char lines[MAX_SCRIPT_DEPTH][SCRIPT_LINE_SIZE + 1];

	// If it cannot be run, the kernel's reason or the translator's, which speaks of it as "it".
	int error;
	const char *obstacle;
};

// Opens a file that may be run, or returns -1 and says why in `executable`. `flags` are execveat's.
int executable_open(struct executable *executable, int folder, const char *path, int flags);
// Follows the file's interpreters. It takes the descriptor.
bool executable_resolve(struct executable *executable, int fd);
void executable_close(struct executable *executable);
