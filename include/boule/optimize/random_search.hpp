#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/core/random.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct random_search_options {
    std::size_t trials = 50;

    void fields(auto& field) { field("trials", trials, at_least(1)); }
};

/// Uniform draws without repeats: the baseline for other optimisers.
class random_search {
public:
    class search {
    public:
        search(search_space space, std::size_t trials, std::uint64_t seed)
            : space_(std::move(space)), trials_(trials), random_(seed) {}

        [[nodiscard]] std::size_t budget() const { return trials_; }

        /// A finite space counts as exhausted once far more draws than it has known points found nothing new.
        [[nodiscard]] std::optional<settings> ask() {
            std::vector<double> point(space_.size());
            for (std::size_t draw = 0; asked_.size() < trials_ && draw < 1000 + (50 * asked_.size()); ++draw) {
                for (double& coordinate : point) {
                    coordinate = random_.uniform();
                }
                settings values = space_.decode(point);
                if (asked_.insert(space_.encode(values)).second) {
                    return values;
                }
            }
            return std::nullopt;
        }

        static void tell(const settings& /*point*/, double /*value*/) {}

    private:
        search_space space_;
        std::size_t trials_;
        random_engine random_;
        std::set<std::vector<double>> asked_;
    };

    explicit random_search(random_search_options options = {}) : options_(validated(options)) {}

    [[nodiscard]] search start(search_space space, std::uint64_t seed) const {
        return {std::move(space), options_.trials, seed};
    }

private:
    random_search_options options_;
};

} // namespace boule::inline BOULE_ARCH
