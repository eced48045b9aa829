// A stretch is the part of a basic block between two calls. A stretch in a loop increments one
// counter, and the function's description says how much work an increment stands for. Code outside
// the function's loops adds to the counts of the loop that called the function.
#include "counters.h"

#include "base/buffer.h"
#include "leaves.h"
#include "wire/loops.h"
#include "work.h"

enum thread_field { CALLER_COUNTS, CALLEE, COUNTS_OUTSIDE_LOOPS };

// The work of a stretch's instructions that have the same loop and lanes.
struct tally {
	uint32_t loop;
	struct work work;
};

struct emitter {
	const struct flow *flow;
	LLVMModuleRef module;
	LLVMBuilderRef builder;
	LLVMTypeRef word, pointer;
	LLVMValueRef counters;	    // this thread's, for this function
	LLVMValueRef caller_counts; // as the caller left them, perhaps null
	LLVMValueRef outside;	    // `caller_counts`, or scratch space if that is null
	bool calls_in_loops;
	struct map stretches;
	ARRAY(struct tally) tallies;
	ARRAY(struct loops_term) terms;
	uint32_t counter_count;
};

static LLVMValueRef constant(const struct emitter *e, uint64_t value)
{
	return LLVMConstInt(e->word, value, false);
}

static LLVMValueRef word_at(const struct emitter *e, LLVMValueRef base, uint64_t index)
{
	return LLVMBuildGEP2(e->builder, e->word, base, (LLVMValueRef[]){ constant(e, index) }, 1,
			     "");
}

static LLVMValueRef thread_field(const struct emitter *e, enum thread_field field)
{
	return word_at(e, LLVMGetNamedGlobal(e->module, "sear_loops_thread"), field);
}

static void add_to(const struct emitter *e, LLVMValueRef place, LLVMValueRef amount)
{
	LLVMValueRef old = LLVMBuildLoad2(e->builder, e->word, place, "");
	LLVMBuildStore(e->builder, LLVMBuildAdd(e->builder, old, amount, ""), place);
}

static LLVMValueRef widen(const struct emitter *e, LLVMValueRef value)
{
	return LLVMBuildIntCast2(e->builder, value, e->word, false, "");
}

static LLVMValueRef call(const struct emitter *e, LLVMValueRef function, LLVMValueRef *arguments)
{
	return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, arguments,
			      LLVMCountParams(function), "");
}

static LLVMValueRef intrinsic(const struct emitter *e, const char *name, LLVMTypeRef first,
			      LLVMTypeRef second)
{
	return LLVMGetIntrinsicDeclaration(e->module, LLVMLookupIntrinsicID(name, strlen(name)),
					   (LLVMTypeRef[]){ first, second }, second ? 2 : 1);
}

static LLVMValueRef count_lanes(const struct emitter *e, const struct lanes *lanes)
{
	LLVMBuilderRef b = e->builder;
	LLVMContextRef context = LLVMGetModuleContext(e->module);
	if (!lanes->mask && lanes->length)
		return widen(e, lanes->length);
	if (!lanes->mask && lanes->is_scalable)
		return LLVMBuildMul(b, call(e, intrinsic(e, "llvm.vscale", e->word, NULL), NULL),
				    constant(e, lanes->count), "");
	if (!lanes->mask)
		return constant(e, lanes->count);
	LLVMValueRef mask = lanes->is_inverted ? LLVMBuildNot(b, lanes->mask, "") : lanes->mask;
	if (lanes->length) {
		LLVMTypeRef index = LLVMTypeOf(lanes->length);
		LLVMValueRef first =
			call(e, intrinsic(e, "llvm.get.active.lane.mask", LLVMTypeOf(mask), index),
			     (LLVMValueRef[]){ LLVMConstNull(index), lanes->length });
		mask = LLVMBuildSelect(b, first, mask, LLVMConstNull(LLVMTypeOf(mask)), "");
	}
	LLVMTypeRef type = LLVMIntTypeInContext(context, lanes->count);
	if (lanes->is_scalable)
		type = LLVMScalableVectorType(LLVMInt16TypeInContext(context), lanes->count);
	LLVMValueRef bits = lanes->is_scalable ? LLVMBuildZExt(b, mask, type, "")
					       : LLVMBuildBitCast(b, mask, type, "");
	const char *sum = lanes->is_scalable ? "llvm.vector.reduce.add" : "llvm.ctpop";
	return widen(e, call(e, intrinsic(e, sum, type, NULL), &bits));
}

static LLVMValueRef add_phi(const struct emitter *e, const struct block *block)
{
	LLVMPositionBuilderBeforeInstrAndDbgRecords(e->builder,
						    LLVMGetFirstInstruction(block->handle));
	return LLVMBuildPhi(e->builder, e->word, "");
}

