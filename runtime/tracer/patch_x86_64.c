// A sled's 11 bytes become a call, an opcode that returns or steps over the rest, and the event's
// code, which the callee reads from behind its return address. So no register and no stack slot
// changes. Taken branches are kept few, since each one pushes a branch of the program out of the
// predictor.
#include <string.h>

#include "near_page.h"
#include "patch.h"
#include "wire/tracer.h"

#define REACH (UINT64_C(1) << 31)

enum { SLED_SIZE = 11, CALL_SIZE = 5, CONDITIONS = 16, MAX_NEAR_PAGES = 16 };
enum {
	CALL = 0xe8,
	TEST_WITH_NUMBER = 0xa9,
	JUMP = 0xe9,
	SHORT_JUMP = 0xeb,
	SHORT_BRANCH = 0x70,
	RETURN = 0xc3,
	NOP = 0x90,
	REPEAT = 0xf3,
	INDIRECT = 0xff,
	CALL_THROUGH_RIP = 0x15,
	JUMP_THROUGH_RIP = 0x25,
};

void sled_hook(void);
void sled_hook_keeping_flags(void);

struct far_jump {
	uint8_t instruction[6];
	void (*target)(void);
} __attribute__((packed));

struct near_code {
	void (*hook)(void);
	struct {
		uint8_t return_unless_taken[3];
		struct far_jump jump;
	} conditional[CONDITIONS];
};

static struct far_jump far_jump_to(void (*target)(void))
{
	return (struct far_jump){ { INDIRECT, JUMP_THROUGH_RIP }, target };
}

bool patcher_start(struct patcher *patcher, uintptr_t start, uintptr_t end)
{
	static uint8_t *pages[MAX_NEAR_PAGES];
	size_t index = 0;
	while (index < MAX_NEAR_PAGES - 1 && pages[index] &&
	       !near_page_reaches(pages[index], start, end, REACH))
		index++;
	if (!near_page_reaches(pages[index], start, end, REACH)) {
		struct near_code code = { sled_hook };
		for (int i = 0; i < CONDITIONS; i++) {
			memcpy(code.conditional[i].return_unless_taken,
			       (uint8_t[]){ SHORT_BRANCH + i, 1, RETURN }, 3);
			code.conditional[i].jump = far_jump_to(sled_hook_keeping_flags);
		}
		pages[index] = near_page_make(start, end, REACH, &code, sizeof(code));
	}
	patcher->near_page = pages[index];
	return patcher->near_page;
}

// The condition of the branch at this place, or -1 if it is another instruction.
static int branch_condition(const uint8_t *code)
{
	if ((code[0] & 0xf0) == SHORT_BRANCH)
		return code[0] % CONDITIONS;
	return code[0] == 0x0f && (code[1] & 0xf0) == 0x80 ? code[1] % CONDITIONS : -1;
}

static void write_branch(uint8_t *out, uint8_t opcode, const uint8_t *place, const void *target)
{
	int32_t distance = (int32_t)((const uint8_t *)target - (place + CALL_SIZE));
	out[0] = opcode;
	memcpy(out + 1, &distance, sizeof(distance));
}

bool patch_sled(const struct patcher *patcher, uint8_t *sled, uint32_t code)
{
	enum trace_kind kind = trace_kind_of(code);
	if (kind == TRACE_EXIT ? sled[0] != RETURN
			       : sled[0] != SHORT_JUMP || sled[1] != SLED_SIZE - 2)
		return false;
	const struct near_code *near = (const struct near_code *)patcher->near_page;
	int condition = kind == TRACE_TAIL_EXIT ? branch_condition(sled + SLED_SIZE) : -1;
	if (condition < 0) {
		sled[0] = INDIRECT;
		write_branch(sled + 1, CALL_THROUGH_RIP, sled + 1, &near->hook);
		sled[CALL_SIZE + 1] = kind == TRACE_EXIT ? RETURN : TEST_WITH_NUMBER;
	} else {
		write_branch(sled, CALL, sled, &near->conditional[condition]);
		sled[CALL_SIZE] = SHORT_JUMP;
		sled[CALL_SIZE + 1] = sizeof(code);
	}
	memcpy(sled + CALL_SIZE + 2, &code, sizeof(code));
	return true;
}

void patcher_finish(char *start, char *end)
{
	(void)start, (void)end; // x86 keeps its instruction cache coherent with writes
}

bool patch_empty_function(uint8_t *function, void (*target)(void))
{
	static const uint8_t branch_target[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	uint8_t *place = function;
	if (memcmp(place, branch_target, sizeof(branch_target)) == 0)
		place += sizeof(branch_target);
	size_t prefix = place[0] == REPEAT; // older compilers emit `rep ret`
	// The jump takes the room of the return and of the padding up to the next function.
	uint8_t after = place[prefix + 1];
	bool is_padded = after == 0x66 || after == 0x0f || after == 0xcc || after == NOP;
	if ((uintptr_t)function % 16 || place[prefix] != RETURN || !is_padded)
		return false;
	struct far_jump far = far_jump_to(target);
	uint8_t *page = near_page_make((uintptr_t)place, (uintptr_t)place + CALL_SIZE, REACH, &far,
				       sizeof(far));
	if (!page)
		return false;
	uint8_t jump[CALL_SIZE];
	write_branch(jump, JUMP, place, page);
	return code_overwrite(place, jump, sizeof(jump));
}
