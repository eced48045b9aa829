// The two things that LLVM's C interface cannot do: to join the optimiser, and to copy a function.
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

LLVMValueRef copy_function(LLVMValueRef function)
{
	llvm::ValueToValueMapTy copies;
	return llvm::wrap(llvm::CloneFunction(llvm::unwrap<llvm::Function>(function), copies));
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