// Whether the block is a loop of its own and makes no call, so that nothing else can touch its
// counters while it repeats.
static bool is_tight_loop(const struct emitter *e, const struct block *block)
{
	bool repeats = false;
	array_for_each (id, &block->predecessors) {
		if (!LLVMIsABranchInst(terminator_of(e->flow, *id)))
			return false;
		repeats |= &e->flow->blocks.items[*id] == block;
	}
	for_each_instruction (instruction, block->handle)
		if (is_real_call(instruction))
			return false;
	return repeats;
}

// Keeps the counter in a register, so that no iteration waits for the store of the one before.
static void step_in_register(const struct emitter *e, const struct block *block, uint32_t counter,
			     LLVMValueRef amount)
{
	LLVMValueRef phi = add_phi(e, block);
	LLVMPositionBuilderBefore(e->builder, LLVMGetBasicBlockTerminator(block->handle));
	LLVMValueRef next = LLVMBuildAdd(e->builder, phi, amount, "");
	LLVMBuildStore(e->builder, next, word_at(e, e->counters, counter));
	LLVMValueRef value = NULL;
	array_for_each (id, &block->predecessors) {
		LLVMBasicBlockRef from = e->flow->blocks.items[*id].handle;
		LLVMPositionBuilderBefore(e->builder, terminator_of(e->flow, *id));
		if (from == block->handle)
			value = next;
		else if (id == block->predecessors.items || id[-1] != *id)
			value = LLVMBuildLoad2(e->builder, e->word,
					       word_at(e, e->counters, counter), "");
		LLVMAddIncoming(phi, &value, &from, 1);
	}
}

static void emit_tally(struct emitter *e, const struct block *block, const struct tally *tally)
{
	LLVMValueRef amount = count_lanes(e, &tally->work.lanes);
	for (uint32_t kind = 0; kind < LOOP_COUNT_KINDS; kind++) {
		uint32_t weight = tally->work.per_lane[kind];
		if (weight && tally->loop)
			array_push(&e->terms, (struct loops_term){ e->counter_count,
								   tally->loop - 1, kind, weight });
		else if (weight)
			add_to(e, word_at(e, e->outside, kind),
			       LLVMBuildMul(e->builder, amount, constant(e, weight), ""));
	}
	if (tally->loop && is_tight_loop(e, block))
		step_in_register(e, block, e->counter_count++, amount);
	else if (tally->loop)
		add_to(e, word_at(e, e->counters, e->counter_count++), amount);
}

static void emit_tallies(struct emitter *e, const struct block *block, LLVMValueRef before)
{
	array_for_each (tally, &e->tallies) {
		LLVMPositionBuilderBefore(e->builder, before);
		emit_tally(e, block, tally);
	}
	e->tallies.count = 0;
	LLVMPositionBuilderBefore(e->builder, before);
}

static bool same_lanes(const struct lanes *a, const struct lanes *b)
{
	return a->count == b->count && a->is_scalable == b->is_scalable && a->mask == b->mask &&
	       a->is_inverted == b->is_inverted && a->length == b->length;
}

static void add_work(struct emitter *e, uint32_t loop, struct work work)
{
	bool is_fixed = lanes_are_fixed(&work.lanes);
	uint32_t factor = is_fixed ? work.lanes.count : 1;
	if (is_fixed)
		work.lanes = (struct lanes){ 1 };
	bool is_empty = true;
	for (size_t kind = 0; kind < LOOP_COUNT_KINDS; kind++)
		is_empty &= !work.per_lane[kind];
	if (is_empty)
		return;
	size_t at = 0;
	while (at < e->tallies.count &&
	       !(e->tallies.items[at].loop == loop &&
		 same_lanes(&e->tallies.items[at].work.lanes, &work.lanes)))
		at++;
	if (at == e->tallies.count)
		array_push(&e->tallies, (struct tally){ loop, { work.lanes } });
	for (size_t kind = 0; kind < LOOP_COUNT_KINDS; kind++)
		e->tallies.items[at].work.per_lane[kind] += work.per_lane[kind] * factor;
}

static LLVMValueRef counts_of(const struct emitter *e, uint32_t loop)
{
	return word_at(e, e->counters, (uint64_t)(loop - 1) * LOOP_COUNT_KINDS);
}

