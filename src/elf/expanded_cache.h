// Keeps debug information that was decompressed, so that the next run need not do it again.
//
// A file's name is the digest of the compressed file, and it ends in a digest of that and its own
// contents. It takes its name only when it is whole, and is never changed afterwards.
#pragma once

#include "elf/binary.h"

// What stands for the contents of this open file, or 0 if they are too large to keep.
uint64_t expanded_cache_key(int fd, size_t size);
// The image that was stored under the key, or NULL. The caller owns it. `path` is for messages.
struct binary *expanded_cache_open(uint64_t key, const char *path);
// It makes room by removing the files that were used longest ago. A failure is ignored.
void expanded_cache_store(uint64_t key, const void *image, size_t size);
