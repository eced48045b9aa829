// Traces the allocators that a preloaded library cannot stand in for: those that are linked into
// their callers, and the entry points that only some allocators have. To export the latter would
// make a program believe that it runs with those allocators.
#include <string.h>
#include <unwind.h>

#include "allocations.h"
#include "mappings.h"
#include "moves.h"
#include "near_page.h"
#include "wire/allocators.h"

#define REACH (UINT64_C(1) << 31)

enum { JUMP = 0xe9, INDIRECT = 0xff, PUSH_THROUGH_RIP = 0x35, JUMP_THROUGH_RIP = 0x25 };

//     copy:   the displaced instructions, and a jump back
//     entry:  push [self]
//             jmp [hook]
struct stub {
	uint8_t copy[sizeof((struct detour){ 0 }.copy)];
	uint8_t entry[12];
	union allocator_signature signature;
	const struct stub *self;
	void (*hook)(void);
};

struct allocator_call {
	uintptr_t registers[9]; // the result, and then the arguments
	// What is needed of the arguments once the allocator has returned.
	uintptr_t released, size, result, ticks;
	uintptr_t mapping_arguments[4];
};
_Static_assert(sizeof(struct allocator_call) <= 144, "the room that detour_hook() makes");

// The frame of detour_hook(), from its frame pointer up.
struct hook_frame {
	uintptr_t fp;
	const struct stub *stub;
	uintptr_t return_address;
};

void detour_hook(void);
bool detour_entered(struct allocator_call *call, const struct stub *stub);
void detour_returned(const struct allocator_call *call, const struct hook_frame *frame);
_Unwind_Reason_Code detour_unwound(int version, _Unwind_Action actions);

// Returns whether detour_returned() is to be called.
bool detour_entered(struct allocator_call *call, const struct stub *stub)
{
	if (!enters_allocator())
		return false;
	union allocator_signature signature = stub->signature;
	const uintptr_t *arguments = call->registers;
	if (signature.role == ROLE_MREMAP || (signature.released && signature.size))
		move_begin();
	if (signature.role != ROLE_BLOCKS) {
		for (size_t i = 0; i < 4; i++)
			call->mapping_arguments[i] = arguments[i + 1];
		call->ticks = trace_ordered_ticks();
		return true;
	}
	call->released = signature.released ? arguments[signature.released] : 0;
	call->size = arguments[signature.size] * (signature.count ? arguments[signature.count] : 1);
	call->result = arguments[signature.result];
	call->ticks = call->released ? trace_ordered_ticks() : 0;
	if (call->released && !signature.size)
		note_release(call->released, call->ticks);
	return true;
}

static void note_mapping_call(const struct allocator_call *call, enum allocator_role role,
			      struct caller caller)
{
	const uintptr_t *given = call->mapping_arguments;
	uintptr_t result = call->registers[0];
	if (role == ROLE_MUNMAP && (int)result == 0)
		note_munmap(given[0], given[1], call->ticks);
	else if (role == ROLE_MMAP && result != (uintptr_t)MAP_FAILED)
		note_mmap(result, given[1], (int)given[2], (int)given[3], call->ticks, caller);
	else if (role == ROLE_MREMAP && result != (uintptr_t)MAP_FAILED)
		note_mremap(result, given[0], given[1], given[2], (int)given[3], call->ticks,
			    caller);
}

static void note_block_call(const struct allocator_call *call, union allocator_signature signature,
			    struct caller caller)
{
	uintptr_t block = signature.size ? call->registers[0] : 0;
	if (signature.result)
		block = (int)block == 0 ? *(const uintptr_t *)call->result : 0;
	if (signature.size && call->released && (block || !call->size))
		note_release(call->released, call->ticks);
	if (block)
		note_allocation(block, signature.is_string ? strlen((char *)block) + 1 : call->size,
				caller);
}

