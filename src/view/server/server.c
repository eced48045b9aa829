#include "view/server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <strings.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/text.h"
#include "view/server/http_library.h"
#include "view/server/symbol_api.h"

enum {
	TOKEN_BYTES = 20,
	PORTS_TO_TRY = 200,
	MAX_REQUEST_SIZE = 64 * 1024,
	// Up to this size a request is read to its end, so that its sender gets to see the refusal.
	MAX_DRAINED_SIZE = 1 << 20,
	MAX_CONNECTIONS = 64,
	IDLE_SECONDS = 60
};

struct server {
	struct http_library http;
	struct MHD_Daemon *daemon;
	const struct recording_file *file;
	struct export_options options;
	int profile_fd;
	uint16_t port;
	char token[2 * TOKEN_BYTES + 1];
};

struct request {
	struct buffer body;
	uint64_t size; // of the whole body, including the part that was not kept
};

static const char *header(const struct server *server, struct MHD_Connection *connection,
			  const char *name)
{
	return server->http.lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

// Any port will do, since an SSH tunnel may use another.
static bool names_this_machine(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };
	for (size_t i = 0; host && i < COUNT_OF(names); i++) {
		size_t length = strlen(names[i]);
		if (strncasecmp(host, names[i], length) != 0)
			continue;
		const char *port = host + length;
		if (!*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]))
			return true;
	}
	return false;
}

// The rest of the path after the token, or NULL. The comparison takes constant time, so that its
// timing does not reveal the token.
static const char *after_token(const struct server *server, const char *path)
{
	size_t length = strlen(server->token);
	if (strlen(path) <= length || path[0] != '/')
		return NULL;
	unsigned difference = 0;
	for (size_t i = 0; i < length; i++)
		difference |= (uint8_t)path[1 + i] ^ (uint8_t)server->token[i];
	return difference ? NULL : path + 1 + length;
}

static struct MHD_Response *text_response(const struct server *server, const char *type,
					  const char *text)
{
	struct MHD_Response *response = server->http.create_response_from_buffer(
		strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
	if (response && type)
		server->http.add_response_header(response, "Content-Type", type);
	return response;
}

static struct MHD_Response *profile_response(const struct server *server)
{
	struct stat info;
	uint8_t start[2] = { 0 };
	if (fstat(server->profile_fd, &info) != 0 ||
	    pread(server->profile_fd, start, sizeof(start), 0) < 0)
		return NULL;
	struct MHD_Response *response = server->http.create_response_from_fd64(
		info.st_size, fcntl(server->profile_fd, F_DUPFD_CLOEXEC, 0));
	if (response)
		server->http.add_response_header(response, "Content-Type", "application/json");
	if (response && start[0] == 0x1f && start[1] == 0x8b)
		server->http.add_response_header(response, "Content-Encoding", "gzip");
	return response;
}

// Made only when it is asked for.
static struct MHD_Response *page_response(const struct server *server, unsigned *status)
{
	AUTO(output_drop) struct output *page = NULL;
	AUTO(error_drop) struct error *err = output_to_memory("the page", &page);
	if (!err)
		err = export_recording(exporter_named("html"), server->file, &server->options,
				       page);
	if (err) {
		*status = MHD_HTTP_INTERNAL_SERVER_ERROR;
		return text_response(server, "text/plain", err->message);
	}
	struct MHD_Response *response = server->http.create_response_from_fd64(
		page->spilled, fcntl(page->fd, F_DUPFD_CLOEXEC, 0));
	if (response)
		server->http.add_response_header(response, "Content-Type",
						 "text/html; charset=utf-8");
	return response;
}

static struct MHD_Response *preflight_response(const struct server *server,
					       struct MHD_Connection *connection)
{
	struct MHD_Response *response = text_response(server, NULL, "");
	if (!response)
		return NULL;
	server->http.add_response_header(response, "Access-Control-Allow-Methods",
					 "POST, GET, OPTIONS");
	server->http.add_response_header(response, "Access-Control-Allow-Private-Network", "true");
	server->http.add_response_header(response, "Access-Control-Max-Age", "86400");
	const char *asked = header(server, connection, "Access-Control-Request-Headers");
	if (asked)
		server->http.add_response_header(response, "Access-Control-Allow-Headers", asked);
	return response;
}

static struct MHD_Response *route(const struct server *server, struct MHD_Connection *connection,
				  const char *method, const char *path,
				  const struct request *request, unsigned *status)
{
	*status = MHD_HTTP_OK;
	if (text_equal(method, "OPTIONS")) {
		*status = MHD_HTTP_NO_CONTENT;
		return preflight_response(server, connection);
	}
	bool is_read = text_equal(method, "GET") || text_equal(method, "HEAD");
	if (is_read && text_equal(path, "/profile.json") && server->profile_fd >= 0)
		return profile_response(server);
	if (is_read && text_equal(path, "/report.html"))
		return page_response(server, status);
	AUTO_BUFFER struct buffer answer = { 0 };
	if (request->size > MAX_REQUEST_SIZE)
		*status = MHD_HTTP_CONTENT_TOO_LARGE;
	else if (text_equal(method, "POST") && text_equal(path, "/source/v1"))
		answer_source_request(server->file->rec, &request->body, &answer);
	else if (text_equal(method, "POST") && text_equal(path, "/asm/v1"))
		answer_assembly_request(server->file->rec, &request->body, &answer);
	else
		*status = MHD_HTTP_NOT_FOUND;
	if (!answer.count)
		answer_with_error("not served", &answer);
	return text_response(server, "application/json", buffer_text(&answer));
}

// Owns the response, which may be NULL.
static enum MHD_Result send_response(const struct server *server, struct MHD_Connection *connection,
				     unsigned status, struct MHD_Response *response)
{
	if (!response)
		return MHD_NO;
	server->http.add_response_header(response, "Cache-Control", "no-store");
	server->http.add_response_header(response, "X-Content-Type-Options", "nosniff");
	enum MHD_Result result = server->http.queue_response(connection, status, response);
	server->http.destroy_response(response);
	return result;
}

// Called once with the headers, once for each piece of the body, and once at its end.
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *piece,
			      size_t *piece_size, void **state)
{
	(void)version;
	const struct server *server = context;
	if (!names_this_machine(header(server, connection, "Host")))
		return send_response(server, connection, MHD_HTTP_FORBIDDEN,
				     text_response(server, "text/plain", "wrong host\n"));
	const char *path = after_token(server, url);
	if (!path)
		return send_response(
			server, connection, MHD_HTTP_NOT_FOUND,
			text_response(server, "text/plain", "use the link that sear printed\n"));
	struct request *request = *state;
	if (!request) {
		if (strtoull(header(server, connection, "Content-Length") ?: "", NULL, 10) >
		    MAX_DRAINED_SIZE)
			return send_response(
				server, connection, MHD_HTTP_CONTENT_TOO_LARGE,
				text_response(server, "text/plain", "the request is too large\n"));
		*state = NEW(struct request);
		return MHD_YES;
	}
	if (*piece_size) {
		request->size += *piece_size;
		if (request->size <= MAX_REQUEST_SIZE)
			buffer_add(&request->body, piece, *piece_size);
		*piece_size = 0;
		return request->size > MAX_DRAINED_SIZE ? MHD_NO : MHD_YES;
	}
	unsigned status;
	struct MHD_Response *response = route(server, connection, method, path, request, &status);
	if (response)
		server->http.add_response_header(response, "Access-Control-Allow-Origin", "*");
	return send_response(server, connection, status, response);
}

