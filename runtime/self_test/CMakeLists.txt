# On x86-64, where the translator's own tests run on silicon, it needs no test on each machine.
set(kernel ${CMAKE_CURRENT_SOURCE_DIR}/known_${CMAKE_SYSTEM_PROCESSOR}.S)
if(NOT EXISTS ${kernel})
  # This copy tells the linter of the file.
  add_library(sear-self-test OBJECT EXCLUDE_FROM_ALL self_test.c)
  return()
endif()
enable_language(ASM)

add_executable(sear-self-test self_test.c ${kernel})
target_link_libraries(sear-self-test PRIVATE pthread)
# A package's binaries are stripped, and sear must find add_atomically() by name.
set_target_properties(sear-self-test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      ENABLE_EXPORTS ON)
install(TARGETS sear-self-test RUNTIME DESTINATION lib/sear)
