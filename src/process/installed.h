// Finds the files that come with sear. They lie beside the command in the build tree, and in
// ../lib/sear once installed.
#pragma once

#include "base/error.h"

// *path is absolute, and owned by the caller.
struct error *installed_file_find(const char *name, char **path);
// The same for the folder of sear.h.
struct error *installed_include_folder(char **path);
