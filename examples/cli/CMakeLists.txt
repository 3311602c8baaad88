find_package(CLI11 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED CONFIG)

# Commands register themselves, so their objects are linked directly. Sources that use the same parts of the library
# are compiled together, which halves the build.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
foreach(source IN LISTS sources)
  set(group tables)
  if(source MATCHES "sensor|devices|diameter|simulate")
    set(group process)
  endif()
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

# CLI11 and Asio are slow to optimise and gain nothing from it. They are linked last, so that the linker keeps the
# optimised copy of any inline function.
set(unoptimised frame/main.cpp shared/devices_instruments.cpp)
list(REMOVE_ITEM sources ${unoptimised})
set_source_files_properties(${unoptimised} PROPERTIES COMPILE_OPTIONS -O0)

add_executable(boule_tool ${sources} ${unoptimised})
target_link_libraries(boule_tool PRIVATE boule_compiled CLI11::CLI11)
target_compile_definitions(boule_tool PRIVATE BOULE_VERSION="${PROJECT_VERSION}")
# The tool must start on systems with an older C++ runtime. Its copy stays hidden from the backends, which have theirs.
target_link_options(boule_tool PRIVATE "$<$<PLATFORM_ID:Linux>:-static-libstdc++;-static-libgcc;LINKER:--exclude-libs,ALL>")
boule_link_optional(boule_tool serial modbus xlsx xgboost lightgbm libsvm)
set_target_properties(boule_tool PROPERTIES OUTPUT_NAME boule INSTALL_RPATH_USE_LINK_PATH ON
  BUILD_WITH_INSTALL_RPATH ON # else the path gets an empty entry, which stands for the current folder
  UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

if(BOULE_INSTALL)
  install(TARGETS boule_tool)
endif()
