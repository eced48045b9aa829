// The payload of TREE, which holds new rows of STAK as chains of calls. docs/format.md has the
// layout.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "recording/recording.h"

#define TAG_PACKED_STACKS "TREE"

enum { PACKED_STACKS_MAX_ROWS = 1 << 19 };

// Appends the rows from `first` up to `end`.
void stacks_pack(const struct recording *rec, uint32_t first, uint32_t end, struct buffer *payload);
// Adds the payload's rows to the table. If it is malformed, this adds none and returns false.
bool stacks_unpack(struct recording *rec, struct cursor payload);
