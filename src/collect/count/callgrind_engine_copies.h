// Valgrind before 3.20 aborts on the DWARF 5 that clang writes. It is given copies of the program
// and of its libraries in which it finds no DWARF; names and lines come from the originals later.
//
// The copies lie in a mirror of the file system, in which everything else is a link to the real
// thing. So a program keeps its name, and finds whatever lies beside or above it.
#pragma once

#include "process/child.h"

struct copies {
	char *program;	    // what to run in place of the command's first word, or NULL
	char *library_path; // LD_LIBRARY_PATH=..., or NULL
};

// Makes the folder `root` only if a copy is needed. Release *out either way.
struct error *copies_make(const struct launch *launch, const char *root, struct copies *out);
// Removes the mirror. What the program wrote into it moves to where the program meant it to be.
// False if something could not be moved, and stays.
bool copies_remove(const char *root);
void copies_release(struct copies *copies);
