# One plugin for each LLVM from 19 on whose Clang and headers are installed. With none, sear builds
# without it, and `sear cc` says what to install.
file(GLOB configs CONFIGURE_DEPENDS /usr/lib/llvm-*/bin/llvm-config /usr/lib64/llvm*/bin/llvm-config)
find_program(LLVM_CONFIG llvm-config DOC "llvm-config of a further LLVM to build the plugin for")
if(LLVM_CONFIG)
  list(PREPEND configs ${LLVM_CONFIG})
endif()

function(ask config question answer)
  execute_process(COMMAND ${config} ${question} OUTPUT_VARIABLE text
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${answer} "${text}" PARENT_SCOPE)
endfunction()

set(base ${PROJECT_SOURCE_DIR}/src/base)
set(runtime ${PROJECT_SOURCE_DIR}/runtime)
foreach(config ${configs})
  ask(${config} --version version)
  ask(${config} --bindir bin)
  ask(${config} --includedir headers)
  string(REGEX MATCH "^[0-9]+" major "${version}")
  set(target sear-plugin-${major})
  if(NOT major GREATER_EQUAL 19 OR TARGET ${target} OR NOT EXISTS ${bin}/clang
     OR NOT EXISTS ${headers}/llvm/Pass.h)
    continue()
  endif()

  # All that names a target is dropped, so that the runtime takes on that of each module.
  set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/runtime-${major}.bc)
  add_custom_command(OUTPUT ${bitcode} VERBATIM
    COMMAND ${bin}/clang -O1 -fPIC -fno-stack-protector -D_GNU_SOURCE -I${runtime} -S -emit-llvm
            ${runtime}/loops/loops.c -o ${bitcode}.ll
    COMMAND sed -i -E -e "/^(target |!llvm\\.)/d" -e "s/ \"(target|tune)-[a-z]+\"=\"[^\"]*\"//g"
            ${bitcode}.ll
    COMMAND ${bin}/llvm-as ${bitcode}.ll -o ${bitcode}
    DEPENDS ${runtime}/loops/loops.c ${runtime}/wire/loops.h)

  # Built by that Clang, so that sear itself needs no C++ compiler.
  set(shim ${CMAKE_CURRENT_BINARY_DIR}/shim-${major}.o)
  add_custom_command(OUTPUT ${shim} VERBATIM
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${bin}/clang -std=c++17 -O1 -fPIC
            -fno-rtti -fno-exceptions -fvisibility=hidden -DNDEBUG
            -DLLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING -isystem ${headers}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/shim.cpp -o ${shim}
    DEPENDS shim.cpp shim.h)

  # It links no LLVM library: the compiler that loads it has the symbols.
  add_library(${target} MODULE counters.c flow.c leaves.c marks.c pass.c twins.c work.c
              ${base}/array.c ${base}/map.c ${base}/memory.c ${shim} ${bitcode})
  set_source_files_properties(pass.c PROPERTIES OBJECT_DEPENDS
                              "${runtime}/loops/loops.c;${runtime}/wire/loops.h")
  target_compile_definitions(${target} PRIVATE OWN_LLVM=${major} RUNTIME_BITCODE="${bitcode}")
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${runtime})
  target_include_directories(${target} SYSTEM PRIVATE ${headers})
  target_link_options(${target} PRIVATE -Wl,-z,lazy)
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  install(TARGETS ${target} LIBRARY DESTINATION lib/sear)
endforeach()
