# The library's heavy function templates, instantiated once for the tool, the tests and the benchmarks.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(boule_compiled STATIC EXCLUDE_FROM_ALL ${sources})
set_source_files_properties(furnace.cpp PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Release>>:-O2>) # for its tests
target_link_libraries(boule_compiled PUBLIC boule::io)
target_compile_definitions(boule_compiled PUBLIC BOULE_EXTERN_TEMPLATES)
