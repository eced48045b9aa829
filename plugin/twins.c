#include "twins.h"

#include "base/cleanup.h"
#include "base/memory.h"

// Variable arguments cannot be passed on to a twin, and the labels of a computed goto lead into
// only one of the two copies.
bool can_have_twin(LLVMValueRef function)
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

void add_jump_to_twin(LLVMValueRef function, LLVMValueRef twin)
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
