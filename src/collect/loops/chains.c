// Runs a few trips of a loop on made-up values, and notes when each result could be ready on a CPU
// with endless units. If that time keeps growing, the trips form a chain.
//
// The values only serve to tell whether a load reads what an earlier store wrote. Additions and the
// like are worked out, and any other result is a hash of its inputs.
#include "collect/loops/chains.h"

struct readiness {
	uint32_t cycles, operations, flops, loads;
};

enum { MAX_LENGTH = 512, TRIPS = 8, FEWEST_RUNS = 100 };

struct body {
	const struct executed **items;
	size_t count, capacity;
};

// Typical of recent cores, in cycles.
enum { LOAD_CYCLES = 4, FORWARDING_CYCLES = 6 };

struct value {
	uint64_t bits;
	struct readiness ready;
};

struct cell {
	uint64_t address;
	struct value value;
};

// The last addresses that a step stored to.
struct stores {
	uint64_t address, step;
	uint32_t count;
};

struct machine {
	struct stores *stores; // of the step that runs
	bool scatters;
	struct value registers[REGISTERS + 1];
	ARRAY(struct cell) memory;
	struct readiness latest;
};

static uint64_t mixed(uint64_t number)
{
	number = (number ^ number >> 31) * UINT64_C(0x9e3779b97f4a7c15);
	return number ^ number >> 29;
}

static struct readiness later(struct readiness a, struct readiness b)
{
	return b.cycles > a.cycles ? b : a;
}

static struct value address_of(const struct machine *machine, const struct operand *operand)
{
	struct value base = machine->registers[operand->base];
	struct value index = machine->registers[operand->index];
	return (struct value){ base.bits + index.bits * operand->scale + operand->number,
			       later(base.ready, index.ready) };
}

static struct cell *cell_at(const struct machine *machine, uint64_t address)
{
	array_for_each (cell, &machine->memory)
		if (cell->address == address)
			return cell;
	return NULL;
}

static struct value read_operand(const struct machine *machine, const struct operand *operand)
{
	if (operand->kind == OPERAND_REGISTER)
		return machine->registers[operand->base];
	struct value address = address_of(machine, operand);
	if (operand->kind != OPERAND_MEMORY)
		return address;
	address.ready.cycles += LOAD_CYCLES;
	address.ready.loads++;
	address.ready.operations++;
	const struct cell *cell = cell_at(machine, address.bits);
	return cell ? (struct value){ cell->value.bits, later(address.ready, cell->value.ready) }
		    : (struct value){ mixed(address.bits), address.ready };
}

// Where data choose the address, as in a histogram, they also decide if a trip waits for another.
static void note_store(struct machine *machine, struct value address)
{
	struct stores *stores = machine->stores;
	uint64_t step = address.bits - stores->address;
	// The first trip may start from values that no later one has.
	machine->scatters |= stores->count > 2 && address.ready.loads && step != stores->step;
	*stores = (struct stores){ address.bits, step, stores->count + 1 };
}

// Many CPUs pass an integer from a store to a load at no cost, so only a float's wait counts.
static void write_operand(struct machine *machine, const struct operand *operand, bool is_float,
			  struct value value)
{
	if (operand->kind == OPERAND_REGISTER) {
		if (operand->base != NO_REGISTER)
			machine->registers[operand->base] = value;
		return;
	}
	value.ready.cycles += FORWARDING_CYCLES;
	if (!is_float)
		value.ready = (struct readiness){ 0 };
	struct value address = address_of(machine, operand);
	note_store(machine, address);
	struct cell *cell = cell_at(machine, address.bits);
	if (cell)
		cell->value = value;
	else
		array_push(&machine->memory, (struct cell){ address.bits, value });
}

static uint64_t result_of(const struct step *step, const uint64_t *inputs, int count)
{
	switch (step->result) {
	case RESULT_COPY:
		return inputs[0];
	case RESULT_SUM:
		return inputs[0] + inputs[1];
	case RESULT_DIFFERENCE:
		return inputs[0] - inputs[1];
	case RESULT_PRODUCT:
		return inputs[0] * inputs[1];
	case RESULT_PRODUCT_PLUS_THIRD:
		return inputs[0] * inputs[1] + inputs[2];
	case RESULT_SHIFTED_LEFT:
		return inputs[0] << inputs[1] % 64;
	default: {
		uint64_t hash = step->operation;
		for (int i = 0; i < count; i++)
			hash = mixed(hash + inputs[i]);
		return hash;
	}
	}
}

