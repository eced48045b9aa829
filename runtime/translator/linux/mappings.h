// The calls that change the address space. Each takes and returns what the kernel's does, picks
// addresses that repeat, keeps the map, and drops the translations of code that changed.
#pragma once

#include <stdint.h>

long mapping_create(uint64_t address, uint64_t size, int protection, int flags, int fd,
		    uint64_t offset);
long mapping_remove(uint64_t address, uint64_t size);
// `key` is that of pkey_mprotect, or -1.
long mapping_protect(uint64_t address, uint64_t size, int protection, int key);
long mapping_move(const uint64_t arguments[6]);
long mapping_advise(uint64_t address, uint64_t size, int advice);
long mapping_set_break(uint64_t address);
uint64_t mapping_break(void);
long mapping_attach_segment(int id, uint64_t address, int flags);
long mapping_detach_segment(uint64_t address);
