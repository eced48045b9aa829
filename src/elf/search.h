// Where binaries and debug files may be when they are not where they ran. The places hold for the
// whole process; set them before any binary is opened.
#pragma once

#include "elf/binary.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct error *search_add_debug_folder(const char *folder);
struct error *search_set_sysroot(const char *folder);
// The folder that stands for the root of the machine that made a recording; "" if none was given.
const char *search_sysroot(void);
const struct string_list *search_debug_folders(void);

// Adds the files in the debug folders, at any depth and under any name, that have this build id.
void search_by_build_id(const char *build_id, struct string_list *paths);

// Opens the code that ran at `path`. With a build id it looks everywhere, and takes no other build.
// With "" it opens that path under the sysroot, and the caller must judge what it got.
struct error *binary_find(const char *path, const char *build_id, struct binary **out);
// A file that can symbolize the addresses of this build, though it may have no code; or NULL.
struct binary *binary_find_names(const char *build_id);
