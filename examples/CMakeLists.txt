# Each example is also a test: it must run without arguments and succeed.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE boule_compiled)
  target_compile_options(example_${name} PRIVATE -Og) # they run briefly, and build far sooner
  boule_link_optional(example_${name} serial modbus)
  add_test(NAME example_${name} COMMAND example_${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endforeach()

# The manual's listings are one translation unit, so that the library is compiled once for all of them.
file(GLOB listings CONFIGURE_DEPENDS manual/*.cpp)
add_executable(example_manual ${listings})
set_target_properties(example_manual PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(example_manual PRIVATE boule_compiled)
target_compile_options(example_manual PRIVATE -Og)
boule_link_optional(example_manual xgboost)
add_test(NAME example_manual COMMAND example_manual WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
