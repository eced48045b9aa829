// Runs last in the optimiser. Each function gets a twin with counters, to which it jumps in the
// counting pass. Otherwise its code stays as it was, with marks that tell sear which blocks
// belong to which loop.
#include <llvm-c/BitReader.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Target.h>
#include <stdio.h>

#include "counters.h"
#include "leaves.h"
#include "shim.h"
#include "wire/loops.h"
#include "work.h"

__asm__(".pushsection .rodata\n.balign 8\nruntime_start: .incbin \"" RUNTIME_BITCODE "\"\n"
	"runtime_end:\n.popsection");
extern const char runtime_start[], runtime_end[];

// LLVM before 16 lacks this function.
#pragma weak LLVMGetVersion

void require_own_llvm(void)
{
	unsigned major = 0;
	if (&LLVMGetVersion)
		LLVMGetVersion(&major, NULL, NULL);
	if (major == OWN_LLVM)
		return;
	fprintf(stderr,
		"sear: this plugin was built for Clang %d, and the compiler is another version\n"
		"sear: use clang-%d, or let `sear cc` choose\n",
		OWN_LLVM, OWN_LLVM);
	exit(1);
}

static void share_between_modules(LLVMModuleRef module, LLVMValueRef global)
{
	if (LLVMIsDeclaration(global) || LLVMGetLinkage(global) != LLVMExternalLinkage ||
	    strncmp(name_of(global), "sear_loops_", strlen("sear_loops_")) != 0)
		return;
	LLVMSetLinkage(global, LLVMWeakODRLinkage);
	LLVMSetComdat(global, LLVMGetOrInsertComdat(module, name_of(global)));
}

static void link_runtime(LLVMModuleRef module)
{
	LLVMMemoryBufferRef bytes = LLVMCreateMemoryBufferWithMemoryRange(
		runtime_start, (uintptr_t)runtime_end - (uintptr_t)runtime_start, "sear", false);
	LLVMModuleRef runtime;
	bool failed = LLVMParseBitcodeInContext2(LLVMGetModuleContext(module), bytes, &runtime);
	LLVMDisposeMemoryBuffer(bytes);
	if (!failed) {
		LLVMSetTarget(runtime, LLVMGetTarget(module));
		LLVMSetDataLayout(runtime, LLVMGetDataLayoutStr(module));
		failed = LLVMLinkModules2(module, runtime);
	}
	if (failed) {
		fputs("sear: cannot add the plugin's runtime to this file\n", stderr);
		exit(1);
	}
	LLVMSetLinkage(LLVMGetNamedGlobal(module, "sear_loops_on"), LLVMInternalLinkage);
	for (LLVMValueRef at = LLVMGetFirstGlobal(module); at; at = LLVMGetNextGlobal(at))
		share_between_modules(module, at);
	for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at))
		share_between_modules(module, at);
}

// Returns the key of the block's loop, or 0. A block outside all loops gets a key too if it holds
// peeled iterations of a loop and makes no call of its own.
static uint64_t key_of_block(const struct flow *flow, const struct block *block)
{
	uint32_t found = block->loop;
	for_each_instruction (instruction, block->handle) {
		uint32_t loop = flow_loop_of(flow, block, instruction);
		if (!loop && is_real_call(instruction))
			return 0;
		found = found ?: loop;
	}
	return flow->loops.items[found].key;
}

// Emits a table that gives each block's address and loop key. Returns the table, or NULL if the
// function has no loops.
static LLVMValueRef mark_blocks(LLVMValueRef function)
{
	AUTO(flow_release) struct flow flow = { 0 };
	flow_find(function, &flow);
	if (flow.loops.count == 1)
		return NULL;
	LLVMContextRef context = context_of(function);
	AUTO_ARRAY ARRAY(LLVMValueRef) marks = { 0 };
	// The entry block is in no loop, and its address cannot be taken.
	for (size_t id = 2; id < flow.blocks.count; id++) {
		const struct block *block = &flow.blocks.items[id];
		if (!block->component)
			continue;
		array_push(&marks, LLVMBlockAddress(function, block->handle));
		array_push(&marks, LLVMConstInt(LLVMInt64TypeInContext(context),
						key_of_block(&flow, block), false));
	}
	LLVMValueRef list = LLVMConstStructInContext(context, marks.items, marks.count, false);
	LLVMValueRef global =
		LLVMAddGlobal(LLVMGetGlobalParent(function), LLVMTypeOf(list), "sear.marks");
	LLVMSetInitializer(global, list);
	LLVMSetLinkage(global, LLVMPrivateLinkage);
	LLVMSetSection(global, LOOPS_MARKS_SECTION);
	LLVMSetAlignment(global, sizeof(uint64_t));
	// Have the linker keep or drop the table together with its function.
	LLVMSetComdat(global, LLVMGetComdat(function));
	LLVMMetadataRef owner = LLVMValueAsMetadata(function);
	LLVMGlobalSetMetadata(global, metadata_kind(function, "associated"),
			      LLVMMDNodeInContext2(context, &owner, 1));
	return global;
}

