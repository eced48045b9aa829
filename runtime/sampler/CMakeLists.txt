enable_language(ASM)

add_library(sear-sampler MODULE call_on_stack.S channel.c handlers.c launches.c sandbox.c
            signal_stack.c start.c threads.c tick.c)
target_include_directories(sear-sampler PRIVATE ..)
# -O2 makes the tail calls that keep our wrappers out of the program's stacks.
target_compile_options(sear-sampler PRIVATE -fvisibility=hidden -ftls-model=initial-exec
                       -fno-stack-protector -fno-builtin -fasynchronous-unwind-tables
                       -U_FORTIFY_SOURCE -O2)
set_target_properties(sear-sampler PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# initfirst: the constructors of all other objects are sampled too.
target_link_options(sear-sampler PRIVATE -static-libgcc -Wl,--exclude-libs,ALL
                    -Wl,-z,initfirst,-z,now,-z,nodelete,-z,noexecstack)
target_link_libraries(sear-sampler PRIVATE ${CMAKE_DL_LIBS} pthread)
install(TARGETS sear-sampler LIBRARY DESTINATION lib/sear)
