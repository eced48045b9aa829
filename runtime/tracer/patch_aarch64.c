// A sled's eight words save x16 and the link register, call through a literal, and restore both.
// The callee reads the event's code from behind its return address.
#include <string.h>

#include "near_page.h"
#include "patch.h"

#define REACH (UINT64_C(1) << 27)
#define BRANCH(words) (0x14000000U | ((uint32_t)(words)&0x3ffffffU))
#define LOAD_X16(words_ahead) (0x58000010U | (words_ahead) << 5)
#define PUSH_X16_X30 0xa9bf7bf0U
#define POP_X16_X30 0xa8c17bf0U
#define CALL_X16 0xd63f0200U
#define JUMP_X16 0xd61f0200U
#define RETURN 0xd65f03c0U
#define CALL_TARGET 0xd503245fU // bti c

enum { SLED_WORDS = 8 };

void sled_hook(void);

bool patcher_start(struct patcher *patcher, uintptr_t start, uintptr_t end)
{
	(void)patcher, (void)start, (void)end;
	return true;
}

bool patch_sled(const struct patcher *patcher, uint8_t *sled, uint32_t code)
{
	(void)patcher;
	if ((uintptr_t)sled % sizeof(uint32_t) || *(uint32_t *)sled != BRANCH(SLED_WORDS))
		return false;
	uintptr_t hook = (uintptr_t)sled_hook;
	const uint32_t words[SLED_WORDS] = {
		PUSH_X16_X30, LOAD_X16(4), CALL_X16, BRANCH(4), code, hook, hook >> 32, POP_X16_X30,
	};
	memcpy(sled, words, sizeof(words));
	return true;
}

void patcher_finish(char *start, char *end)
{
	__builtin___clear_cache(start, end);
}

bool patch_empty_function(uint8_t *function, void (*target)(void))
{
	uint32_t *place = (uint32_t *)function;
	place += *place == CALL_TARGET;
	if (*place != RETURN)
		return false;
	const uint32_t far[] = { LOAD_X16(2), JUMP_X16, (uintptr_t)target,
				 (uintptr_t)target >> 32 };
	uint32_t *page = (uint32_t *)near_page_make((uintptr_t)place, (uintptr_t)(place + 1), REACH,
						    far, sizeof(far));
	if (!page)
		return false;
	uint32_t jump = BRANCH(page - place);
	return code_overwrite((uint8_t *)place, &jump, sizeof(jump));
}
