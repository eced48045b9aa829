#include "work.h"

#include <fnmatch.h>

#include "base/memory.h"

enum action { NOTHING, UNSEEN, ARITHMETIC, FUSED, REDUCE, LOAD, STORE, COPY, FILL, LANEWISE };

// Names without "llvm.", and without the "vp." or "experimental.constrained." that may follow. The
// first pattern that fits wins.
static const struct {
	enum action action;
	const char *patterns;
} intrinsics[] = {
	{ FUSED, "@(fma|fmuladd).*" },
	{ REDUCE, "?(vector.)reduce.*" },
	{ ARITHMETIC, "@(fadd|fsub|fmul|fdiv|sqrt|minnum|maxnum|minimum|maximum|m??imumnum).*" },
	{ ARITHMETIC, "@(add|sub|mul|[su]@(div|rem|min|max|add|sub|mul)|abs).*" },
	{ ARITHMETIC, "x86.@(sse*|avx*).@(min|max|add|sub|mul|div|sqrt|addsub|hadd|hsub).p[sd]*" },
	{ ARITHMETIC, "aarch64.neon.@(fmin|fmax|fminnm|fmaxnm|faddp|fabd|fmulx).*" },
	{ LOAD, "?(masked.|experimental.vp.strided.)@(load|gather|expandload).*" },
	{ STORE, "?(masked.|experimental.vp.strided.)@(store|scatter|compressstore).*" },
	{ COPY, "@(memcpy|memmove).*" },
	{ FILL, "memset.*" },
	{ LANEWISE,
	  "@(fabs|fneg|copysign|floor|ceil|trunc|rint|nearbyint|round*|fp*|[su]itofp).*" },
	{ UNSEEN, "@(?(a)@(sin|cos|tan)*|exp?(2|10)|log?(2|10)|pow?(i)|frem|ldexp|matrix).*" },
	{ NOTHING, "@(riscv.vsetvl*|aarch64.sve.@(ptrue|while*|cnt?|convert|dup)*|x86.*perm*)" },
	{ UNSEEN, "@(x86|aarch64|riscv).*" },
};

static const char *skip_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static const char *callee_name(LLVMValueRef instruction)
{
	if (!is_call(instruction) || !LLVMIsAFunction(LLVMGetCalledValue(instruction)))
		return "";
	return name_of(LLVMGetCalledValue(instruction));
}

static bool calls(LLVMValueRef instruction, const char *pattern)
{
	return fnmatch(pattern, callee_name(instruction), FNM_EXTMATCH) == 0;
}

// sqrt() stays a call in the IR because it may set errno, but is compiled to one instruction.
static bool is_square_root(LLVMValueRef instruction)
{
	return calls(instruction, "sqrt?(f)") && LLVMIsDeclaration(LLVMGetCalledValue(instruction));
}

bool is_real_call(LLVMValueRef instruction)
{
	return is_call(instruction) && !calls(instruction, "llvm.*") &&
	       !is_square_root(instruction) && !LLVMIsAInlineAsm(LLVMGetCalledValue(instruction));
}

static enum action action_of_call(LLVMValueRef call)
{
	if (LLVMIsAInlineAsm(LLVMGetCalledValue(call))) {
		size_t length;
		LLVMGetInlineAsmAsmString(LLVMGetCalledValue(call), &length);
		return length ? UNSEEN : NOTHING;
	}
	if (is_square_root(call))
		return ARITHMETIC;
	if (is_real_call(call))
		return NOTHING;
	const char *name = skip_prefix(callee_name(call), "llvm.");
	name = skip_prefix(skip_prefix(name, "vp."), "experimental.constrained.");
	for (size_t i = 0; i < COUNT_OF(intrinsics); i++)
		if (fnmatch(intrinsics[i].patterns, name, FNM_EXTMATCH) == 0)
			return intrinsics[i].action;
	return NOTHING;
}

