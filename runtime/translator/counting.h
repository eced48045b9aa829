// The code that counts blocks and writes events. None of it changes a flag, unless told that it
// may.
#pragma once

#include "translator/blocks.h"
#include "translator/cache.h"

// `free_register` may be NO_REGISTER.
void emit_counter(struct code *code, uint32_t block, bool may_change_flags, uint8_t free_register);
// In place of the counter, when sear wants the order of blocks.
void emit_block_event(uint32_t block);

// These start with rcx and rdx spilled. The first is for a block that is entered from thread->site.
void emit_entry_event(uint32_t block);
// It pops the return address and `extra` bytes, and jumps.
void emit_return(uint32_t block, uint16_t extra);
void emit_repeat_event(uint32_t block, bool has_narrow_count);
