pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE sear_core PkgConfig::CMOCKA)
  target_compile_definitions(${name} PRIVATE FIXTURE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  add_test(NAME ${name} COMMAND ${name})
endforeach()
add_executable(describe_words unit/describe_words.c)
target_link_libraries(describe_words PRIVATE sear_core)
# Some distributions build sear itself so.
target_compile_options(zydis_test PRIVATE -fno-pie)
target_link_options(zydis_test PRIVATE -no-pie)

# The tests build these in many ways. This copy checks their warnings, and tells the linter of them.
file(GLOB program_sources CONFIGURE_DEPENDS programs/*.c ../bench/*.c)
add_library(test_programs OBJECT ${program_sources})
target_include_directories(test_programs PRIVATE ../src)

if(TARGET sear-translator)
  add_library(test_tools OBJECT programs/translated/every_hook.c)
  target_include_directories(test_tools PRIVATE $<TARGET_PROPERTY:sear-translator,INCLUDE_DIRECTORIES>)
endif()

add_subdirectory(fuzz)
