#include "cli/shared/serving.h"

#include <ctype.h>
#include <pwd.h>
#include <signal.h>

#include "base/environment.h"
#include "base/text.h"
#include "process/helper.h"
#include "process/signals.h"
#include "view/server/server.h"

enum { DEFAULT_PORT = 3757 };

static const char *const viewers[] = { "firefox", "html" };

const struct flag serving_flags[] = {
	{ "port", 'P', "PORT", "serve here, or at the next free port (default $SERVE_PORT or 3757)",
	  "SERVE_PORT" },
	{ "no-open", 0, NULL, "print the link, but start no browser" },
	{ "viewer", 0, "NAME",
	  "firefox (default), or html for sear's own page, which needs no internet",
	  .choices = { NAMES_IN(viewers) } },
	{ 0 },
};

void read_serving_flags(const struct arguments *arguments, struct serving_options *out,
			struct error **err)
{
	unsigned prefers_page = false;
	flag_choice(arguments, "viewer", &prefers_page, err);
	*out = (struct serving_options){ DEFAULT_PORT, !flag_text(arguments, "no-open"),
					 prefers_page };
	const char *text = flag_text(arguments, "port");
	if (*err || !text)
		return;
	char *end;
	unsigned long port = strtoul(text, &end, 10);
	// samply writes "this port or a later one" as 3000+.
	if (!isdigit((uint8_t)*text) || port > UINT16_MAX || (*end && !text_equal(end, "+")))
		*err = flag_refusal(arguments, "port", "a port from 0 to 65535");
	out->port = port;
}

static void start_browser(char *link)
{
	if (!environment_value("DISPLAY") && !environment_value("WAYLAND_DISPLAY"))
		return;
	// BROWSER is a list with colons, as xdg-open reads it.
	const char *choice = environment_value("BROWSER") ?: "xdg-open";
	AUTO_FREE char *name = string_copy_n(choice, strcspn(choice, ":"));
	AUTO_FREE char *program = find_program(name);
	if (!program)
		program = find_program("xdg-open");
	if (program)
		helper_start_detached((char *const[]){ program, link, NULL });
}

static void print_tunnel_command(unsigned port)
{
	if (!environment_value("SSH_CONNECTION") && !environment_value("SSH_CLIENT") &&
	    !environment_value("SSH_TTY"))
		return;
	// SSH_CONNECTION holds "CLIENT PORT SERVER PORT".
	char host[256] = "";
	char ssh_port[8] = "22";
	if (sscanf(environment_value("SSH_CONNECTION") ?: "", "%*s %*s %255s %7s", host, ssh_port) <
	    1)
		gethostname(host, sizeof(host) - 1);
	const struct passwd *user = getpwuid(getuid());
	bool is_usual_port = text_equal(ssh_port, "22");
	print_message("this is an SSH session, so first run this on your own machine:");
	print_plain("  ssh -N -L %u:127.0.0.1:%u %s%s%s%s%s%s", port, port,
		    is_usual_port ? "" : "-p ", is_usual_port ? "" : ssh_port,
		    is_usual_port ? "" : " ", user ? user->pw_name : "", user ? "@" : "", host);
}

struct error *serve_recording(const struct recording_file *file,
			      const struct export_options *export,
			      const struct serving_options *options)
{
	const struct kind *kind = kind_of(file->rec);
	bool has_stacks = !kind || kind->has_stacks;
	AUTO(output_drop) struct output *profile = NULL;
	struct error *err = output_to_memory("the profile", &profile);
	if (err)
		return err;
	output_compress(profile);
	err = has_stacks ? export_recording(exporter_named("firefox"), file, export, profile)
			 : NULL;
	if (err)
		return err;

	sigset_t ending;
	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &ending, NULL);
	signal(SIGPIPE, SIG_IGN);
	if (signals_asked_to_end())
		return NULL;
	AUTO(server_drop) struct server *server = NULL;
	err = server_start(file, export, has_stacks ? profile->fd : -1, options->port, &server);
	if (err)
		return err;

	AUTO_FREE char *address = server_profile_address(server);
	AUTO_FREE char *link = server_viewer_link(server);
	AUTO_FREE char *page = server_page_address(server);
	if (options->port && server_port(server) != options->port)
		print_message("port %u is busy, so this is port %u", options->port,
			      server_port(server));
	print_message("serving %s", has_stacks ? address : page);
	print_tunnel_command(server_port(server));
	if (has_stacks) {
		print_message(
			"open it in the Firefox Profiler; the profile stays on this machine:");
		print_plain("  %s", link);
		print_message("or in sear's own page, which needs no internet:");
		print_plain("  %s", page);
	}
	print_plain("Press Ctrl+C to stop");
	if (options->start_browser)
		start_browser(has_stacks && !options->prefers_page ? link : page);
	int received;
	sigwait(&ending, &received);
	return NULL;
}
