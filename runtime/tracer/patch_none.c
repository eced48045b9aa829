// For architectures where only -finstrument-functions is traced.
#include "patch.h"

bool patcher_start(struct patcher *patcher, uintptr_t start, uintptr_t end)
{
	(void)patcher, (void)start, (void)end;
	return false;
}

bool patch_sled(const struct patcher *patcher, uint8_t *sled, uint32_t code)
{
	(void)patcher, (void)sled, (void)code;
	return false;
}

void patcher_finish(char *start, char *end)
{
	(void)start, (void)end;
}

bool patch_empty_function(uint8_t *function, void (*target)(void))
{
	(void)function, (void)target;
	return false;
}

void patched_example(void *unused)
{
	(void)unused;
}