// A call that leaves the module counts as unseen. A callee that has counters subtracts it again;
// see take_back_unseen_call().
static void count_call(struct emitter *e, const struct block *block, LLVMValueRef instruction,
		       uint32_t loop)
{
	LLVMValueRef callee = LLVMGetCalledValue(instruction);
	bool is_unknown = !is_instrumentable(callee);
	add_work(e, loop, (struct work){ { 1 }, { [LOOP_UNSEEN_CALLS] = is_unknown } });
	emit_tallies(e, block, instruction);
	if (is_unknown)
		LLVMBuildStore(e->builder, callee, thread_field(e, CALLEE));
	// A forced tail call never returns here to restore the caller's counts, so it must not pass
	// on those of this loop.
	bool passes_loop = loop && !is_forced_tail_call(instruction);
	if (e->calls_in_loops)
		LLVMBuildStore(e->builder, passes_loop ? counts_of(e, loop) : e->caller_counts,
			       thread_field(e, CALLER_COUNTS));
}

static void count_block(struct emitter *e, const struct block *block)
{
	add_work(e, block->loop, (struct work){ { 1 }, { [LOOP_TRIPS] = block->is_header } });
	LLVMValueRef last = LLVMGetBasicBlockTerminator(block->handle);
	for_each_instruction (at, block->handle) {
		if (!map_get(&e->stretches, (uintptr_t)at))
			continue;
		uint32_t loop = flow_loop_of(e->flow, block, at);
		if (is_call(at) && is_leaf_copy(LLVMGetCalledValue(at)))
			add_work(e, loop, leaf_work(LLVMGetCalledValue(at)));
		else if (is_real_call(at))
			count_call(e, block, at, loop);
		else
			add_work(e, loop,
				 work_of(at, LLVMGetModuleDataLayout(e->module), &e->stretches));
	}
	// Nothing may stand between a forced tail call and its return.
	LLVMValueRef previous = LLVMGetPreviousInstruction(last);
	emit_tallies(e, block, is_forced_tail_call(previous) ? previous : last);
	if ((LLVMIsAReturnInst(last) || LLVMIsAResumeInst(last)) && e->calls_in_loops)
		LLVMBuildStore(e->builder, e->caller_counts, thread_field(e, CALLER_COUNTS));
}

// Counts each edge into a loop in the block where the edge starts. If that block does not end in a
// plain branch, the edge is counted in the block where it ends.
static void count_entries(const struct emitter *e, const struct block *block)
{
	LLVMValueRef phi = NULL;
	array_for_each (id, &block->predecessors) {
		LLVMValueRef branch = terminator_of(e->flow, *id);
		if (e->flow->blocks.items[*id].component == block->component)
			continue;
		if (!LLVMIsABranchInst(branch)) {
			phi = phi ?: add_phi(e, block);
			continue;
		}
		LLVMPositionBuilderBefore(e->builder, branch);
		LLVMValueRef taken = constant(e, 1);
		if (LLVMIsConditional(branch)) {
			taken = LLVMGetCondition(branch);
			if (LLVMGetSuccessor(branch, 0) != block->handle ||
			    (id > block->predecessors.items && id[-1] == *id))
				taken = LLVMBuildNot(e->builder, taken, "");
		}
		add_to(e, word_at(e, counts_of(e, block->loop), LOOP_ENTRIES), widen(e, taken));
	}
	if (!phi)
		return;
	array_for_each (id, &block->predecessors) {
		struct block *from = &e->flow->blocks.items[*id];
		LLVMValueRef enters =
			constant(e, from->component != block->component &&
					    !LLVMIsABranchInst(terminator_of(e->flow, *id)));
		LLVMAddIncoming(phi, &enters, &from->handle, 1);
	}
	LLVMPositionBuilderBefore(e->builder, LLVMGetBasicBlockTerminator(block->handle));
	add_to(e, word_at(e, counts_of(e, block->loop), LOOP_ENTRIES), phi);
}

static LLVMValueRef add_description(const struct emitter *e)
{
	struct loops_description head = { 0, e->counter_count, e->flow->loops.count - 1,
					  e->terms.count };
	size_t text_start = sizeof(head) + head.loop_count * sizeof(struct loops_loop) +
			    head.term_count * sizeof(struct loops_term);
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_add(&bytes, &head, sizeof(head));
	for (size_t id = 1; id < e->flow->loops.count; id++) {
		const struct loop *loop = &e->flow->loops.items[id];
		struct loops_loop entry = { loop->key, text_start + text.count,
					    .line = loop->line };
		buffer_add(&text, loop->symbol, strlen(loop->symbol) + 1);
		entry.file = text_start + text.count;
		buffer_add(&text, loop->file, strlen(loop->file) + 1);
		buffer_add(&bytes, &entry, sizeof(entry));
	}
	buffer_add(&bytes, e->terms.items, e->terms.count * sizeof(struct loops_term));
	buffer_add(&bytes, text.items, text.count);
	array_extend(&bytes, (bytes.count + 7) / 8 * 8);
	head.size = bytes.count;
	memcpy(bytes.items, &head, sizeof(head));
	LLVMValueRef description =
		add_private_global(e->module,
				   LLVMConstStringInContext2(LLVMGetModuleContext(e->module),
							     bytes.items, bytes.count, true),
				   "sear.description");
	LLVMSetGlobalConstant(description, true);
	return description;
}