void detour_returned(const struct allocator_call *call, const struct hook_frame *frame)
{
	union allocator_signature signature = frame->stub->signature;
	struct caller caller = { frame->return_address, (const uintptr_t *)(frame + 1), frame->fp };
	if (signature.role == ROLE_BLOCKS)
		note_block_call(call, signature, caller);
	else
		note_mapping_call(call, signature.role, caller);
	move_end();
	is_in_allocator = false;
}

// The personality routine of detour_hook(). An exception passes it when `operator new` fails.
_Unwind_Reason_Code detour_unwound(int version, _Unwind_Action actions)
{
	(void)version;
	if (actions & _UA_CLEANUP_PHASE) {
		move_end();
		is_in_allocator = false;
	}
	return _URC_CONTINUE_UNWIND;
}

static void put_distance(uint8_t *place, const void *target)
{
	int32_t distance = (int32_t)((const uint8_t *)target - (place + sizeof(distance)));
	memcpy(place, &distance, sizeof(distance));
}

static void fill_stub(struct stub *stub, const struct detour *detour, const uint8_t *function)
{
	memcpy(stub->copy, detour->copy, sizeof(stub->copy));
	for (size_t i = 0; i < detour->fixup_count; i++) {
		int32_t distance;
		memcpy(&distance, stub->copy + detour->fixups[i], sizeof(distance));
		distance = (int32_t)(distance + (function - stub->copy));
		memcpy(stub->copy + detour->fixups[i], &distance, sizeof(distance));
	}
	memcpy(stub->entry, (uint8_t[]){ INDIRECT, PUSH_THROUGH_RIP }, 2);
	put_distance(stub->entry + 2, &stub->self);
	memcpy(stub->entry + 6, (uint8_t[]){ INDIRECT, JUMP_THROUGH_RIP }, 2);
	put_distance(stub->entry + 8, &stub->hook);
	stub->signature = detour->signature;
	stub->self = stub;
	stub->hook = detour_hook;
}

static bool is_as_planned(const struct detour *detour, const uint8_t *function)
{
	for (size_t i = 0; i < detour->displaced_size; i++)
		if (function[i] != detour->displaced[i])
			return false;
	return true;
}

// Returns how many entry points it has patched.
static size_t patch(const struct object *object, uintptr_t bias, const struct detour *detours,
		    size_t count)
{
	// The copies also refer to the object's data, which lies after its code.
	size_t size = count * sizeof(struct stub);
	_Static_assert(sizeof(struct stub) <= sizeof(struct detour), "the detours fill the page");
	struct stub *stubs = (struct stub *)near_page_make(
		object->start, object->start + object->size, REACH / 2, detours, size);
	if (!stubs || system_call(SYS_mprotect, stubs, size, PROT_READ | PROT_WRITE) != 0)
		return 0;
	for (size_t i = 0; i < count; i++)
		fill_stub(&stubs[i], &detours[i], (uint8_t *)(bias + detours[i].address));
	if (system_call(SYS_mprotect, stubs, size, PROT_READ | PROT_EXEC) != 0)
		return 0;
	size_t patched = 0;
	for (size_t i = 0; i < count; i++) {
		uint8_t *function = (uint8_t *)(bias + detours[i].address);
		uint8_t jump[DETOUR_JUMP_SIZE] = { JUMP };
		int32_t distance = (int32_t)(stubs[i].entry - (function + sizeof(jump)));
		memcpy(jump + 1, &distance, sizeof(distance));
		patched += is_as_planned(&detours[i], function) &&
			   code_overwrite(function, jump, sizeof(jump));
	}
	return patched;
}

// No thread is in the object's code yet, so the order of the writes does not matter.
void allocations_patch(const struct object *object, uintptr_t bias, size_t count)
{
	uint64_t offset = ring_ask(TRACE_ASK_DETOURS, object->start);
	const struct detour *detours =
		offset ? channel_map_plan(offset, count * sizeof(*detours)) : NULL;
	ADD(&control->unpatched_allocators,
	    count - (detours ? patch(object, bias, detours, count) : 0));
	if (detours)
		system_call(SYS_munmap, detours, count * sizeof(*detours));
}
