#pragma once

#include <boule/core/options.hpp>
#include <boule/core/settings.hpp>
#include <boule/core/state.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

enum class stop_reason : std::uint8_t {
    converged,     ///< The tolerance was met, or the solution is in closed form.
    budget,        ///< All the iterations, epochs or trials were used.
    early_stopped, ///< The error on held-out rows stopped falling.
    stalled,       ///< No step improves the objective.
    exhausted,     ///< Every point of a finite space was tried.
    diverged,      ///< The iteration left the finite numbers; the best earlier point stands.
};

[[nodiscard]] constexpr std::array<std::string_view, 6> names_of(stop_reason /*tag*/) {
    return {"converged", "budget", "early_stopped", "stalled", "exhausted", "diverged"};
}

/// How a fit went.
struct fit_summary {
    std::string method{};
    stop_reason stop = stop_reason::converged;
    std::size_t iterations = 0;
    settings details{};               ///< Chosen settings and figures, by name.
    std::vector<double> history{};    ///< The objective after each iteration, where the method keeps it.
    std::vector<std::string> notes{}; ///< Sentences that the user should see.
    std::vector<fit_summary> parts{}; ///< Of the stages or members that the model is made of.

    [[nodiscard]] state save() const {
        std::vector<state> saved_parts;
        saved_parts.reserve(parts.size());
        for (const fit_summary& part : parts) {
            saved_parts.push_back(part.save());
        }
        state out;
        out.set("method", method).set("stop", name_of(stop)).set("iterations", iterations);
        out.set("details", details.save()).set("history", history).set("notes", notes).set("parts", saved_parts);
        return out;
    }

    [[nodiscard]] static fit_summary load(const state_reader& in) {
        fit_summary summary{in["method"].text(),
                            enum_named<stop_reason, invalid_state>("stop", in["stop"].text()),
                            in["iterations"].count(SIZE_MAX),
                            settings::load(in["details"]),
                            in["history"].numbers(),
                            in["notes"].texts()};
        for (const state_reader& part : in["parts"].items()) {
            summary.parts.push_back(load(part));
        }
        return summary;
    }
};

} // namespace boule::inline BOULE_ARCH
