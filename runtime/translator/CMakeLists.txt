if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  return()
endif()
enable_language(ASM)

set(arch arch/x86_64)
file(GLOB sources CONFIGURE_DEPENDS *.c base/*.c loader/*.c linux/*.c engine/*.c tools/*.c
     ${arch}/*.c ${arch}/*.S)
add_executable(sear-translator ${sources})
target_include_directories(sear-translator PRIVATE .. ${arch})
# It has no C library and no thread-local storage, and leaves the vector registers to the program.
target_compile_options(sear-translator PRIVATE -fPIE -fno-stack-protector -fcf-protection=none
                       -mgeneral-regs-only -U_FORTIFY_SOURCE)
target_link_options(sear-translator PRIVATE -static -nostdlib -no-pie -Wl,--no-relax
                    -Wl,-Ttext-segment=0x558000000000 -Wl,-z,noexecstack)
set_target_properties(sear-translator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS sear-translator RUNTIME DESTINATION lib/sear)
