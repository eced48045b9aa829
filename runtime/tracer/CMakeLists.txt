enable_language(ASM)

set(sources channel.c context.c context_${CMAKE_SYSTEM_PROCESSOR}.S flight.c hooks.c jumps.c
            launches.c libc.c next.c objects.c own_stack.c redirect.c ring.c sanitizers.c seccomp.c
            segments.c signals.c start.c strings.c symbols.c wrappers.c)
# What a sled calls must leave the vector registers alone, and so must call no library function.
set(options -fvisibility=hidden -ftls-model=initial-exec -fno-stack-protector -ffreestanding
            -fasynchronous-unwind-tables -U_FORTIFY_SOURCE -O2)
set(heap_sources detours_none.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND sources near_page.c patch_x86_64.c sled_x86_64.S)
  set(heap_sources caller_rules.c detours_x86_64.c detour_x86_64.S)
  list(APPEND options -mgeneral-regs-only)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  list(APPEND sources near_page.c patch_aarch64.c sled_aarch64.S)
  list(APPEND options -mgeneral-regs-only -mno-outline-atomics)
else()
  list(APPEND sources patch_none.c)
endif()

set(runtimes sear-tracer sear-heap-tracer)
add_library(tracer_common OBJECT ${sources})
add_library(sear-tracer MODULE $<TARGET_OBJECTS:tracer_common> allocations_none.c)
add_library(sear-heap-tracer MODULE $<TARGET_OBJECTS:tracer_common> allocations.c backtrace.c
            exit_roots.c heap_events.c mappings.c moves.c unwinder_needs.c ${heap_sources})
foreach(target tracer_common ${runtimes})
  target_include_directories(${target} PRIVATE ..)
  target_compile_options(${target} PRIVATE ${options})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
foreach(target ${runtimes})
  # libc.h says why there is no C library. initfirst: the constructors of all other objects are
  # traced too.
  target_link_options(${target} PRIVATE -nostdlib -Wl,--exclude-libs,ALL,-Bsymbolic
                      -Wl,-z,initfirst,-z,now,-z,nodelete,-z,noexecstack)
  target_link_libraries(${target} PRIVATE gcc_eh gcc)
  install(TARGETS ${target} LIBRARY DESTINATION lib/sear)
endforeach()

# A 32-bit loader complains of a 64-bit library in LD_PRELOAD. So sear names the runtime as
# preload/${PLATFORM}/NAME, where each loader puts in its own name for the CPU, and the 32-bit ones
# find an empty library. The links in preload/ itself serve when a shell has expanded that word.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(preload ${PROJECT_BINARY_DIR}/preload)
  add_library(sear-empty MODULE empty.c)
  target_compile_options(sear-empty PRIVATE -m32 -g0)
  target_link_options(sear-empty PRIVATE -m32 -nostdlib -Wl,-z,noexecstack)
  set_target_properties(sear-empty PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${preload})
  foreach(target ${runtimes})
    set(name lib${target}.so)
    foreach(platform x86_64 haswell xeon_phi)
      file(MAKE_DIRECTORY ${preload}/${platform})
      file(CREATE_LINK ../../${name} ${preload}/${platform}/${name} SYMBOLIC)
    endforeach()
    foreach(platform i586 i686)
      file(MAKE_DIRECTORY ${preload}/${platform})
      file(CREATE_LINK ../libsear-empty.so ${preload}/${platform}/${name} SYMBOLIC)
    endforeach()
    file(CREATE_LINK ../${name} ${preload}/${name} SYMBOLIC)
  endforeach()
  install(DIRECTORY ${preload} DESTINATION lib/sear)
endif()
