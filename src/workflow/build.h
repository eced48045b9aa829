// A build that runs before a count, and is not counted.
#pragma once

#include "base/array.h"
#include "base/error.h"

// Runs `command` through the shell with empty input, and keeps all that it prints in `log_path`.
// If it fails, *last_lines has the end of that log.
struct error *build_run(const char *command, const char *log_path, struct string_list *last_lines);