static void execute(struct machine *machine, const struct executed *at, const struct step *step)
{
	const struct operand *end = step->operands + step->operand_count;
	uint64_t inputs[MAX_OPERANDS] = { 0 };
	int count = 0;
	struct readiness ready = { 0 };
	bool is_float = false;
	for (const struct operand *operand = step->operands; operand < end; operand++) {
		if (!operand->is_read)
			continue;
		struct value input = read_operand(machine, operand);
		inputs[count++] = input.bits;
		ready = later(ready, input.ready);
		is_float |= operand->base >= FIRST_FLOAT && operand->base != NO_REGISTER;
	}
	// An exclusive or of a value with itself waits for nothing.
	if (step->result == RESULT_EXCLUSIVE_OR && inputs[0] == inputs[1])
		ready = (struct readiness){ 0 };
	uint32_t times = step->is_serial ? (at->lanes + at->runs / 2) / at->runs : 1;
	ready.cycles += times * step->cycles;
	ready.operations += step->cycles ? times : 0;
	ready.flops += instruction_flops(&at->work) > 0;
	struct value result = { result_of(step, inputs, count), ready };
	for (const struct operand *operand = step->operands; operand < end; operand++)
		if (operand->is_written)
			write_operand(machine, operand, is_float, result);
	machine->latest = later(machine->latest, ready);
}

// Sets what TRIPS trips add to the chain. Fails for code whose dependences this cannot see.
static bool find_chain(const struct isa *isa, const struct body *body, struct readiness *out,
		       bool *scatters)
{
	AUTO_FREE struct stores *stores = must_zalloc(body->count * MAX_STEPS, sizeof(*stores));
	AUTO_FREE struct data_flow *flows = must_zalloc(body->count, sizeof(*flows));
	for (size_t i = 0; i < body->count; i++)
		if (body->items[i]->work.flow == FLOW_CALL ||
		    !executed_data_flow(isa, body->items[i], &flows[i]))
			return false;
	struct machine machine = { 0 };
	for (int i = 0; i < REGISTERS; i++)
		machine.registers[i].bits = mixed(i + 1);
	// Until a chain has outgrown the longest path within one trip, it does not show.
	struct readiness before = { 0 };
	for (int trip = 0; trip < 3 * TRIPS; trip++) {
		before = trip == 2 * TRIPS ? machine.latest : before;
		for (size_t i = 0; i < body->count; i++)
			for (int step = 0; step < flows[i].count; step++) {
				machine.stores = &stores[i * MAX_STEPS + step];
				execute(&machine, body->items[i], &flows[i].steps[step]);
			}
	}
	*scatters = machine.scatters;
	free(machine.memory.items);
	struct readiness after = machine.latest;
	*out = (struct readiness){ after.cycles - before.cycles,
				   after.operations - MIN(before.operations, after.operations),
				   after.flops - MIN(before.flops, after.flops),
				   after.loads - MIN(before.loads, after.loads) };
	return true;
}

// An index that counts up is a chain too, but never one that matters.
static bool search_loop(const struct isa *isa, const struct body *body, struct counted_loop *loop)
{
	enum { LEAST_CYCLES = 3 };
	uint64_t trips = loop->counts[LOOP_TRIPS];
	struct readiness chain;
	bool scatters;
	if (!body->count || body->count > MAX_LENGTH || !find_chain(isa, body, &chain, &scatters))
		return false;
	if (chain.cycles < LEAST_CYCLES * TRIPS && !chain.flops)
		return !scatters;
	loop->counts[LOOP_CHAIN_OPERATIONS] = trips * chain.operations / TRIPS;
	loop->counts[LOOP_CHAIN_CYCLES] = trips * chain.cycles / TRIPS;
	loop->counts[LOOP_CHAIN_LOADS] = trips * chain.loads / TRIPS;
	return false;
}

bool *chains_find(const struct executed_code *code, struct counted_loops *counted)
{
	size_t count = counted->loops.count;
	AUTO_FREE bool *has_inner = must_zalloc(count + 1, sizeof(*has_inner));
	array_for_each (loop, &counted->loops)
		has_inner[loop->parent] = true;
	// A body is what runs in at least three trips of four.
	AUTO_FREE struct body *bodies = must_zalloc(count + 1, sizeof(*bodies));
	array_for_each (at, &code->instructions) {
		uint64_t trips =
			at->loop ? counted->loops.items[at->loop - 1].counts[LOOP_TRIPS] : 0;
		if (trips >= FEWEST_RUNS && !has_inner[at->loop] && at->runs >= trips - trips / 4)
			array_push(&bodies[at->loop], at);
	}
	bool *is_independent = must_zalloc(count + 1, sizeof(*is_independent));
	for (size_t i = 0; i < count; i++) {
		is_independent[i] =
			search_loop(code->isa, &bodies[i + 1], &counted->loops.items[i]);
		free(bodies[i + 1].items);
	}
	return is_independent;
}
