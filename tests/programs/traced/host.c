// host LIBRARY...: loads each, calls it 10 times, and unloads it, so that the next gets its
// address.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "traced.h"

int main(int count, char **words)
{
	for (int i = 1; i < count; i++) {
		void *library = dlopen(words[i], RTLD_NOW);
		CHECK(library);
		for (int j = 0; j < 10; j++)
			((void (*)(void))dlsym(library, "plugin_run"))();
		dlclose(library);
	}
	return 0;
}