static enum action action_of(LLVMValueRef instruction)
{
	if (is_call(instruction))
		return action_of_call(instruction);
	switch (LLVMGetInstructionOpcode(instruction)) {
	case LLVMLoad:
		return LOAD;
	case LLVMStore:
		return STORE;
	case LLVMAnd:
	case LLVMOr:
	case LLVMXor:
	case LLVMShl:
	case LLVMAShr:
	case LLVMLShr:
		return NOTHING;
	case LLVMFRem:
		return UNSEEN;
	case LLVMFNeg:
	case LLVMFPExt:
	case LLVMFPTrunc:
	case LLVMFPToSI:
	case LLVMFPToUI:
		return LANEWISE;
	default:
		return LLVMIsABinaryOperator(instruction) ? ARITHMETIC : NOTHING;
	}
}

static bool is_vector(LLVMTypeRef type)
{
	return LLVMGetTypeKind(type) == LLVMVectorTypeKind ||
	       LLVMGetTypeKind(type) == LLVMScalableVectorTypeKind;
}

static LLVMTypeRef element_of(LLVMTypeRef type)
{
	return is_vector(type) ? LLVMGetElementType(type) : type;
}

static bool is_integer(LLVMTypeRef type)
{
	return LLVMGetTypeKind(element_of(type)) == LLVMIntegerTypeKind;
}

static struct lanes all_lanes(LLVMTypeRef type)
{
	return (struct lanes){ is_vector(type) ? LLVMGetVectorSize(type) : 1,
			       LLVMGetTypeKind(type) == LLVMScalableVectorTypeKind };
}

static bool is_mask(LLVMValueRef value)
{
	LLVMTypeRef type = LLVMTypeOf(value);
	return is_vector(type) && is_integer(type) && LLVMGetIntTypeWidth(element_of(type)) == 1;
}

static bool is_all_true(LLVMValueRef mask)
{
	return LLVMIsConstant(mask) && mask == LLVMConstAllOnes(LLVMTypeOf(mask));
}

static bool has_own_lanes(LLVMValueRef instruction)
{
	return calls(instruction, "llvm.@(masked|vp|experimental.vp).*");
}

// The mask and the length that an intrinsic takes.
static struct lanes own_lanes(LLVMValueRef instruction, LLVMTypeRef type)
{
	struct lanes lanes = all_lanes(type);
	if (!has_own_lanes(instruction))
		return lanes;
	unsigned count = LLVMGetNumArgOperands(instruction);
	for (unsigned i = 0; i < count; i++)
		if (is_mask(LLVMGetOperand(instruction, i)))
			lanes.mask = LLVMGetOperand(instruction, i);
	if (lanes.mask && is_all_true(lanes.mask))
		lanes.mask = NULL;
	if (!calls(instruction, "llvm.masked.*"))
		lanes.length = LLVMGetOperand(instruction, count - 1);
	return lanes;
}

// A compiler computes all lanes of a conditional statement, or of a loop's last vector, and then
// drops some. The source asked only for those that are kept, so these are found from the uses.
struct search {
	const struct map *stretches;
	uint32_t stretch;
	int steps_left;
};

static struct lanes kept_lanes(struct search *search, LLVMValueRef value);

// A blend of two vectors, as of the sum and the difference in a complex product.
static struct lanes blended_lanes(LLVMValueRef shuffle, LLVMValueRef value)
{
	struct lanes all = all_lanes(LLVMTypeOf(value));
	if (all.is_scalable || LLVMTypeOf(shuffle) != LLVMTypeOf(value) ||
	    LLVMGetOperand(shuffle, 0) == LLVMGetOperand(shuffle, 1))
		return all;
	unsigned from_first = 0;
	for (unsigned i = 0; i < all.count; i++) {
		unsigned source = LLVMGetMaskValue(shuffle, i);
		if (source != i && source != i + all.count)
			return all;
		from_first += source == i;
	}
	return (struct lanes){ LLVMGetOperand(shuffle, 0) == value ? from_first
								   : all.count - from_first };
}

