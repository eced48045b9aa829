// The files that come with sear: in the build tree beside the command, and installed in
// ../lib/sear.
#pragma once

#include "base/error.h"

// *path is absolute, and owned by the caller.
struct error *installed_file_find(const char *name, char **path);
// The same for the folder of sear.h.
struct error *installed_include_folder(char **path);
