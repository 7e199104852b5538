# fuzz/NAME_fuzzer.cpp becomes fuzz_NAME.
file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE _fuzzer "" name ${name})
  add_executable(fuzz_${name} ${source} mutator.cpp)
  target_link_libraries(fuzz_${name} PRIVATE assay_accept assay_endpoint assay_serve)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
