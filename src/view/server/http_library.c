#include "view/server/http_library.h"

#include <dlfcn.h>
#include <stdbool.h>

struct error *http_library_load(struct http_library *out)
{
	void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW | RTLD_LOCAL);
	bool complete = library;
#define LOAD(name) complete = complete && (out->name = dlsym(library, "MHD_" #name));
	HTTP_FUNCTIONS(LOAD)
	if (complete)
		return NULL;
	return error_advise(error_new("cannot start the server: %s", dlerror()),
			    "install libmicrohttpd, or write a file with: sear export -f firefox");
}
