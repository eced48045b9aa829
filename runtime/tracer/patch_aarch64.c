// A sled's eight words save x16 and the link register, call through a literal, and restore both.
// The callee reads the event's code from behind its return address.
#include <string.h>

#include "near_page.h"
#include "patch.h"

#define REACH (UINT64_C(1) << 27)
#define BRANCH(words) (0x14000000U | ((uint32_t)(words) & 0x3ffffffU))
#define LOAD_X16(words_ahead) (0x58000010U | (words_ahead) << 5)
#define PUSH_X16_X30 0xa9bf7bf0U
#define POP_X16_X30 0xa8c17bf0U
#define CALL_X16 0xd63f0200U
#define JUMP_X16 0xd61f0200U
#define RETURN 0xd65f03c0U
#define RETURN_BY_KEY_A 0xd65f0bffU
#define RETURN_BY_KEY_B 0xd65f0fffU
#define AUTHENTICATE_BY_KEY_A 0xd50323bfU
#define AUTHENTICATE_BY_KEY_B 0xd50323ffU
#define NOP 0xd503201fU // hint 0; BTI, PACIASP and AUTIASP are other hints
#define PUSH_FRAME 0xa9bf7bfdU
#define SET_FRAME_POINTER 0x910003fdU
#define POP_FRAME 0xa8c17bfdU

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

// What an empty function may do before it returns, depending on how its C library was built.
static bool is_prologue_or_epilogue(uint32_t word)
{
	enum { HINT_NUMBER = 0xfe0 };
	return (word & ~HINT_NUMBER) == NOP || word == PUSH_FRAME || word == SET_FRAME_POINTER ||
	       word == POP_FRAME;
}

// The jump takes the place of the return, since the first instruction may have to stay for BTI.
bool patch_empty_function(uint8_t *function, void (*target)(void))
{
	uint32_t *place = (uint32_t *)function;
	while (is_prologue_or_epilogue(*place))
		place++;
	if (*place != RETURN && *place != RETURN_BY_KEY_A && *place != RETURN_BY_KEY_B)
		return false;
	uint32_t authenticate = *place == RETURN_BY_KEY_A   ? AUTHENTICATE_BY_KEY_A
				: *place == RETURN_BY_KEY_B ? AUTHENTICATE_BY_KEY_B
							    : NOP;
	const uint32_t far[] = { authenticate, LOAD_X16(3),	  JUMP_X16,
				 NOP,	       (uintptr_t)target, (uintptr_t)target >> 32 };
	uint32_t *page = (uint32_t *)near_page_make((uintptr_t)place, (uintptr_t)(place + 1), REACH,
						    far, sizeof(far));
	if (!page)
		return false;
	uint32_t jump = BRANCH(page - place);
	return code_overwrite((uint8_t *)place, &jump, sizeof(jump));
}
