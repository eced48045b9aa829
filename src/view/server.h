// Serves one profile to the Firefox Profiler, on 127.0.0.1 only.
//
// Any web page can reach a loopback port. So every path starts with a random token, and a request
// whose Host is not this machine is refused, which defeats DNS rebinding.
#pragma once

#include "base/error.h"
#include "recording/recording.h"

struct server;

// `profile_fd` holds the Firefox export of `rec`; both are borrowed. If `port` is busy, the next
// free one is taken. It serves from a thread of its own.
struct error *server_start(const struct recording *rec, int profile_fd, uint16_t port,
			   struct server **out);
void server_free(struct server *server);
DEFINE_DROP(server)

uint16_t server_port(const struct server *server);
// Both are owned by the caller.
char *server_profile_address(const struct server *server);
char *server_viewer_link(const struct server *server);
