find_package(benchmark REQUIRED CONFIG)

add_custom_target(benchmarks)
function(add_benchmark_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${name} PRIVATE ../tests)
  target_link_libraries(${name} PRIVATE boule_compiled)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_benchmark_program(boule_bench ${sources})
target_link_libraries(boule_bench PRIVATE benchmark::benchmark_main boule::xgboost boule::lightgbm boule::libsvm)
add_dependencies(benchmarks boule_bench boule_tool)

# Programs that measure accuracy. Build one by name, such as accuracy_paper_pairs.
file(GLOB sources CONFIGURE_DEPENDS accuracy/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_benchmark_program(accuracy_${name} ${source})
endforeach()
