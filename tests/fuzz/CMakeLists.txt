# One program holds all libFuzzer targets. It needs Clang, and compiles only what they reach.
file(GLOB target_sources CONFIGURE_DEPENDS *.c)
if(NOT CMAKE_C_COMPILER_ID STREQUAL "Clang")
  # This checks their warnings, and tells the linter of them.
  add_library(fuzz_targets OBJECT ${target_sources})
  target_link_libraries(fuzz_targets PRIVATE sear_core)
  return()
endif()

get_target_property(sources sear_core SOURCES)
list(FILTER sources INCLUDE REGEX
     "/src/(analysis|arch|base|demangle|elf|export|import|interpreters|process|recording|symbols|unwind|view)/|/(traceable|function_filter)\\.c$")
list(FILTER sources EXCLUDE REGEX "/view/(pane|screen|show|server)[^/]*$")
foreach(source ${sources})
  if(source MATCHES "/export/(svg|html/html_assets)\\.c$")
    set_source_files_properties(${source} PROPERTIES
      COMPILE_DEFINITIONS SEAR_WEB_FOLDER="${PROJECT_SOURCE_DIR}/web")
  endif()
endforeach()

add_library(fuzzed_core STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(fuzzed_core PUBLIC $<TARGET_PROPERTY:sear_core,INCLUDE_DIRECTORIES>)
get_target_property(libraries sear_core LINK_LIBRARIES)
target_link_libraries(fuzzed_core PUBLIC ${libraries})
# The depth of the stack varies with its random start, and would make two runs differ.
target_compile_options(fuzzed_core PRIVATE -fsanitize=fuzzer-no-link
                       -fno-sanitize-coverage=stack-depth)

add_executable(fuzz EXCLUDE_FROM_ALL ${target_sources})
target_link_libraries(fuzz PRIVATE fuzzed_core)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