static bool has_unknown_callers(LLVMValueRef function)
{
	for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
		LLVMValueRef user = LLVMGetUser(use);
		if (!LLVMIsAInstruction(user) || !is_call(user) ||
		    LLVMGetCalledValue(user) != function)
			return true;
	}
	return LLVMGetLinkage(function) != LLVMInternalLinkage;
}

static void take_back_unseen_call(const struct emitter *e, LLVMValueRef original)
{
	LLVMBuilderRef b = e->builder;
	LLVMValueRef callee = LLVMBuildLoad2(b, e->pointer, thread_field(e, CALLEE), "");
	LLVMBuildStore(b, LLVMConstNull(e->pointer), thread_field(e, CALLEE));
	add_to(e, word_at(e, e->outside, LOOP_UNSEEN_CALLS),
	       LLVMBuildSExt(b, LLVMBuildICmp(b, LLVMIntEQ, callee, original, ""), e->word, ""));
}

static void add_prologue(struct emitter *e, LLVMValueRef original)
{
	LLVMBuilderRef b = e->builder;
	LLVMValueRef none = LLVMConstNull(e->pointer);
	LLVMValueRef scratch = thread_field(e, COUNTS_OUTSIDE_LOOPS);
	e->caller_counts = LLVMBuildLoad2(b, e->pointer, thread_field(e, CALLER_COUNTS), "");
	e->outside = LLVMBuildSelect(b, LLVMBuildIsNull(b, e->caller_counts, ""), scratch,
				     e->caller_counts, "");
	if (has_unknown_callers(original))
		take_back_unseen_call(e, original);
	if (e->flow->loops.count == 1)
		return;
	LLVMValueRef known = add_private_global(e->module, none, "sear.counters");
	LLVMSetLinkage(known, LLVMInternalLinkage);
	LLVMSetThreadLocal(known, true);
	// add_counters() fills in the other arguments once it knows them.
	e->counters = call(e, LLVMGetNamedFunction(e->module, "sear_loops_counters"),
			   (LLVMValueRef[]){ known, none, none, none });
}

// Gives each instruction the number of its stretch. Instructions that are added later get none, and
// so are not counted.
static void number_stretches(struct emitter *e)
{
	uint32_t stretch = 0;
	for (size_t id = 1; id < e->flow->blocks.count; id++) {
		const struct block *block = &e->flow->blocks.items[id];
		stretch++;
		for_each_instruction (instruction, block->handle) {
			if (is_real_call(instruction)) {
				e->calls_in_loops |= flow_loop_of(e->flow, block, instruction) != 0;
				stretch++;
			}
			*map_slot(&e->stretches, (uintptr_t)instruction) = stretch;
		}
	}
}

void add_counters(LLVMValueRef function, LLVMValueRef original, const struct flow *flow,
		  LLVMValueRef marks)
{
	LLVMContextRef context = context_of(function);
	struct emitter e = { .flow = flow,
			     .module = LLVMGetGlobalParent(function),
			     .builder = LLVMCreateBuilderInContext(context),
			     .word = LLVMInt64TypeInContext(context),
			     .pointer = LLVMPointerTypeInContext(context, 0),
			     .counter_count = (flow->loops.count - 1) * LOOP_COUNT_KINDS };
	number_stretches(&e);
	LLVMPositionBuilderBefore(e.builder,
				  LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
	add_prologue(&e, original);
	for (size_t id = 1; id < flow->blocks.count; id++) {
		const struct block *block = &flow->blocks.items[id];
		count_block(&e, block);
		if (block->loop)
			count_entries(&e, block);
	}
	if (e.counters) {
		LLVMValueRef zeros = LLVMConstNull(LLVMArrayType2(e.word, e.counter_count));
		LLVMSetOperand(e.counters, 1, add_description(&e));
		LLVMSetOperand(e.counters, 2, add_private_global(e.module, zeros, "sear.scratch"));
		LLVMSetOperand(e.counters, 3, marks);
	}
	LLVMDisposeBuilder(e.builder);
	map_release(&e.stretches);
	free(e.tallies.items);
	free(e.terms.items);
}
