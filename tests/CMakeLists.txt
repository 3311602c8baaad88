find_package(doctest REQUIRED CONFIG)
find_program(BOULE_PYTHON python3 HINTS /usr/bin REQUIRED) # Debian's own has pymodbus

# One program holds all C++ tests. Related folders are compiled together, which instantiates their templates once.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(FILTER sources EXCLUDE REGEX "^(main.cpp|fuzz/|misuse/|package/|tool/)")
if(NOT (TARGET boule::xgboost AND TARGET boule::lightgbm AND TARGET boule::libsvm))
  list(FILTER sources EXCLUDE REGEX "^backends/")
endif()
# The cross product of wrappers is slow to optimise and quick to run. It is linked last, so that the linker keeps the
# optimised copy of any inline function.
list(REMOVE_ITEM sources composition/cross_product.cpp)
list(APPEND sources composition/cross_product.cpp)
set_source_files_properties(composition/cross_product.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_executable(boule_tests main.cpp ${sources})
target_include_directories(boule_tests PRIVATE .)
target_link_libraries(boule_tests PRIVATE boule_compiled doctest::doctest)
target_compile_definitions(boule_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(boule_tests PRIVATE $<$<CONFIG:Release>:-O1>) # builds in half the time of -O2
boule_link_optional(boule_tests serial modbus xlsx xgboost lightgbm libsvm)
set_target_properties(boule_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

set(folders)
foreach(source IN LISTS sources)
  string(REGEX MATCH "^[a-z]+" folder ${source})
  if(folder MATCHES "core|numerics|kernels|stats|models")
    set(group models)
  elseif(folder MATCHES "sensing|crystal|devices")
    set(group process)
  else()
    set(group tables)
  endif()
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  list(APPEND folders ${folder})
endforeach()
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  add_test(NAME ${folder} COMMAND boule_tests "--source-file=*/tests/${folder}/*"
    "--test-suite-exclude=shared_data$<$<CONFIG:Debug>:$<COMMA>slow>"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${folder} PROPERTIES LABELS library)
endforeach()
# Without BOULE_TEST_DATA none of these cases runs, and CTest reports the test as skipped.
add_test(NAME shared_data COMMAND boule_tests --test-suite=shared_data WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(shared_data PROPERTIES LABELS library SKIP_REGULAR_EXPRESSION "test cases: +0 [|]")

# Each misuse must fail to compile, and the message must name the concept.
set(includes "$<TARGET_PROPERTY:boule_tests,INCLUDE_DIRECTORIES>")
foreach(concept WarmStartable Tunable Optimizer Transform Regressor TransferStrategy Kernel RegressorWrapper)
  add_test(NAME misuse_${concept} COMMAND_EXPAND_LISTS
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++23 -fsyntax-only -DMISUSE_${concept} "-I$<JOIN:${includes},;-I>"
            "${CMAKE_CURRENT_SOURCE_DIR}/misuse/misuse.cpp")
  set_tests_properties(misuse_${concept} PROPERTIES PASS_REGULAR_EXPRESSION
    "static assertion failed[^\n]*${concept}|(satisfaction of|does not satisfy) [^\n]*${concept}")
endforeach()

# Mixed -march flags must fail to link, and -ffast-math must fail to compile.
set(check_flags bash "${CMAKE_CURRENT_SOURCE_DIR}/misuse/compiler_flags.sh" ${CMAKE_CXX_COMPILER})
add_test(NAME compiler_flags COMMAND ${check_flags})
add_test(NAME compiler_flags_lto COMMAND ${check_flags} -O2 -flto)
set_tests_properties(compiler_flags compiler_flags_lto PROPERTIES SKIP_RETURN_CODE 77)

if(TARGET boule_tool)
  file(GLOB scripts CONFIGURE_DEPENDS tool/test_*.py)
  foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    string(REPLACE test_ tool_ name ${name})
    add_test(NAME ${name} COMMAND ${BOULE_PYTHON} -B -m unittest discover -s tests/tool -p "$<PATH:GET_FILENAME,${script}>"
      WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    set_tests_properties(${name} PROPERTIES ENVIRONMENT
      "BOULE=$<TARGET_FILE:boule_tool>;BOULE_EXAMPLES=$<TARGET_FILE_DIR:boule_tool>")
  endforeach()
endif()
