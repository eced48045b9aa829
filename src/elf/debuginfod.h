// Files from the servers in DEBUGINFOD_URLS. Without that variable nothing is contacted or loaded.
#pragma once

enum debuginfod_file { DEBUGINFOD_DEBUG_FILE, DEBUGINFOD_EXECUTABLE };

// The path of the file in the client's cache, owned by the caller, or NULL. It shows progress on a
// terminal, and may block. All calls share one time limit, after which only the cache answers.
char *debuginfod_fetch(enum debuginfod_file wanted, const char *build_id);

// A sentence on why a file that a server may have was not fetched, or NULL.
const char *debuginfod_trouble(void);
