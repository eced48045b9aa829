// Writing to the segments of a loaded object.
#pragma once

#include <link.h>
#include <stdbool.h>

// The program headers of an object of any namespace. False if they cannot be found.
bool segments_find(const struct link_map *object, struct dl_phdr_info *out);
// The protection that the loader gives to this segment.
int segment_protection(const struct dl_phdr_info *info, const Elf64_Phdr *header);
// Writes to an object that the loader has finished mapping, even where that is read-only.
bool segments_write(const struct dl_phdr_info *info, void *place, const void *bytes, size_t size);
