// Small aids for LLVM's C interface.
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/DebugInfo.h>
#include <stdbool.h>
#include <string.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a declarator
#define for_each_block(block, function)                                         \
	for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; \
	     block = LLVMGetNextBasicBlock(block))
#define for_each_instruction(instruction, block)                                     \
	for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction; \
	     instruction = LLVMGetNextInstruction(instruction))
// NOLINTEND(bugprone-macro-parentheses)

static inline const char *name_of(LLVMValueRef value)
{
	size_t length;
	return LLVMGetValueName2(value, &length) ?: "";
}

static inline LLVMContextRef context_of(LLVMValueRef value)
{
	return LLVMGetTypeContext(LLVMTypeOf(value));
}

static inline unsigned metadata_kind(LLVMValueRef value, const char *name)
{
	return LLVMGetMDKindIDInContext(context_of(value), name, strlen(name));
}

static inline unsigned attribute_kind(const char *name)
{
	return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

static inline LLVMValueRef add_private_global(LLVMModuleRef module, LLVMValueRef value,
					      const char *name)
{
	LLVMValueRef global = LLVMAddGlobal(module, LLVMTypeOf(value), name);
	LLVMSetInitializer(global, value);
	LLVMSetLinkage(global, LLVMPrivateLinkage);
	LLVMSetAlignment(global, sizeof(uint64_t));
	return global;
}

static inline bool is_call(LLVMValueRef instruction)
{
	LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
	return opcode == LLVMCall || opcode == LLVMInvoke || opcode == LLVMCallBr;
}

static inline bool is_forced_tail_call(LLVMValueRef instruction)
{
	return instruction && LLVMIsACallInst(instruction) &&
	       LLVMGetTailCallKind(instruction) == LLVMTailCallKindMustTail;
}

// Whether the value is a function that is compiled in this module and can take counters.
static inline bool is_instrumentable(LLVMValueRef value)
{
	return LLVMIsAFunction(value) && !LLVMIsDeclaration(value) &&
	       LLVMGetLinkage(value) != LLVMAvailableExternallyLinkage &&
	       !LLVMGetEnumAttributeAtIndex(value, LLVMAttributeFunctionIndex,
					    attribute_kind("naked"));
}
