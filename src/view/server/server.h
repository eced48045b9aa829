// Serves one profile to the Firefox Profiler and as a page, on 127.0.0.1 only.
//
// Any web page can reach a loopback port. So every path starts with a random token, and a request
// whose Host is not this machine is refused, which defeats DNS rebinding.
#pragma once

#include "export/export.h"

struct server;

// `profile_fd` holds the Firefox export of the file, or is -1. The first three arguments are
// borrowed, and are used from the server's own thread. If `port` is busy, the next free one is
// taken.
struct error *server_start(const struct recording_file *file, const struct export_options *options,
			   int profile_fd, uint16_t port, struct server **out);
void server_free(struct server *server);
DEFINE_DROP(server)

uint16_t server_port(const struct server *server);
// All are owned by the caller.
char *server_page_address(const struct server *server);
char *server_profile_address(const struct server *server);
char *server_viewer_link(const struct server *server);
