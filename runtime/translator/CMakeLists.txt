# For each architecture: its folders, its OWN_START, and what keeps the compiler away from the
# registers that stay the program's.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  set(folders arch/x86_64)
  set(start 0x558000000000)
  set(options -mgeneral-regs-only -fcf-protection=none)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(folders arch/aarch64 arch/risc)
  set(start 0x2100000000)
  set(options -mgeneral-regs-only -ffixed-x18 -mbranch-protection=none -mno-outline-atomics)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "riscv64")
  set(folders arch/riscv64 arch/risc)
  set(start 0x2100000000)
  set(options -march=rv64gc -mno-relax)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU") # it would keep integers in them
    foreach(number RANGE 31)
      list(APPEND options -ffixed-f${number})
    endforeach()
  endif()
else()
  return()
endif()
enable_language(ASM)
if(CMAKE_C_COMPILER_ID STREQUAL "Clang") # it would call bcmp() where memcmp() only tests for equality
  list(APPEND options $<$<COMPILE_LANGUAGE:C>:-fno-builtin-bcmp>)
endif()

set(sources)
foreach(folder . base loader linux engine tools ${folders})
  file(GLOB found CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.S)
  list(APPEND sources ${found})
endforeach()
add_executable(sear-translator ${sources})
list(GET folders 0 own_folder)
target_include_directories(sear-translator PRIVATE .. ${own_folder})
# It has no C library and no thread-local storage.
target_compile_options(sear-translator PRIVATE -fPIE -fno-stack-protector -U_FORTIFY_SOURCE
                       ${options})
set_source_files_properties(arch/risc/strings.c PROPERTIES COMPILE_OPTIONS -ffreestanding)
target_link_options(sear-translator PRIVATE -static -nostdlib -no-pie -Wl,--no-relax
                    -Wl,-Ttext-segment=${start} -Wl,-z,noexecstack)
if("arch/risc" IN_LIST folders)
  target_link_options(sear-translator PRIVATE -Wl,-z,max-page-size=65536)
  target_link_libraries(sear-translator PRIVATE gcc) # RV64GC counts bits by a call
endif()
set_target_properties(sear-translator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS sear-translator RUNTIME DESTINATION lib/sear)
