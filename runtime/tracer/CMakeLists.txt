enable_language(ASM)

set(sources channel.c context.c hooks.c launches.c objects.c ring.c start.c wrappers.c)
# What a sled calls must leave the vector registers alone, and so must call no library function.
set(options -fvisibility=hidden -ftls-model=initial-exec -fno-stack-protector -fno-builtin
            -fasynchronous-unwind-tables -U_FORTIFY_SOURCE -O2)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND sources context_x86_64.S near_page.c patch_x86_64.c sled_x86_64.S)
  list(APPEND options -mgeneral-regs-only)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  list(APPEND sources near_page.c patch_aarch64.c sled_aarch64.S)
  list(APPEND options -mgeneral-regs-only -mno-outline-atomics)
else()
  list(APPEND sources patch_none.c)
endif()

add_library(tracer_common OBJECT ${sources})
add_library(sear-tracer MODULE $<TARGET_OBJECTS:tracer_common>)
add_library(sear-heap-tracer MODULE $<TARGET_OBJECTS:tracer_common> allocations.c backtrace.c)
foreach(target tracer_common sear-tracer sear-heap-tracer)
  target_include_directories(${target} PRIVATE ..)
  target_compile_options(${target} PRIVATE ${options})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
foreach(target sear-tracer sear-heap-tracer)
  # initfirst: the constructors of all other objects are traced too.
  target_link_options(${target} PRIVATE -static-libgcc -Wl,--exclude-libs,ALL
                      -Wl,-z,initfirst,-z,now,-z,nodelete,-z,noexecstack)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} pthread)
  install(TARGETS ${target} LIBRARY DESTINATION lib/sear)
endforeach()