// NOLINTNEXTLINE(misc-no-recursion): steps_left bounds it
static struct lanes lanes_used_by(struct search *search, LLVMValueRef user, LLVMValueRef value)
{
	struct lanes all = all_lanes(LLVMTypeOf(value));
	if (map_get(search->stretches, (uintptr_t)user) != search->stretch ||
	    search->steps_left-- <= 0)
		return all;
	if (LLVMIsAShuffleVectorInst(user))
		return blended_lanes(user, value);
	if (LLVMIsASelectInst(user)) {
		LLVMValueRef mask = LLVMGetOperand(user, 0);
		if (mask == value || is_mask(mask) != is_vector(LLVMTypeOf(value)))
			return all;
		all.mask = mask;
		all.is_inverted = LLVMGetOperand(user, 1) != value;
		all.length = kept_lanes(search, user).length;
		return all;
	}
	if (calls(user, "llvm.vp.@(merge|select).*") && LLVMGetOperand(user, 1) != value)
		return all;
	if (has_own_lanes(user))
		return own_lanes(user, LLVMTypeOf(value));
	enum action action = action_of(user);
	bool keeps_lanes = action == ARITHMETIC || action == FUSED || action == LANEWISE;
	return keeps_lanes ? kept_lanes(search, user) : all;
}

// NOLINTNEXTLINE(misc-no-recursion)
static struct lanes kept_lanes(struct search *search, LLVMValueRef value)
{
	struct lanes all = all_lanes(LLVMTypeOf(value));
	struct lanes kept = all;
	for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
		struct lanes used = lanes_used_by(search, LLVMGetUser(use), value);
		if (use == LLVMGetFirstUse(value))
			kept = used;
		if (used.count != kept.count)
			return all;
		if (used.mask != kept.mask || used.is_inverted != kept.is_inverted)
			kept.mask = NULL;
		if (used.length != kept.length)
			kept.length = NULL;
	}
	kept.is_inverted &= kept.mask != NULL;
	return kept;
}

static bool is_zero(LLVMValueRef value)
{
	if (LLVMIsConstant(value) && LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind) {
		for (unsigned i = 1; i < LLVMGetVectorSize(LLVMTypeOf(value)); i++)
			if (LLVMGetAggregateElement(value, i) != LLVMGetAggregateElement(value, 0))
				return false;
		value = LLVMGetAggregateElement(value, 0);
	}
	LLVMBool is_inexact;
	return value && LLVMIsAConstantFP(value) && LLVMConstRealGetDouble(value, &is_inexact) == 0;
}

// A conditional sum adds zero in the lanes that are off.
static void drop_added_zeros(LLVMValueRef instruction, struct lanes *lanes)
{
	if (LLVMGetInstructionOpcode(instruction) != LLVMFAdd || lanes->mask)
		return;
	for (unsigned i = 0; i < 2; i++) {
		LLVMValueRef term = LLVMGetOperand(instruction, i);
		if (!LLVMIsASelectInst(term) ||
		    is_mask(LLVMGetOperand(term, 0)) != is_vector(LLVMTypeOf(term)))
			continue;
		bool is_inverted = is_zero(LLVMGetOperand(term, 1));
		if (is_inverted || is_zero(LLVMGetOperand(term, 2))) {
			lanes->mask = LLVMGetOperand(term, 0);
			lanes->is_inverted = is_inverted;
		}
	}
}

static struct work count_operations(LLVMTypeRef type, struct lanes lanes, enum action action,
				    LLVMTargetDataRef layout)
{
	struct work work = { lanes };
	uint32_t operations = action == FUSED ? 2 : 1;
	if (is_integer(type)) {
		work.per_lane[LOOP_SCALAR_INTEGER + is_vector(type)] = operations;
		return work;
	}
	uint32_t bits = LLVMSizeOfTypeInBits(layout, element_of(type));
	work.per_lane[(bits > 32 ? LOOP_SCALAR_DOUBLE : LOOP_SCALAR_SINGLE) + is_vector(type)] =
		operations;
	if (is_vector(type) && !lanes.is_scalable)
		work.per_lane[LOOP_VECTOR_BITS] = operations * bits * LLVMGetVectorSize(type);
	work.per_lane[LOOP_FUSED_FLOPS] = action == FUSED ? operations : 0;
	work.per_lane[LOOP_REDUCED_FLOPS] = action == REDUCE;
	work.per_lane[LOOP_MASKED_FLOPS] = lanes.mask && is_vector(type) ? operations : 0;
	return work;
}

