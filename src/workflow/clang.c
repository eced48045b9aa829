#include "workflow/clang.h"

#include "process/helper.h"
#include "process/installed.h"

enum { OLDEST = 19, NEWEST = 40 };

#define NO_CLANG_NEEDED "`sear roofline` also counts programs as they are, without Clang"

static char *find_plugin(int version)
{
	AUTO_FREE char *name = string_format("libsear-plugin-%d.so", version);
	char *path = NULL;
	error_free(installed_file_find(name, &path));
	return path;
}

// 0 if it is no Clang.
static int version_of(char *path)
{
	AUTO_BUFFER struct buffer said = { 0 };
	int status = 0;
	AUTO(error_drop)
	struct error *err = helper_run(&(struct launch){ (char *[]){ path, "--version", NULL } },
				       &said, NULL, &status);
	const char *at = err || status ? NULL : strstr(buffer_text(&said), "clang version ");
	return at ? (int)strtol(at + strlen("clang version "), NULL, 10) : 0;
}

static struct error *ask_for_plugin(const char *path, int version)
{
	return error_advise(error_new("sear was built without its plugin for %s", path),
			    "install llvm-%d-dev and build sear again; " NO_CLANG_NEEDED, version);
}

static struct error *ask_for_clang(const char *name)
{
	struct error *err = error_new("found no Clang %d or later under the name %s", OLDEST, name);
	for (int version = OLDEST; version <= NEWEST; version++) {
		AUTO_FREE char *plugin = find_plugin(version);
		if (plugin)
			return error_advise(err, "install clang-%d; " NO_CLANG_NEEDED, version);
	}
	return error_advise(err,
			    "install clang-%d and llvm-%d-dev, and build sear again, or run "
			    "`make plugin`; " NO_CLANG_NEEDED,
			    OLDEST, OLDEST);
}

static struct error *use_named(const char *name, struct clang *out)
{
	out->path = find_program(name);
	int version = out->path ? version_of(out->path) : 0;
	if (version < OLDEST)
		return ask_for_clang(name);
	out->plugin = find_plugin(version);
	return out->plugin ? NULL : ask_for_plugin(out->path, version);
}

struct error *clang_find(struct clang *out)
{
	const char *named = getenv("SEAR_CLANG");
	if (named && *named)
		return use_named(named, out);
	AUTO(error_drop) struct error *lacks_plugin = NULL;
	for (int version = NEWEST; version >= OLDEST; version--) {
		AUTO_FREE char *name = string_format("clang-%d", version);
		AUTO_FREE char *path = find_program(name);
		if (path && (out->plugin = find_plugin(version))) {
			out->path = take(&path);
			return NULL;
		}
		if (path && !lacks_plugin)
			lacks_plugin = ask_for_plugin(path, version);
	}
	AUTO(error_drop) struct error *err = use_named("clang", out);
	return err && lacks_plugin ? take(&lacks_plugin) : take(&err);
}

void clang_release(struct clang *clang)
{
	free(clang->path);
	free(clang->plugin);
}
