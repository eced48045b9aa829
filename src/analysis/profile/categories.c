#include "analysis/profile/categories.h"

#include "base/text.h"
#include "demangle/demangle.h"
#include "demangle/lean.h"

const char *const category_names[CATEGORY_COUNT] = {
	[CATEGORY_UNNAMED] = "Unnamed code",
	[CATEGORY_OWN] = "Own code",
	[CATEGORY_STANDARD_LIBRARY] = "Standard library",
	[CATEGORY_MEMORY] = "Reference counting and allocation",
	[CATEGORY_LEAN_INTERPRETER] = "Lean interpreter",
	[CATEGORY_LEAN_KERNEL] = "Lean kernel (C++)",
	[CATEGORY_LEAN_ELABORATOR] = "Lean elaborator and compiler",
	[CATEGORY_LEAN_RUNTIME] = "Lean runtime",
	[CATEGORY_SYSTEM] = "System",
};

// `patterns` is a list separated by spaces. A pattern that ends in * matches any text with that
// prefix.
static bool matches(const char *text, const char *patterns)
{
	for (const char *pattern = patterns; *pattern; pattern += *pattern == ' ') {
		const char *at = text;
		for (; *at && *at == *pattern && *at != ' ' && *at != '*'; at++)
			pattern++;
		if (*pattern == '*' || (!*at && (!*pattern || *pattern == ' ')))
			return true;
		pattern = strchrnul(pattern, ' ');
	}
	return false;
}

// `words` is a list separated by spaces.
static bool mentions_any(const char *text, const char *words)
{
	for (const char *word = words; *word; word += strspn(word, " ")) {
		size_t length = strcspn(word, " ");
		if (memmem(text, strlen(text), word, length))
			return true;
		word += length;
	}
	return false;
}

static bool is_memory_management(const char *symbol, const char *name)
{
	return matches(symbol,
		       "malloc calloc realloc free cfree aligned_alloc posix_memalign memalign "
		       "_int_malloc _int_free* _int_realloc malloc_consolidate "
		       "_Znw* _Zna* _Zdl* _Zda* mi_* _mi_* je_* _rjem_* tc_malloc tc_free "
		       "__rust_alloc* __rust_dealloc __rust_realloc __rdl_* "
		       "lean_alloc* lean_free* lean_del* lean_dec lean_dec_* lean_inc lean_inc_* "
		       "lean_mark_mt lean_mark_persistent") ||
	       matches(name,
		       "lean::alloc* lean::add_heartbeats* lean::dealloc* lean::lean_del* lean::lean_alloc* alloc::alloc::* __rustc::__r*");
}

static enum category of_lean_definition(const char *symbol, const char *name)
{
	bool in_package = matches(symbol, "lp_* _init_lp_*");
	const char *place = strstr(name, " spec at ");
	const char *loop = strstr(name, "forIn");
	// A package holds the copies of library functions that were specialized for it. But the
	// copy behind a `for` loop is mostly the loop's body, and belongs to whoever wrote that.
	bool is_loop_body = place && loop && loop < place;
	if (in_package && (!place || is_loop_body))
		return CATEGORY_OWN;
	for (; is_loop_body && place; place = strstr(name, " spec at "))
		name = place + strlen(" spec at ");
	if (name[0] == '[' && strchr(name, ' '))
		name = strchr(name, ' ') + 1;
	AUTO_FREE char *root = string_copy_n(name, strcspn(name, ". "));
	if (matches(name, "Lean.Kernel.*"))
		return CATEGORY_LEAN_KERNEL;
	if (matches(root, "Lean Lake"))
		return CATEGORY_LEAN_ELABORATOR;
	bool is_standard = matches(
		root,
		"Init Std List Array Subarray Vector ByteArray FloatArray String Substring Char Nat Int Fin "
		"BitVec UInt8 UInt16 UInt32 UInt64 USize Int8 Int16 Int32 Int64 ISize Float Float32 Rat Bool "
		"Option Prod Sum Except Ord Ordering IO EIO BaseIO ST Task Thunk System Id Function Functor "
		"Monad* StateT StateRefT* ReaderT ExceptT OptionT EStateM WellFounded Repr Stream Loop "
		"StdGen rand* std* panic* mkPanic* instMonad*");
	return is_standard ? CATEGORY_STANDARD_LIBRARY : CATEGORY_OWN;
}