static struct work count_arithmetic(LLVMValueRef instruction, enum action action,
				    LLVMTargetDataRef layout, const struct map *stretches)
{
	enum { MOST_STEPS = 200 };
	LLVMTypeRef type = LLVMTypeOf(instruction);
	for (unsigned i = 0; action == REDUCE && !is_vector(type); i++)
		type = LLVMTypeOf(LLVMGetOperand(instruction, i));
	// An intrinsic that checks for overflow returns a struct of its result and a flag.
	if (LLVMGetTypeKind(type) == LLVMStructTypeKind)
		type = LLVMStructGetTypeAtIndex(type, 0);
	struct lanes lanes = own_lanes(instruction, type);
	if (action != REDUCE && !is_integer(type) && !has_own_lanes(instruction)) {
		struct search search = { stretches, map_get(stretches, (uintptr_t)instruction),
					 MOST_STEPS };
		lanes = kept_lanes(&search, instruction);
		drop_added_zeros(instruction, &lanes);
	}
	return count_operations(type, lanes, action, layout);
}

static struct work count_access(LLVMValueRef instruction, bool stores, LLVMTargetDataRef layout)
{
	LLVMTypeRef type = LLVMTypeOf(stores ? LLVMGetOperand(instruction, 0) : instruction);
	struct work work = { own_lanes(instruction, type) };
	if (!work.lanes.is_scalable && !has_own_lanes(instruction))
		work.lanes.count = 1;
	else
		type = element_of(type);
	// Target types and such structs hold scalable vectors, so LLVM cannot give their size.
	bool is_opaque = LLVMGetTypeKind(type) == LLVMTargetExtTypeKind;
	if (LLVMGetTypeKind(type) == LLVMStructTypeKind && LLVMCountStructElementTypes(type))
		is_opaque = all_lanes(LLVMStructGetTypeAtIndex(type, 0)).is_scalable;
	if (is_opaque)
		return (struct work){ { 1 }, { [LOOP_UNSEEN_OPERATIONS] = 1 } };
	uint32_t bytes = LLVMStoreSizeOfType(layout, type);
	work.per_lane[stores ? LOOP_BYTES_STORED : LOOP_BYTES_LOADED] = bytes;
	work.per_lane[LOOP_MASKED_BYTES] = work.lanes.mask ? bytes : 0;
	if (calls(instruction, "llvm.*.@(gather|scatter|strided).*"))
		work.per_lane[LOOP_GATHERED_BYTES] = bytes;
	return work;
}

struct work work_of(LLVMValueRef instruction, LLVMTargetDataRef layout, const struct map *stretches)
{
	struct work work = { { 1 } };
	if (LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction)) {
		LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 1));
		if (LLVMIsAAtomicRMWInst(instruction) &&
		    LLVMGetAtomicRMWBinOp(instruction) != LLVMAtomicRMWBinOpXchg)
			work = count_operations(type, work.lanes, ARITHMETIC, layout);
		work.per_lane[LOOP_BYTES_LOADED] = LLVMStoreSizeOfType(layout, type);
		work.per_lane[LOOP_BYTES_STORED] = work.per_lane[LOOP_BYTES_LOADED];
		return work;
	}
	enum action action = action_of(instruction);
	switch (action) {
	case ARITHMETIC:
	case FUSED:
	case REDUCE:
		return count_arithmetic(instruction, action, layout, stretches);
	case LOAD:
	case STORE:
		return count_access(instruction, action == STORE, layout);
	case COPY:
	case FILL:
		work.lanes.length = LLVMGetOperand(instruction, 2);
		work.per_lane[LOOP_BYTES_LOADED] = action == COPY;
		work.per_lane[LOOP_BYTES_STORED] = 1;
		return work;
	default:
		work.per_lane[LOOP_UNSEEN_OPERATIONS] = action == UNSEEN;
		return work;
	}
}
