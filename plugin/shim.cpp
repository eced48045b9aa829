// What LLVM's C interface cannot do: to join the optimiser, copy a function, and see how it binds.
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

extern "C" {
#include "shim.h"
}

namespace
{
struct CountLoops : llvm::PassInfoMixin<CountLoops> {
	llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &)
	{
		instrument_module(llvm::wrap(&module));
		return llvm::PreservedAnalyses::none();
	}

	static bool isRequired()
	{
		return true;
	}
};
} // namespace

LLVMValueRef copy_function(LLVMValueRef function, const char *suffix)
{
	llvm::ValueToValueMapTy copies;
	auto *original = llvm::unwrap<llvm::Function>(function);
	llvm::Function *copy = llvm::CloneFunction(original, copies);
	copy->setName(original->getName() + suffix);
	copy->setLinkage(llvm::Function::InternalLinkage);
	copy->setComdat(original->getComdat());
	return llvm::wrap(copy);
}

bool is_bound_here(LLVMValueRef function)
{
	const auto *known = llvm::unwrap<llvm::Function>(function);
	return known->isDSOLocal() && known->isStrongDefinitionForLinker() && !known->hasComdat();
}

extern "C" __attribute__((visibility("default"))) llvm::PassPluginLibraryInfo
llvmGetPassPluginInfo()
{
	require_own_llvm();
	return { LLVM_PLUGIN_API_VERSION, "sear", "1", [](llvm::PassBuilder &builder) {
			builder.registerOptimizerLastEPCallback(
				[](llvm::ModulePassManager &passes, auto...) {
					passes.addPass(CountLoops());
				});
		} };
}
