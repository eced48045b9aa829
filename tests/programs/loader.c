// Loads, runs and unloads each library in turn, so that they reuse one address.
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char **paths)
{
	for (int i = 1; i < count; i++) {
		void *library = dlopen(paths[i], RTLD_NOW);
		void (*exported)(long) = library ? dlsym(library, "exported") : NULL;
		if (!exported)
			return 1;
		exported(200);
		dlclose(library);
	}
	return 0;
}
