// Marks that tell sear which blocks of a plain function belong to which loop.
#pragma once

#include "ir.h"

// Emits a table that gives each block's address and loop key. Returns the table, or NULL if the
// function has no loops.
LLVMValueRef mark_blocks(LLVMValueRef function);
