cmake_minimum_required(VERSION 3.18)
project(sear VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "sear runs on Linux only")
endif()

option(SEAR_TESTS "Build the tests, and treat warnings as errors" OFF)
option(SEAR_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE SEAR_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers)
if(SEAR_TESTS)
  add_compile_options(-Werror)
endif()

include(cmake/dependencies.cmake)

# What runs inside the measured program is never built with sanitizers.
file(GLOB runtimes CONFIGURE_DEPENDS runtime/*/CMakeLists.txt)
foreach(runtime ${runtimes})
  get_filename_component(folder ${runtime} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(plugin)
  include(cmake/demangler.cmake)
endif()

if(SEAR_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(REMOVE_ITEM core_sources ${cli_sources})
if(NOT ZYDIS)
  list(FILTER core_sources EXCLUDE REGEX src/collect/loops/x86_64/)
endif()

add_library(sear_core STATIC ${core_sources})
target_include_directories(sear_core PUBLIC src runtime)
target_include_directories(sear_core SYSTEM PUBLIC ${HTTP_HEADERS} ${PFM_HEADERS}
                           ${SQL_HEADERS} ${CURSES_HEADERS} ${DEMANGLE_HEADERS})
target_link_libraries(sear_core PUBLIC ${libraries} ${IBERTY} ${DEFLATE} ${zydis}
                      Threads::Threads ${CMAKE_DL_LIBS} m)
file(GLOB_RECURSE web_files CONFIGURE_DEPENDS web/*.js web/*.css)
set_source_files_properties(src/export/svg.c src/export/html/html_assets.c PROPERTIES
  COMPILE_DEFINITIONS SEAR_WEB_FOLDER="${PROJECT_SOURCE_DIR}/web"
  OBJECT_DEPENDS "${web_files}")

# Pairs of additions made into vector operations stall this loop, which sees every call.
set_source_files_properties(src/collect/count/fast_path.c src/collect/count/thread_graph.c PROPERTIES
  COMPILE_OPTIONS -fno-tree-slp-vectorize)

set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_target(commit VERBATIM BYPRODUCTS ${generated}/commit.h
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DBINARY=${generated}
          -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake)

add_executable(sear ${cli_sources})
add_dependencies(sear commit)
target_include_directories(sear PRIVATE ${generated})
target_link_libraries(sear PRIVATE sear_core)
configure_file(packaging/sear-container sear-container COPYONLY)
configure_file(include/sear.h include/sear.h COPYONLY)
include(cmake/install.cmake)

add_executable(demo examples/demo.c)
target_compile_options(demo PRIVATE -O2 -g -fno-optimize-sibling-calls)

add_executable(generate EXCLUDE_FROM_ALL bench/generate.c)
target_link_libraries(generate PRIVATE sear_core)

if(SEAR_TESTS)
  enable_testing()
  add_subdirectory(tests)
  target_include_directories(test_programs PRIVATE include)
endif()