static void forget_request(void *context, struct MHD_Connection *connection, void **state,
			   enum MHD_RequestTerminationCode reason)
{
	(void)context;
	(void)connection;
	(void)reason;
	struct request *request = take(state);
	if (request)
		free(request->body.items);
	free(request);
}

static struct error *listen_from(uint16_t first, int *out, uint16_t *port)
{
	for (unsigned candidate = first;; candidate++) {
		AUTO(fd_close)
		int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
		struct sockaddr_in address = { AF_INET,
					       htons(candidate),
					       { htonl(INADDR_LOOPBACK) } };
		socklen_t size = sizeof(address);
		if (fd >= 0 &&
		    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
		    bind(fd, (struct sockaddr *)&address, size) == 0 &&
		    listen(fd, MAX_CONNECTIONS) == 0 &&
		    getsockname(fd, (struct sockaddr *)&address, &size) == 0) {
			*port = ntohs(address.sin_port);
			*out = fd_take(&fd);
			return NULL;
		}
		if (errno != EADDRINUSE || candidate == UINT16_MAX ||
		    candidate + 1 == (unsigned)first + PORTS_TO_TRY)
			return error_advise(
				error_os(errno, "cannot listen on 127.0.0.1:%u", candidate),
				"choose another port with --port; 0 takes any that is free");
	}
}

struct error *server_start(const struct recording_file *file, const struct export_options *options,
			   int profile_fd, uint16_t port, struct server **out)
{
	AUTO(server_drop) struct server *server = NEW(struct server);
	static const struct source_search recorded_paths = { 0 };
	server->file = file;
	server->options = *options;
	server->options.sources = &recorded_paths;
	server->profile_fd = profile_fd;
	uint8_t secret[TOKEN_BYTES];
	if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
		return error_os(errno, "cannot make the server's token");
	for (size_t i = 0; i < sizeof(secret); i++)
		snprintf(server->token + 2 * i, 3, "%02x", secret[i]);

	int listener = -1;
	struct error *err = http_library_load(&server->http);
	if (!err)
		err = listen_from(port, &listener, &server->port);
	if (err)
		return err;
	server->daemon = server->http.start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, handle, server,
		MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED, forget_request,
		NULL, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
	if (!server->daemon)
		return error_os(errno, "cannot start the server");
	*out = take(&server);
	return NULL;
}

void server_free(struct server *server)
{
	if (server && server->daemon)
		server->http.stop_daemon(server->daemon);
	free(server);
}

uint16_t server_port(const struct server *server)
{
	return server->port;
}

static char *base_address(const struct server *server)
{
	return string_format("http://127.0.0.1:%u/%s", server->port, server->token);
}

char *server_profile_address(const struct server *server)
{
	AUTO_FREE char *base = base_address(server);
	return string_format("%s/profile.json", base);
}

char *server_page_address(const struct server *server)
{
	AUTO_FREE char *base = base_address(server);
	return string_format("%s/report.html", base);
}

char *server_viewer_link(const struct server *server)
{
	AUTO_FREE char *base = base_address(server);
	AUTO_FREE char *profile = server_profile_address(server);
	struct buffer link = { 0 };
	buffer_add_text(&link, "https://profiler.firefox.com/from-url/");
	text_add_percent_encoded(&link, profile);
	buffer_add_text(&link, "/?symbolServer=");
	text_add_percent_encoded(&link, base);
	return buffer_take_text(&link);
}
