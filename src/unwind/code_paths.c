#include "unwind/code_paths.h"

// A step takes about 0.2 µs, and samples wait meanwhile.
enum { MAX_STEPS = 4000, CALL_ALIGNMENT = 16 };

static const struct path_value unknown = { VALUE_UNKNOWN };

static struct path_value add(struct path_value value, int32_t offset)
{
	if (offset && (value.kind != VALUE_REGISTER ||
		       __builtin_add_overflow(value.offset, offset, &value.offset)))
		return unknown;
	return value;
}

static size_t find_store(const struct path *path, struct path_value address)
{
	size_t i = 0;
	while (i < path->store_count && !path_values_equal(path->stores[i].address, address))
		i++;
	return i;
}

struct path_value path_load(const struct path *path, struct path_value address)
{
	if (address.kind != VALUE_REGISTER)
		return unknown;
	size_t i = find_store(path, address);
	return i < path->store_count
		       ? path->stores[i].value
		       : (struct path_value){ VALUE_MEMORY, address.base, address.offset };
}

// Functions save registers first, so the stores that find no room are of ordinary variables.
static void store(struct path *path, struct path_value address, struct path_value value)
{
	size_t i = find_store(path, address);
	if (address.kind != VALUE_REGISTER || i == PATH_MAX_STORES)
		return;
	path->stores[i] = (struct path_store){ address, value };
	path->store_count += i == path->store_count;
}

static void make_move(struct path *path, const struct effect_move *move)
{
	struct path_value address = add(path->registers[move->base], move->offset);
	bool has_register = move->value != EFFECT_NO_REGISTER;
	if (move->kind == MOVE_STORE)
		store(path, address, has_register ? path->registers[move->value] : unknown);
	else if (move->kind != MOVE_NONE && has_register)
		path->registers[move->value] =
			move->kind == MOVE_LOAD ? path_load(path, address) : address;
}

static void forget_registers(struct path *path, uint64_t mask)
{
	for (size_t i = 0; i < EFFECT_REGISTERS; i++)
		if (mask >> i & 1)
			path->registers[i] = unknown;
}

static void pass_call(const struct arch *arch, struct path *path, bool is_aligned)
{
	struct path_value sp = path->registers[arch->dwarf_sp];
	forget_registers(path, ~(arch->callee_saved | UINT64_C(1) << arch->dwarf_sp));
	path->passed_call = true;
	if (is_aligned && sp.kind == VALUE_REGISTER && sp.base == arch->dwarf_sp)
		path->call_alignments |= 1U << (uint32_t)sp.offset % CALL_ALIGNMENT;
}

static void postpone(struct code_paths *paths, uint64_t address)
{
	struct path path = paths->path;
	path.address = address;
	array_push(&paths->waiting[path.passed_call], path);
}

// Returns whether the current path goes on at once.
static bool run_instruction(struct code_paths *paths)
{
	struct path *path = &paths->path;
	const struct effect *effect = &paths->effect;
	for (size_t i = 0; i < COUNT_OF(effect->moves); i++)
		make_move(path, &effect->moves[i]);
	forget_registers(path, effect->overwritten);
	path->address += effect->length;
	switch (effect->flow) {
	case EFFECT_NEXT:
		return true;
	case EFFECT_CALL:
	case EFFECT_SYSTEM_CALL:
		pass_call(paths->arch, path, effect->flow == EFFECT_CALL);
		postpone(paths, path->address);
		return false;
	case EFFECT_BRANCH:
		// Go round a loop before leaving it, to see whether it moves the stack pointer.
		postpone(paths, MAX(effect->target, path->address));
		path->address = MIN(effect->target, path->address);
		return true;
	case EFFECT_JUMP:
		path->address = effect->target;
		return true;
	default:
		return false;
	}
}

// False if the instruction was visited before, or is none.
static bool visit(struct code_paths *paths)
{
	uint64_t address = paths->path.address;
	uint64_t offset = address - paths->code.address;
	if (offset >= paths->code.size)
		return false;
	struct path_value sp = paths->path.registers[paths->arch->dwarf_sp];
	uint32_t *earlier = map_slot(&paths->visits, address);
	if (*earlier) {
		paths->sp_varies |= !path_values_equal(paths->visited_sp.items[*earlier - 1], sp);
		return false;
	}
	*earlier = array_push(&paths->visited_sp, sp) + 1;
	return paths->arch->decode_effect(paths->code.bytes + offset, paths->code.size - offset,
					  address, &paths->effect);
}

void code_paths_start(struct code_paths *paths, const struct arch *arch, struct code_bytes code,
		      uint64_t address, bool after_call)
{
	*paths = (struct code_paths){ arch, code, MAX_STEPS };
	for (size_t i = 0; i < EFFECT_REGISTERS; i++)
		paths->path.registers[i] = (struct path_value){ VALUE_REGISTER, i };
	if (after_call)
		pass_call(arch, &paths->path, true);
	postpone(paths, address);
}

bool code_paths_next(struct code_paths *paths)
{
	if (!paths->steps_left)
		return false;
	paths->steps_left--;
	paths->has_current = paths->has_current && run_instruction(paths) && visit(paths);
	while (!paths->has_current) {
		__auto_type waiting = &paths->waiting[!paths->waiting[0].count];
		if (!waiting->count)
			return false;
		paths->path = waiting->items[--waiting->count];
		paths->has_current = visit(paths);
	}
	return true;
}

void code_paths_release(struct code_paths *paths)
{
	free(paths->waiting[0].items);
	free(paths->waiting[1].items);
	free(paths->visited_sp.items);
	map_release(&paths->visits);
}
