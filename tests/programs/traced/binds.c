// binds WAY LIBRARY: opens bound_plugin.cpp, and calls make() 10 times. If the two share an
// allocator, the library also releases 10 blocks of this program.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "traced.h"

CALLED void hand_over(void (*drop)(void *))
{
	for (int i = 0; i < 10; i++)
		drop(malloc(5000));
}

int main(int count, char **words)
{
	CHECK(count == 3);
	int mode = strstr(words[1], "lazy") ? RTLD_LAZY : RTLD_NOW;
	void *library = strstr(words[1], "namespace") ? dlmopen(LM_ID_NEWLM, words[2], mode)
						      : dlopen(words[2], mode | RTLD_DEEPBIND);
	CHECK(library);
	for (int i = 0; i < 10; i++)
		((void (*)(void))dlsym(library, "make"))();
	int shares_allocator = dlsym(library, "free") == (void *)free;
	if (shares_allocator)
		hand_over(dlsym(library, "drop"));
	puts(shares_allocator ? "shared" : "apart");
	return 0;
}
