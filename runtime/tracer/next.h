// The library functions that the runtime stands in for.
#pragma once

struct wrapper {
	const char *name;
	void *function;
	void *next; // the definition that the program would have called; NULL until it is sought
};

// Lists an exported function as a wrapper. The linker gathers these in one array.
#define WRAPPER(name)                                                                          \
	static struct wrapper wrapper_##name                                                   \
		__attribute__((used, section("wrappers"), aligned(sizeof(void *)))) = { #name, \
											name }

// NOLINTNEXTLINE: the linker chooses these names
extern struct wrapper __start_wrappers[], __stop_wrappers[];
__asm__(".hidden __start_wrappers, __stop_wrappers");

// Finds the definition that the wrapper hides. Returns NULL if no later object has one.
void *wrapper_find_next(struct wrapper *wrapper);

#define NEXT(name) ((__typeof__(name) *)(wrapper_##name.next ?: wrapper_find_next(&wrapper_##name)))
