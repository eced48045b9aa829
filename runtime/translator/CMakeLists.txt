if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  return()
endif()
enable_language(ASM)

# The translator maps Zydis by itself, and needs the file that the name without a version leads to.
find_library(ZYDIS Zydis REQUIRED)
get_filename_component(zydis_file ${ZYDIS} REALPATH)
string(REGEX REPLACE "(\\.so\\.[0-9]+\\.[0-9]+)[.0-9]*$" "\\1" zydis_link ${zydis_file})
if(EXISTS ${zydis_link})
  set(zydis_file ${zydis_link})
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c *.S)
add_executable(sear-translator ${sources})
target_include_directories(sear-translator PRIVATE ..)
target_compile_definitions(sear-translator PRIVATE ZYDIS_PATH="${zydis_file}")
# It has no C library and no thread-local storage, and leaves the vector registers to the program.
target_compile_options(sear-translator PRIVATE -fPIE -fno-stack-protector -fcf-protection=none
                       -mgeneral-regs-only -U_FORTIFY_SOURCE)
target_link_options(sear-translator PRIVATE -static -nostdlib -no-pie -Wl,--no-relax
                    -Wl,-Ttext-segment=0x510000000000 -Wl,-z,noexecstack)
set_target_properties(sear-translator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS sear-translator RUNTIME DESTINATION lib/sear)
