// libmicrohttpd, loaded on first use: with the TLS libraries behind it, it would triple the
// start-up time of every command.
#pragma once

#include <microhttpd.h>

#include "base/error.h"

#define HTTP_FUNCTIONS(X)              \
	X(start_daemon)                \
	X(stop_daemon)                 \
	X(lookup_connection_value)     \
	X(create_response_from_buffer) \
	X(create_response_from_fd64)   \
	X(add_response_header)         \
	X(queue_response)              \
	X(destroy_response)

struct http_library {
#define DECLARE(name) __typeof__(MHD_##name) *(name);
	HTTP_FUNCTIONS(DECLARE)
#undef DECLARE
};

struct error *http_library_load(struct http_library *out);
