// The user's folder of results that are slow to make and safe to lose.
#pragma once

#include <stddef.h>
#include <sys/uio.h>

// The path of a file in that folder, owned by the caller. NULL if the user has no such folder.
char *cache_path_of(const char *name);
// Replaces the file with these bytes. A failure is ignored, as it only costs time.
void cache_store(const char *path, const void *bytes, size_t size);
// The same, for bytes that lie in several places.
void cache_store_parts(const char *path, const struct iovec *parts, size_t count);
