#pragma once

#include <boule/compose/any_model.hpp>
#include <boule/compose/registry.hpp>
#include <boule/io/file_header.hpp>
#include <boule/io/json.hpp>
#include <boule/workflow/kinds.hpp>
#include <boule/workflow/model_set.hpp>

#include <concepts>
#include <filesystem>
#include <string>
#include <system_error>

namespace boule::inline BOULE_ARCH {

namespace detail {

[[nodiscard]] inline std::filesystem::path get_model_directory(const std::filesystem::path& model_path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(model_path)).parent_path();
}

} // namespace detail

/// The whole of the file that save_model writes at `path`, with the training table's path relative to it.
template <Model M>
    requires Saveable<M>
[[nodiscard]] state make_model_file(const std::filesystem::path& path, model_set<M> models) {
    if (models.runs) {
        for (std::string* table_path : {&models.runs->path, &models.runs->source_path}) {
            std::error_code is_absent;
            *table_path =
                std::filesystem::is_regular_file(*table_path, is_absent)
                    ? std::filesystem::relative(*table_path, detail::get_model_directory(path)).generic_string()
                    : "";
        }
    }
    return add_file_header("models", models.save());
}

/// Writes versioned JSON, all or nothing.
template <Model M>
    requires Saveable<M>
void save_model(const std::filesystem::path& path, const model_set<M>& models) {
    write_json(path, make_model_file(path, models));
}

/// The inverse of make_model_file.
template <Model M = any_model>
    requires Saveable<M>
[[nodiscard]] model_set<M> load_model_file(const state& file, const std::filesystem::path& path,
                                           const registry& kinds) {
    model_set<M> models = load_file_contents(file, "models", path.string(), &kinds, model_set<M>::load);
    if (models.runs) {
        for (std::string* table_path : {&models.runs->path, &models.runs->source_path}) {
            if (!table_path->empty()) {
                *table_path = (detail::get_model_directory(path) / *table_path).lexically_normal().string();
            }
        }
    }
    return models;
}

/// Loads models of the kinds in a registry: standard_kinds() with your own added, or only the few that you ship.
/// Throws invalid_state, with the reason, for a file that is damaged, newer, or of another kind.
template <Model M = any_model>
    requires Saveable<M>
[[nodiscard]] model_set<M> load_model(const std::filesystem::path& path, const registry& kinds) {
    return load_model_file<M>(read_json(path), path, kinds);
}

/// `load_model(path)` loads whatever the library or the tool trains, backends apart; `load_model<M>(path)` loads that
/// one type.
template <Model M = any_model>
    requires Saveable<M>
[[nodiscard]] model_set<M> load_model(const std::filesystem::path& path) {
    if constexpr (std::same_as<M, any_model>) {
        return load_model<M>(path, standard_kinds());
    } else {
        return load_model<M>(path, registry{});
    }
}

} // namespace boule::inline BOULE_ARCH