// `name` is folded, and `full_name` also has the types and lambdas that a template was made for.
static enum category of_lean_runtime(const char *symbol, const char *name, const char *full_name)
{
	if (strstr(full_name, "lean::ir::") ||
	    matches(symbol, "lean_eval_const lean_eval_main lean_run_init"))
		return CATEGORY_LEAN_INTERPRETER;
	// Parts of the elaborator that are exported under C names, and its instantiation of
	// metavariables, which is written in C++.
	if (matches(symbol,
		    "lean_whnf lean_infer_type lean_is_expr_def_eq lean_is_level_def_eq lean_simp "
		    "lean_dsimp lean_grind_* lean_synth_pending lean_checked_assign "
		    "lean_get_match_equations_for lean_instantiate_expr_mvars "
		    "lean_instantiate_level_mvars") ||
	    mentions_any(full_name, "lean::instantiate_direct_fn lean::instantiate_delayed_fn "
				    "lean::instantiate_lmvars lean::run_instantiate_all "
				    "lean::scope_cache"))
		return CATEGORY_LEAN_ELABORATOR;
	if (matches(symbol,
		    "lean_kernel_* lean_add_decl* lean_elab_add_decl* lean_expr_* lean_level_* "
		    "lean_instantiate_* lean_find_expr lean_find_ext_expr lean_replace_expr"))
		return CATEGORY_LEAN_KERNEL;
	bool is_kernel = matches(
		name,
		"lean::type_checker* lean::environment* lean::expr* lean::level* "
		"lean::instantiate* lean::abstract* lean::replace* lean::for_each* lean::find_fn* "
		"lean::local_ctx* lean::equiv_manager* lean::add_inductive* lean::inductive* lean::quot* "
		"lean::declaration* lean::mk_app* lean::mk_lambda* lean::mk_pi* lean::get_app* lean::update_* "
		"lean::is_equal* lean::has_loose* lean::lift_loose* lean::lower_loose* lean::head_beta*");
	is_kernel |= mentions_any(full_name, "lean::expr lean::level lean::type_checker");
	return is_kernel ? CATEGORY_LEAN_KERNEL : CATEGORY_LEAN_RUNTIME;
}

static enum category categorize(const struct recording *rec, const struct function *function,
				bool holds_lean, struct buffer *folded)
{
	const char *symbol = recording_text(rec, function->symbol);
	const char *name = recording_text(rec, function->name);
	const char *module = recording_module_name(rec, function->module);
	// An interpreted function's own time is that of the interpreter.
	if (text_equal(module, LEAN_INTERPRETED_MODULE))
		return CATEGORY_LEAN_INTERPRETER;
	if (text_equal(module, DECLARATIONS_MODULE))
		return CATEGORY_OWN;
	if (is_memory_management(symbol, name) &&
	    rec->modules.items[function->module].kind != MODULE_KERNEL)
		return CATEGORY_MEMORY;
	if (matches(module,
		    "[kernel] [vdso] ld-* libc.so* libm.so* libpthread* libdl.* librt.* libgcc_s* libunwind*") ||
	    text_equal(module, PROCESS_EXIT_NAME) || text_ends_with(symbol, "@plt") ||
	    matches(symbol, "_start __libc_*"))
		return CATEGORY_SYSTEM;
	if (matches(module, "libstdc++* libc++* libstd-*"))
		return CATEGORY_STANDARD_LIBRARY;
	if (!*symbol)
		return CATEGORY_UNNAMED;

	// Match the name without a C++ function's return type, and without the brackets of a Rust
	// impl.
	folded->count = 0;
	fold_name(folded, symbol, name);
	const char *plain = buffer_text(folded);
	plain += strspn(plain, "<&*");
	if (holds_lean &&
	    matches(symbol,
		    "l_* lp_* _init_l* initialize_* runtime_initialize_* meta_initialize_*")) {
		enum category category = of_lean_definition(symbol, name);
		bool is_toolchain =
			matches(module, "libleanshared* libInit_shared* libLake_shared*");
		return is_toolchain && category == CATEGORY_OWN ? CATEGORY_STANDARD_LIBRARY
								: category;
	}
	if (holds_lean && (matches(symbol, "lean_*") || matches(plain, "lean::*") ||
			   (matches(plain, "std::*") && mentions_any(name, "lean:: lean_"))))
		return of_lean_runtime(symbol, plain, name);
	if (holds_lean &&
	    (matches(symbol, "__gmp* uv_* uv__*") || text_equal(symbol, SHARED_ARRAY_COPY) ||
	     text_equal(symbol, SHARED_STRING_COPY)))
		return CATEGORY_LEAN_RUNTIME;
	const char *file = recording_text(rec, function->file);
	bool is_standard = matches(plain, "std::* __gnu_cxx::* core::* alloc::* hashbrown::*") ||
			   matches(file, "/rustc/* library/*") || strstr(file, "/include/c++/");
	return is_standard ? CATEGORY_STANDARD_LIBRARY : CATEGORY_OWN;
}