// Variable arguments cannot be passed on to a twin, and the labels of a computed goto lead into
// only one of the two copies.
static bool can_have_twin(LLVMValueRef function)
{
	for_each_block (block, function) {
		LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
		if (LLVMIsAIndirectBrInst(last) || LLVMIsACallBrInst(last))
			return false;
	}
	return !LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function));
}

static LLVMTailCallKind kind_of_jump(LLVMValueRef function)
{
	for_each_block (block, function)
		for_each_instruction (instruction, block)
			if (is_forced_tail_call(instruction))
				return LLVMTailCallKindMustTail;
	for (unsigned i = 1; i <= LLVMCountParams(function); i++)
		if (LLVMGetEnumAttributeAtIndex(function, i, attribute_kind("byval")))
			return LLVMTailCallKindNone;
	return LLVMTailCallKindTail;
}

static void build_jump(LLVMBuilderRef builder, LLVMValueRef function, LLVMValueRef twin)
{
	unsigned count = LLVMCountParams(function);
	AUTO_FREE LLVMValueRef *arguments = must_zalloc(count + 1, sizeof(LLVMValueRef));
	LLVMGetParams(function, arguments);
	LLVMValueRef call =
		LLVMBuildCall2(builder, LLVMGlobalGetValueType(twin), twin, arguments, count, "");
	LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(twin));
	LLVMSetTailCallKind(call, kind_of_jump(twin));
	// Copy the attributes of the result (index 0), and then those of each argument.
	for (unsigned index = 0; index <= count; index++) {
		unsigned length = LLVMGetAttributeCountAtIndex(twin, index);
		AUTO_FREE LLVMAttributeRef *list =
			must_zalloc(length + 1, sizeof(LLVMAttributeRef));
		LLVMGetAttributesAtIndex(twin, index, list);
		for (unsigned i = 0; i < length; i++)
			LLVMAddCallSiteAttribute(call, index, list[i]);
	}
	if (LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMVoidTypeKind)
		LLVMBuildRetVoid(builder);
	else
		LLVMBuildRet(builder, call);
}

static void favour_first_way(LLVMValueRef branch)
{
	LLVMContextRef context = context_of(branch);
	LLVMTypeRef type = LLVMInt32TypeInContext(context);
	LLVMMetadataRef parts[] = { LLVMMDStringInContext2(context, "branch_weights",
							   strlen("branch_weights")),
				    LLVMValueAsMetadata(LLVMConstInt(type, 2000, false)),
				    LLVMValueAsMetadata(LLVMConstInt(type, 1, false)) };
	LLVMSetMetadata(branch, metadata_kind(branch, "prof"),
			LLVMMetadataAsValue(context,
					    LLVMMDNodeInContext2(context, parts, COUNT_OF(parts))));
}

