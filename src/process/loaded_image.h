// Rebuilds an ELF file from what a process has loaded of it. That is the last resort for a library
// in a memfd or a deleted file, once the process has closed it: only root may then open it again.
// The result has the code, the unwind data, the build id and the exported symbols, but no others
// and no DWARF.
#pragma once

#include <stdint.h>
#include <sys/types.h>

// `address` lies in a mapping of the file with this inode. Returns a descriptor, or -1. Each call
// for one file gives the same copy. Any thread may call it.
int process_rebuild_image(pid_t pid, uint64_t address, uint64_t inode);
