#pragma once

#include <boule/core/concepts.hpp>

#include <functional>
#include <map>
#include <string>
#include <type_traits>

namespace boule::inline BOULE_ARCH {

class any_model;
class any_map;

/// The types that any_model and any_map can load, by kind. Register a wrapper with any_model or any_map inside.
class registry {
public:
    template <class Erased>
    using loader = Erased (*)(const state_reader&);

    /// Adds models and maps. A later type replaces an earlier one of the same kind.
    template <Saveable... Types>
        requires((Model<Types> || RowMap<Types>) && ...)
    registry& add() {
        (add_type<Types>(), ...);
        return *this;
    }

    /// Adds a kind of model whose type alone does not tell how to load it.
    registry& add_model_loader(const std::string& kind, loader<any_model> load) {
        models_[kind] = load;
        return *this;
    }

    /// The loader for the state's kind, from the reader's registry. Throws invalid_state if there is none.
    template <class Erased>
    [[nodiscard]] static loader<Erased> loader_for(const state_reader& in) {
        in.check(in.kinds() != nullptr, "a registry is needed to load a model of unknown type");
        const auto find_in = [&](const auto& loaders) {
            const auto at = loaders.find(in["kind"].text());
            in.check(at != loaders.end(), "the kind ", in["kind"].text(), " is not in the registry");
            return at->second;
        };
        if constexpr (std::is_same_v<Erased, any_model>) {
            return find_in(in.kinds()->models_);
        } else {
            return find_in(in.kinds()->maps_);
        }
    }

private:
    template <class T>
    void add_type() {
        using erased = std::conditional_t<Model<T>, any_model, any_map>;
        const loader<erased> load = [](const state_reader& in) { return erased(T::load(in)); };
        if constexpr (Model<T>) {
            models_[T::kind()] = load;
        } else {
            maps_[T::kind()] = load;
        }
    }

    std::map<std::string, loader<any_model>, std::less<>> models_;
    std::map<std::string, loader<any_map>, std::less<>> maps_;
};

namespace detail {

/// The tagged state of an erased object, which need not be Saveable.
template <class T>
[[nodiscard]] state erased_state(const T& object) {
    if constexpr (Saveable<T>) {
        return to_state(object);
    } else {
        fail<invalid_option>("this model cannot be saved: a part of it is not Saveable");
    }
}

template <class T>
[[nodiscard]] std::string erased_kind(const T& object) {
    if constexpr (Saveable<T>) {
        return object.kind();
    } else {
        return "unsaveable";
    }
}

} // namespace detail

} // namespace boule::inline BOULE_ARCH