static void add_switch(LLVMValueRef function, LLVMValueRef twin)
{
	LLVMContextRef context = context_of(function);
	LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
	LLVMBasicBlockRef plain = LLVMGetEntryBasicBlock(function);
	LLVMBasicBlockRef jump = LLVMAppendBasicBlockInContext(context, function, "");
	LLVMPositionBuilderAtEnd(builder, LLVMInsertBasicBlockInContext(context, plain, ""));
	// Only an alloca in the entry block gets a fixed place in the frame, so move those into the
	// new entry block.
	for (LLVMValueRef at = LLVMGetFirstInstruction(plain), next; at; at = next) {
		next = LLVMGetNextInstruction(at);
		if (LLVMIsAAllocaInst(at) && LLVMIsConstant(LLVMGetOperand(at, 0))) {
			LLVMInstructionRemoveFromParent(at);
			LLVMInsertIntoBuilder(builder, at);
		}
	}
	LLVMValueRef on =
		LLVMBuildLoad2(builder, LLVMInt8TypeInContext(context),
			       LLVMGetNamedGlobal(LLVMGetGlobalParent(twin), "sear_loops_on"), "");
	favour_first_way(LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, on, ""), plain, jump));
	LLVMPositionBuilderAtEnd(builder, jump);
	LLVMMetadataRef scope = LLVMGetSubprogram(function);
	if (scope)
		LLVMSetCurrentDebugLocation2(
			builder, LLVMDIBuilderCreateDebugLocation(
					 context, LLVMDISubprogramGetLine(scope), 0, scope, NULL));
	build_jump(builder, function, twin);
	LLVMDisposeBuilder(builder);
}

struct substitutes {
	struct map ids; // from an original function to its substitute's index, plus one
	ARRAY(LLVMValueRef) functions;
};

static void substitutes_release(struct substitutes *substitutes)
{
	map_release(&substitutes->ids);
	free(substitutes->functions.items);
}

static void add_substitute(struct substitutes *substitutes, LLVMValueRef original,
			   LLVMValueRef copy)
{
	*map_slot(&substitutes->ids, (uintptr_t)original) =
		1 + array_push(&substitutes->functions, copy);
}

static void redirect_calls(LLVMValueRef twin, const struct substitutes *substitutes)
{
	for_each_block (block, twin)
		for_each_instruction (instruction, block) {
			LLVMValueRef callee =
				is_call(instruction) ? LLVMGetCalledValue(instruction) : NULL;
			uint32_t id = map_get(&substitutes->ids, (uintptr_t)callee);
			if (id && is_bound_here(callee))
				LLVMSetOperand(instruction, LLVMGetNumOperands(instruction) - 1,
					       substitutes->functions.items[id - 1]);
		}
}

static LLVMValueRef add_twin(LLVMValueRef function, const struct substitutes *leaves)
{
	LLVMValueRef twin = copy_function(function, ".sear_counted");
	redirect_calls(twin, leaves);
	add_switch(function, twin);
	return twin;
}

// Returns the function that counts.
static LLVMValueRef instrument_function(LLVMValueRef function, const struct substitutes *leaves)
{
	static const char *const now_false[] = { "memory", "speculatable", "nosync" };
	for (size_t i = 0; i < COUNT_OF(now_false); i++)
		LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
					       attribute_kind(now_false[i]));
	LLVMValueRef counted = can_have_twin(function) ? add_twin(function, leaves) : function;
	AUTO(flow_release) struct flow flow = { 0 };
	flow_find(counted, &flow);
	add_counters(counted, function, &flow, mark_blocks(function));
	return counted;
}

void instrument_module(LLVMModuleRef module)
{
	AUTO_ARRAY ARRAY(LLVMValueRef) functions = { 0 };
	for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at))
		if (is_instrumentable(at))
			array_push(&functions, at);
	if (!functions.count || LLVMGetNamedGlobal(module, "sear_loops_thread"))
		return;
	LLVMTargetDataRef layout = LLVMGetModuleDataLayout(module);
	if (!strstr(LLVMGetTarget(module), "linux") || LLVMPointerSize(layout) != 8 ||
	    LLVMByteOrder(layout) != LLVMLittleEndian) {
		fprintf(stderr, "sear: warning: code for %s gets no counters\n",
			LLVMGetTarget(module));
		return;
	}
	link_runtime(module);
	AUTO(substitutes_release) struct substitutes leaves = { 0 };
	AUTO(substitutes_release) struct substitutes twins = { 0 };
	array_for_each (function, &functions) {
		LLVMValueRef copy = leaf_copy(*function);
		if (copy)
			add_substitute(&leaves, *function, copy);
	}
	array_for_each (function, &functions) {
		LLVMValueRef counted = instrument_function(*function, &leaves);
		if (counted != *function)
			add_substitute(&twins, *function, counted);
	}
	// Let twins call each other directly, and not through the originals.
	array_for_each (twin, &twins.functions)
		redirect_calls(*twin, &twins);
	array_for_each (copy, &leaves.functions)
		if (!LLVMGetFirstUse(*copy))
			LLVMDeleteFunction(*copy);
}