uint8_t *categorize_functions(const struct recording *rec)
{
	AUTO_FREE bool *holds_lean = must_zalloc(rec->modules.count, sizeof(bool));
	array_for_each (function, &rec->functions) {
		const char *symbol = recording_text(rec, function->symbol);
		holds_lean[function->module] |=
			symbol_proves_lean(symbol) ||
			(function->name != function->symbol && matches(symbol, "l_* lp_*"));
	}
	uint8_t *categories = must_zalloc(rec->functions.count, 1);
	AUTO_BUFFER struct buffer folded = { 0 };
	for (size_t id = 1; id < rec->functions.count; id++) {
		const struct function *function = &rec->functions.items[id];
		categories[id] = categorize(rec, function, holds_lean[function->module], &folded);
	}
	return categories;
}

enum category category_below(enum category caller, enum category callee)
{
	if (caller == CATEGORY_MEMORY)
		return caller;
	if (caller == CATEGORY_LEAN_KERNEL &&
	    (callee == CATEGORY_LEAN_RUNTIME || callee == CATEGORY_STANDARD_LIBRARY))
		return caller;
	bool is_lean_engine = caller == CATEGORY_LEAN_KERNEL || caller == CATEGORY_LEAN_INTERPRETER;
	return callee == CATEGORY_UNNAMED && is_lean_engine ? caller : callee;
}

uint8_t *categorize_stacks(const struct recording *rec)
{
	AUTO_FREE uint8_t *of_function = categorize_functions(rec);
	uint8_t *of_stack = must_zalloc(rec->stacks.count, 1);
	AUTO_ARRAY ARRAY(uint32_t) chain = { 0 };
	for (size_t id = STACK_END_COUNT; id < rec->stacks.count; id++) {
		const struct stack_node *stack = &rec->stacks.items[id];
		uint32_t frame = rec->location_frames.items[stack->location];
		do
			array_push(&chain, rec->frames.items[frame].function);
		while ((frame = rec->frames.items[frame].inlined_into));
		enum category category = of_stack[stack->parent];
		while (chain.count)
			category =
				category_below(category, of_function[chain.items[--chain.count]]);
		of_stack[id] = category;
	}
	return of_stack;
}

bool is_of_c_library(const struct recording *rec, const struct function *function)
{
	static const char standard[] =
		"strdup strndup wcsdup asprintf vasprintf getline getdelim fopen fopen64 fdopen "
		"opendir realpath getcwd qsort qsort_r printf fprintf vfprintf puts fputs fwrite "
		"fread fgets putchar reallocarray pthread_create pthread_setspecific "
		"pthread_getattr_np pthread_attr_setaffinity_np fgets_unlocked fread_unlocked "
		"setlocale newlocale setenv putenv tzset localtime localtime_r mktime tsearch";
	static const char reserved[] =
		"_IO_* _dl_* _nl_* _Unwind_* __pthread_* __tz* __vfprintf_* __vasprintf_* "
		"__fopen_internal __add_to_environ __alloc_dir";
	// A program may use these names too, but then it likely has debug info for them.
	static const char internal[] =
		"search_object uw_frame_state_for uw_init_context_1 read_alias_file "
		"new_composite_name tzset_internal opendir_tail";
	const char *name = recording_text(rec, function->name);
	return matches(name + strspn(name, "_"), standard) || matches(name, reserved) ||
	       (!function->file && matches(name, internal));
}
