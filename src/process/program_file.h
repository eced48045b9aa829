// Finds the file behind a command, and tells why it does not run.
#pragma once

#include <stdbool.h>

#include "base/error.h"

// Where a shell would find this command, owned by the caller, or NULL.
char *find_program(const char *name);
// Reads the first bytes of a file as text, and says whether they could be a script's.
bool read_script_start(const char *path, char *start, size_t size);
// Turns the errno of a failed exec into an error with a cause and a remedy.
struct error *explain_exec_failure(const char *name, int os_code);
