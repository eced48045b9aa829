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
#include "marks.h"
#include "shim.h"
#include "twins.h"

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
	add_jump_to_twin(function, twin);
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
