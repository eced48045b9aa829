# LLVM's demangler as a small library, which src/demangle/llvm.c loads far sooner than the whole of
# LLVM. It comes from the newest LLVM from 19 on whose development files are installed, if any.
file(GLOB archives CONFIGURE_DEPENDS /usr/lib/llvm-19/lib/libLLVMDemangle.a
     /usr/lib/llvm-[2-9][0-9]/lib/libLLVMDemangle.a)
if(archives)
  list(GET archives -1 archive)
  # For the licence that goes into the package.
  string(REGEX MATCH "llvm-[0-9]+" llvm ${archive})
  set(SEAR_DEMANGLER_LLVM ${llvm} CACHE INTERNAL "")
  file(CONFIGURE OUTPUT demangler.c CONTENT "// The library has no code of its own.\n")
  add_library(sear-demangler MODULE ${PROJECT_BINARY_DIR}/demangler.c)
  target_link_libraries(sear-demangler PRIVATE ${archive} -l:libstdc++.so.6)
  target_link_options(sear-demangler PRIVATE -Wl,-u,_ZN4llvm23ItaniumPartialDemanglerC1Ev)
  if(SEAR_PORTABLE)
    set_target_properties(sear-demangler PROPERTIES INSTALL_RPATH $ORIGIN/bundled
                          BUILD_WITH_INSTALL_RPATH ON)
  endif()
  install(TARGETS sear-demangler LIBRARY DESTINATION lib/sear)
endif()
