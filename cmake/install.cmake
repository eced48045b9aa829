# What is installed beside the runtimes. sear looks for those in ../lib/sear and for its header in
# ../include, so the folders under the prefix are fixed, and the prefix can be moved.
install(TARGETS sear RUNTIME DESTINATION bin)
# Unlike LD_LIBRARY_PATH, a search path in sear's own binary does not reach the profiled program.
# Where installing changes that path, CMake pads it with empty entries, and the loader takes those for
# the current folder. So the build has the same path, with the folder of its own libraries at the end.
if(SEAR_PORTABLE OR TARGET sear-zydis)
  set_target_properties(sear PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/sear/bundled;$ORIGIN/bundled"
                        BUILD_WITH_INSTALL_RPATH ON)
endif()
if(SEAR_PORTABLE)
  # Installing runs the sear of the build, to print its manual page.
  file(CREATE_LINK ${SEAR_SYSROOT}/usr/local/lib ${PROJECT_BINARY_DIR}/bundled SYMBOLIC)
endif()
install(FILES include/sear.h DESTINATION include)
install(FILES packaging/Containerfile packaging/Containerfile.package DESTINATION share/sear)
install(PROGRAMS packaging/sear-container DESTINATION share/sear)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE-APACHE LICENSE-MIT
        DESTINATION share/doc/sear OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/sear OPTIONAL)
# The pages link to these.
install(FILES examples/wordcount.c examples/loops.c DESTINATION share/doc/sear/examples OPTIONAL)

# `sear image` builds from this, for any platform.
set(source share/sear/source)
install(DIRECTORY bench cmake examples include packaging plugin runtime scripts src web
        DESTINATION ${source} USE_SOURCE_PERMISSIONS
        REGEX "/(__pycache__|node_modules|\\.lake|\\.sear|commit\\.txt)$|\\.sear(\\.old)?$" EXCLUDE)
install(FILES CMakeLists.txt Makefile LICENSE-APACHE LICENSE-MIT DESTINATION ${source})
install(FILES ${generated}/commit.txt DESTINATION ${source}/cmake)

# What sear prints itself, which one for another CPU cannot do here.
function(install_printed path)
  get_filename_component(name ${path} NAME)
  get_filename_component(folder ${path} DIRECTORY)
  install(CODE "
    set(folder \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${folder}\")
    execute_process(COMMAND [[$<TARGET_FILE:sear>]] ${ARGN} OUTPUT_VARIABLE text RESULT_VARIABLE failed)
    if(failed)
      message(FATAL_ERROR \"sear could not print ${name}\")
    endif()
    message(STATUS \"Installing: \${folder}/${name}\")
    file(WRITE \"\${folder}/${name}\" \"\${text}\")")
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  install_printed(share/man/man1/sear.1 manual)
  install_printed(share/bash-completion/completions/sear "completions bash")
  install_printed(share/zsh/site-functions/_sear "completions zsh")
  install_printed(share/fish/vendor_completions.d/sear.fish "completions fish")
endif()
